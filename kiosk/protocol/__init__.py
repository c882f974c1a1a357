"""The protocol between kiosks and the back office: newline-delimited JSON over TLS."""
