"""Persistence: the shop database, local database, calibration log and spreadsheet files."""
