"""The interactive and unattended modes of `kiosk calibrate`, imported only when it runs."""
