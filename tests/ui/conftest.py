from tests.support.harness import harness, start_kiosk
from tests.support.screens import language

__all__ = ["harness", "language", "start_kiosk"]
