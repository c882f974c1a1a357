"""Notifies listeners that the data shown on the screen may have changed."""

import logging
import threading
from collections.abc import Callable

Listener = Callable[[], None]

logger = logging.getLogger(__name__)


class ChangeNotifier:
    """Thread-safe. Listeners run on the notifying thread, so they must not block."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: list[Listener] = []

    def add_listener(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.append(listener)

    def remove_listener(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.remove(listener)

    def notify_listeners(self) -> None:
        """Call each listener in registration order. An exception is logged, not propagated."""
        with self._lock:
            listeners = tuple(self._listeners)
        for listener in listeners:
            try:
                listener()
            except Exception:
                logger.exception("change listener %r failed", listener)
