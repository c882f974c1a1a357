"""Barcode encoding and label rendering."""
