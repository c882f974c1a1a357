"""The thread that owns the checkout state and applies events from a single queue."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

from kiosk.domain.checkout.effects import Effect
from kiosk.domain.checkout.events import Event
from kiosk.domain.checkout.state import CheckoutState
from kiosk.domain.checkout.transitions import apply_event
from kiosk.domain.weighing.events import Fault, FaultReason, ScaleEvent

STOP_TIMEOUT_S = 5.0

logger = logging.getLogger(__name__)


class VersionedState(NamedTuple):
    state: CheckoutState
    event_sequence: int
    """Sequence number of the last event applied to `state`; 0 for the initial state."""


class CheckoutController:
    """Applies events in posting order. Any thread may post events and read the immutable state.

    Transitions, effects and `on_change` run on the controller's thread with no lock held.
    """

    def __init__(self, initial_state: CheckoutState, on_change: Callable[[], None]) -> None:
        self._versioned_state = VersionedState(initial_state, 0)
        self._on_change = on_change
        self._queue: SimpleQueue[tuple[int, Event] | None] = SimpleQueue()
        self._condition = threading.Condition()
        self._posted_sequence = self._completed_sequence = 0
        self._is_running = False
        self._thread: threading.Thread | None = None

    @property
    def state(self) -> CheckoutState:
        return self._versioned_state.state

    @property
    def versioned_state(self) -> VersionedState:
        return self._versioned_state

    @property
    def posted_sequence(self) -> int:
        """Sequence number of the last event posted."""
        return self._posted_sequence

    @property
    def is_alive(self) -> bool:
        return self._is_running

    def start(self, run_effect: Callable[[Effect], None]) -> None:
        """Start the thread. `run_effect` receives each effect in order and must not block."""
        self._is_running = True
        self._thread = threading.Thread(
            target=self._run_event_loop, args=(run_effect,), name="controller", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        """Apply the events already posted, then end the thread."""
        self._queue.put(None)
        if self._thread:
            self._thread.join(STOP_TIMEOUT_S)

    def post_event(self, event: Event) -> int:
        """Enqueue `event` without blocking, and return its sequence number."""
        with self._condition:
            self._posted_sequence += 1
            self._queue.put((self._posted_sequence, event))
            return self._posted_sequence

    def wait_until_drained(self, timeout_s: float = 10.0) -> None:
        """Block until each event posted so far is applied and its effects are dispatched.

        Raises TimeoutError after `timeout_s`, or as soon as the thread has ended with events
        still queued.
        """
        with self._condition:
            sequence = self._posted_sequence
            self._condition.wait_for(
                lambda: self._completed_sequence >= sequence or not self._is_running, timeout_s
            )
            if self._completed_sequence < sequence:
                raise TimeoutError(
                    f"{sequence - self._completed_sequence} checkout events were not applied "
                    f"within timeout_s={timeout_s:g} (is_alive={self._is_running})"
                )

    def _run_event_loop(self, run_effect: Callable[[Effect], None]) -> None:
        try:
            for sequence, event in iter(self._queue.get, None):
                state, effects = self._compute_transition(event)
                self._versioned_state = VersionedState(state, sequence)
                for effect in effects:
                    try:
                        run_effect(effect)
                    except Exception:
                        logger.exception("effect %s failed", type(effect).__name__)
                self._on_change()
                with self._condition:
                    self._completed_sequence = sequence
                    self._condition.notify_all()
        finally:
            with self._condition:
                self._is_running = False
                self._condition.notify_all()

    def _compute_transition(self, event: Event) -> tuple[CheckoutState, list[Effect]]:
        try:
            return apply_event(self.state, event)
        except Exception:
            logger.exception("transition for %s failed", type(event).__name__)
        if isinstance(event, ScaleEvent):
            # Dropping a weight change would leave the previous weight's quote on the screen.
            return apply_event(self.state, Fault(FaultReason.SENSOR))
        return self.state, []
