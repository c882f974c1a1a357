"""The scale interface, and load-cell drivers."""
