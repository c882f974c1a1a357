"""`kiosk demo`: rendered produce, a device simulator and a UI driver. The app never imports it."""
