"""Measurements for `kiosk bench`. They return data, which `kiosk.cli.bench` prints."""
