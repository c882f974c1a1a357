"""The back office: the server that kiosks synchronise with, and the merchant's web interface."""
