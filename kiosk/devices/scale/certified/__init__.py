"""Scales that report their own weight and stability, on a serial port or as a USB HID device."""
