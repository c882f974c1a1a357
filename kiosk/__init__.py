"""A produce-pricing kiosk: weigh, recognise, price, record."""

__version__ = "0.1.0"
