"""Base class of user-facing errors."""


class KioskError(Exception):
    """An error whose message gives the cause and the next action; printed without a traceback."""
