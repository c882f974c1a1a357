"""ESC/POS and ZPL label printers, over USB or TCP."""
