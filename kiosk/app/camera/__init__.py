"""The camera thread, and direct image capture for commands."""
