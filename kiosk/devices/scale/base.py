"""The `Scale` interface, which yields weight events, and the lower-level `LoadCell` interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from kiosk.domain.device_faults import DeviceFault
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.events import Fault, ScaleEvent
from kiosk.domain.weighing.limits import WeighingLimits


@dataclass(frozen=True, slots=True)
class ScaleStatus:
    fault: Fault | None
    calibration_count: int
    """Number of the latest calibration log entry; 0 if there is none."""
    heartbeat_at: float
    """`time.monotonic` of the last loop iteration. It advances during a fault, but not a hang."""
    is_alive: bool
    """Whether the scale's thread is running."""


class Scale(Protocol):
    """A source of weight events, independent of how the weight is measured."""

    @property
    def limits(self) -> WeighingLimits:
        """Max, Min and e. They change only while the scale's latest event is a Fault."""

    def start(
        self, on_event: Callable[[ScaleEvent], None], on_onset: Callable[[], None] = ...
    ) -> None:
        """Start weighing. The callbacks are called in order, from any thread, and must not block.

        `on_onset` is an optional hint that a load is arriving, shortly before its `Loaded` event.
        """

    def stop(self) -> None: ...

    def set_zero(self) -> None:
        """Make the current load the zero; raise KioskError with the reason if that is refused."""

    def get_status(self) -> ScaleStatus: ...


class LoadCell(Protocol):
    """A source of raw ADC samples."""

    fault: DeviceFault | None
    """The driver's latest fault; cleared by the next valid word."""
    rejected_word_count: int

    def open(self) -> None:
        """Start sampling without blocking or raising. A missing device sets `fault`."""

    def read_sample(self, timeout_s: float) -> Sample | None:
        """Return the next sample, timestamped by `time.monotonic`, or None after `timeout_s`."""

    def close(self) -> None: ...
