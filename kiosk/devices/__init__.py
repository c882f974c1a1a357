"""Drivers for the scale, the camera and the label printer, and their simulations."""
