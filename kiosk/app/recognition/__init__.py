"""Recognition in a running kiosk: its worker, the installed model and the stored examples."""
