"""The checks of `kiosk doctor`. Each yields `CheckResult`s, and may end by raising KioskError."""
