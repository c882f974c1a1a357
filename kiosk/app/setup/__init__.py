"""Set-up and calibration, shared by the touch screen, `kiosk setup` and `kiosk calibrate`."""
