"""Reads HX711 words with the datasheet's timing, and resets the chip after any suspect word."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.adc import Sample

READY_TIMEOUT_S = 0.8
"""Twice the settling time at 10 Hz, which is the longest delay of a working chip."""
TRAILING_ONES_MASK = 0b11111
"""A mid-word disconnection sets all remaining bits. Under five is an error below the noise."""


class Hx711Error(Exception):
    def __init__(self, fault: DeviceFault) -> None:
        super().__init__(fault)
        self.fault = fault


class Transport(Protocol):
    dout_pin_name: str

    def is_dout_high(self) -> bool: ...

    def read_word(self) -> int:
        """Send 25 pulses, which also select channel A at gain 128, and return the 24 bits."""

    def reset_chip(self) -> None:
        """Power the chip down and up again."""


class Clock(Protocol):
    """The subset of the `time` module that the driver uses."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class _Timing(NamedTuple):
    min_period_s: float
    settling_s: float
    poll_interval_s: float


# The board's wiring selects 10 or 80 Hz, and its oscillator can run 40% fast.
_TIMING_10_HZ = _Timing(min_period_s=0.07, settling_s=0.4, poll_interval_s=0.005)
_TIMING_80_HZ = _Timing(min_period_s=0.008, settling_s=0.05, poll_interval_s=0.001)
_INITIAL_TIMING = _TIMING_80_HZ._replace(settling_s=_TIMING_10_HZ.settling_s)


class Hx711:
    def __init__(self, transport: Transport, clock: Clock) -> None:
        self._transport = transport
        self._clock = clock
        self._timing = _INITIAL_TIMING
        self._earliest_conversion_at = 0.0
        """Lower bound on the time at which the next conversion completes."""

    def stream_readings(self) -> Iterator[Sample | DeviceFault]:
        """Yield every valid sample and every fault, indefinitely. Every wait has a timeout."""
        while True:
            try:
                yield from self._stream_samples()
            except Hx711Error as error:
                yield error.fault
                self._clock.sleep(0.01)  # A stuck DOUT fails immediately; avoid a busy loop.

    def _stream_samples(self) -> Iterator[Sample]:
        """Reset the chip, then yield settled samples until an Hx711Error is raised."""
        self._transport.reset_chip()
        self._earliest_conversion_at = reset_at = self._clock.monotonic()
        previous_sample = self._read_sample()
        unconfirmed_sample: Sample | None = None
        while True:
            sample = self._read_sample()
            period_s = sample.seconds - previous_sample.seconds
            self._timing = _TIMING_80_HZ if period_s < 0.04 else _TIMING_10_HZ
            previous_sample = sample
            if unconfirmed_sample:
                # Another conversion followed, so the trailing ones were not a disconnection.
                yield unconfirmed_sample
                unconfirmed_sample = None
            if sample.seconds - reset_at >= self._timing.settling_s:
                if sample.counts & TRAILING_ONES_MASK == TRAILING_ONES_MASK:
                    unconfirmed_sample = sample
                else:
                    yield sample
            self._clock.sleep(max(self._earliest_conversion_at - self._clock.monotonic(), 0))

    def _read_sample(self) -> Sample:
        ready_at = self._wait_until_ready()
        word = self._transport.read_word()
        is_word_complete = self._transport.is_dout_high()
        self._earliest_conversion_at += self._timing.min_period_s
        if self._clock.monotonic() > self._earliest_conversion_at:
            # The next conversion may have overwritten the word during the read.
            raise Hx711Error(DeviceFault(FaultCode.HX711_READ_OVERRUN))
        if not is_word_complete:
            raise self._create_dout_error(FaultCode.HX711_DOUT_STUCK_LOW)
        return Sample(ready_at, word - (1 << 24) if word >> 23 else word)

    def _wait_until_ready(self) -> float:
        """Poll until DOUT is low, and return the time of that poll."""
        deadline = self._clock.monotonic() + READY_TIMEOUT_S
        while True:
            now = self._clock.monotonic()
            if not self._transport.is_dout_high():
                return now
            if now > deadline:
                raise self._create_dout_error(FaultCode.HX711_READY_TIMEOUT)
            self._earliest_conversion_at = now
            self._clock.sleep(self._timing.poll_interval_s)

    def _create_dout_error(self, code: FaultCode) -> Hx711Error:
        return Hx711Error(DeviceFault(code, {"dout_pin": self._transport.dout_pin_name}))
