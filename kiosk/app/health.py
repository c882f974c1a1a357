"""Component faults as codes with parameters, and their English form for logs and heartbeats."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from kiosk.util.message import Message

STATUS_OK = "ok"


class HealthCode(StrEnum):
    SCALE_FAULT = auto()
    CAMERA_FAULT = auto()
    MODEL_UNAVAILABLE = auto()
    JOURNAL_WRITE_FAILED = auto()
    PRINT_FAILED = auto()
    PRICE_REFRESH_FAILED = auto()
    SYNC_FAILED = auto()
    CLOCK_UNTRUSTED = auto()


# Codes that are not listed here are described by their `cause` parameter.
_MESSAGE_TEMPLATES = {
    HealthCode.CLOCK_UNTRUSTED: (
        Message(
            "the clock may be wrong, so offers with dates are off and the times of sales "
            "are in doubt; set it with the staff panel's clock button, or connect the "
            "network"
        )
    ),
}


@dataclass(frozen=True, slots=True)
class HealthFault:
    code: HealthCode
    parameters: Mapping[str, object] = field(default_factory=dict)

    @property
    def message(self) -> str:
        """The description that is sent to the back office in English, and translated for staff."""
        if message := _MESSAGE_TEMPLATES.get(self.code):
            return message.format(**self.parameters)
        return str(self.parameters["cause"])


def build_fault(code: HealthCode, cause: object) -> HealthFault | None:
    """Wrap `cause`, a device fault or an error message; return None if `cause` is falsy."""
    return HealthFault(code, {"cause": cause}) if cause else None


@dataclass(frozen=True)
class HealthMonitor:
    """Collects faults from `probes`, which maps a component name to a non-blocking getter."""

    probes: Mapping[str, Callable[[], HealthFault | None]]

    def get_faults(self) -> dict[str, HealthFault | None]:
        return {component: get_fault() for component, get_fault in self.probes.items()}

    def get_status_strings(self) -> dict[str, str]:
        """Return "ok" or the fault's message for each component, as heartbeats carry them."""
        return {
            component: fault.message if fault else STATUS_OK
            for component, fault in self.get_faults().items()
        }
