"""Records the events of a `Scale`."""

from kiosk.domain.weighing.events import Fault, Reading
from kiosk.util.errors import KioskError
from tests.support.waiting import wait_until


class ScaleHarness:
    def __init__(self, scale):
        self.events = []
        self.scale = scale

    def get_state(self):
        """Return the latest event other than a Reading, or its reason if it is a Fault."""
        states = (event for event in self.events[::-1] if not isinstance(event, Reading))
        state = next(states, None)
        return state.reason if isinstance(state, Fault) else state

    def wait_for_state(self, expected_state):
        wait_until(lambda: self.get_state() == expected_state)

    def try_set_zero(self):
        try:
            self.scale.set_zero()
        except KioskError:
            return False
        return True
