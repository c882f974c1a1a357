"""Weighing logic with no I/O: limits, signal processing, calibration and scale events."""
