"""Events emitted by a scale. Weights are gross grams, rounded to e."""

from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from kiosk.domain.device_faults import DeviceFault


class FaultReason(StrEnum):
    """Fault categories, each with a customer message. `kiosk replay --json` prints the values."""

    UNCALIBRATED = "uncalibrated"
    UNCHECKED = "unchecked"
    """The calibration was restored from other hardware and needs a check weighing."""
    CALIBRATING = "calibrating"
    NO_SIGNAL = "no-signal"
    SENSOR = "sensor"
    OVERLOAD = "overload"
    CLEAR_PLATTER = "clear-platter"
    """A load was present at power-on or left behind; weighing resumes on an empty platter."""
    NEEDS_ZERO = "needs-zero"


@dataclass(frozen=True, slots=True)
class Reading:
    """A new value for the live display. It is never priced."""

    grams: Decimal


@dataclass(frozen=True, slots=True)
class Loaded:
    """The weight is changing: a load was added, or a stable load moved."""


@dataclass(frozen=True, slots=True)
class Stable:
    """A settled weight, valid until the next Loaded, Empty or Fault. It may be below Min."""

    grams: Decimal
    settled_at: float = field(default=0.0, compare=False)
    """Time at which the load settled, on the sample clock. Any later frame shows this load."""


@dataclass(frozen=True, slots=True)
class Empty:
    """The platter is empty and the zero is valid."""


@dataclass(frozen=True, slots=True)
class Fault:
    """No weight is valid until the next Empty, Loaded or Stable."""

    reason: FaultReason
    cause: DeviceFault | None = None

    @property
    def detail(self) -> str:
        """English description of `cause` for a technician; empty if there is no cause."""
        return str(self.cause) if self.cause else ""


ScaleEvent = Reading | Loaded | Stable | Empty | Fault
