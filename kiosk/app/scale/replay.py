"""Runs a recording through the weighing state machine, using the recording's timestamps."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kiosk.config.schema import ScaleSettings
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.events import Empty, Fault, Loaded, Reading, ScaleEvent, Stable
from kiosk.domain.weighing.state_machine import WeighingStateMachine
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError

EVENT_NAMES = {Empty: "empty", Loaded: "loaded", Stable: "stable", Fault: "fault"}
"""Values of the `event` field of `kiosk replay --json`, together with `BELOW_MIN_EVENT_NAME`."""
BELOW_MIN_EVENT_NAME = "below-min"


class TimedEvent(NamedTuple):
    seconds: float
    name: str
    event: ScaleEvent


class Replay:
    def __init__(
        self,
        data_directory: Path,
        settings: ScaleSettings,
        zero_counts: float | None,
        counts_per_gram: float | None,
    ) -> None:
        """`zero_counts` and `counts_per_gram` default to the calibration in `data_directory`."""
        log = CalibrationLog(data_directory)
        history = log.read_history()
        if (entry := history.scale_entry) and (calibration := entry.scale):
            if zero_counts is None:
                offset_counts = log.read_last_zero_g(entry) * calibration.counts_per_gram
                zero_counts = calibration.zero_counts + offset_counts
            if counts_per_gram is None:
                counts_per_gram = calibration.counts_per_gram
        if zero_counts is None or counts_per_gram is None:
            raise KioskError("this kiosk is uncalibrated; give --zero-counts and --counts-per-gram")
        if not math.isfinite(zero_counts + counts_per_gram) or abs(counts_per_gram) < 1e-3:
            raise KioskError(
                f"invalid calibration: --zero-counts {zero_counts:g}, --counts-per-gram "
                f"{counts_per_gram:g}; copy both from `kiosk calibrate --log`"
            )
        self.limits = history.get_limits(settings)
        self.zero_counts, self.counts_per_gram = zero_counts, counts_per_gram

    def compute_events(self, samples: Iterable[Sample]) -> list[TimedEvent]:
        """Return the events that `samples` produce, except `Reading` events."""
        state_machine = WeighingStateMachine(self.limits, self.zero_counts, self.counts_per_gram)
        events: list[TimedEvent] = []
        for sample in samples:
            deadline = state_machine.signal_deadline
            if deadline is not None and deadline < sample.seconds:
                events += self._timestamp_events(deadline, state_machine.check_timeout(deadline))
            events += self._timestamp_events(sample.seconds, state_machine.process_sample(sample))
        return events

    def _timestamp_events(self, seconds: float, events: list[ScaleEvent]) -> list[TimedEvent]:
        return [
            TimedEvent(seconds, self._get_event_name(event), event)
            for event in events
            if not isinstance(event, Reading)
        ]

    def _get_event_name(self, event: ScaleEvent) -> str:
        if isinstance(event, Stable) and event.grams < self.limits.min_g:
            return BELOW_MIN_EVENT_NAME
        return EVENT_NAMES[type(event)]
