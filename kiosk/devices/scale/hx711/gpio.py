"""Bit-bangs the HX711 on two GPIO pins. Importing this module requires `RPi.GPIO`."""

from hx711 import HX711
from RPi import GPIO

from kiosk.devices.scale.hx711.driver import Clock, Hx711Error
from kiosk.domain.device_faults import DeviceFault, FaultCode

MAX_PULSE_S = 55e-6
"""The chip powers down when SCK stays high for 60 µs."""
FREQUENCY_WINDOW = 5


class _NonBlockingHx711(HX711):  # type: ignore[misc]
    """The `hx711` package's driver, used only for pin setup and power-down."""

    def _apply_setting(self) -> None:
        """Skip the package's sleep and read, which can hang. Pulse 25 sets the gain and channel."""


class GpioTransport:
    def __init__(self, dout_pin: int, sck_pin: int, clock: Clock) -> None:
        self.dout_pin_name = f"GPIO{dout_pin}"
        self._dout_pin = dout_pin
        self._sck_pin = sck_pin
        self._clock = clock
        self._chip = _NonBlockingHx711(dout_pin, sck_pin, gain=128, channel="A")
        # With a pull-up, a disconnected DOUT reads "not ready"; floating, it gives random words.
        GPIO.setup(dout_pin, GPIO.IN, pull_up_down=GPIO.PUD_UP)

    def is_dout_high(self) -> bool:
        return bool(GPIO.input(self._dout_pin))

    def read_word(self) -> int:
        word, durations_s = 0, []
        for _ in range(24):
            durations_s.append(self._send_pulse())
            word = word << 1 | self.is_dout_high()
        durations_s.append(self._send_pulse())
        if _estimate_longest_pulse_s(durations_s) > MAX_PULSE_S:
            raise Hx711Error(DeviceFault(FaultCode.HX711_PULSE_TOO_LONG))
        return word

    def reset_chip(self) -> None:
        self._chip.power_down()
        # The package's `power_up` sleeps, which would miss the first word.
        GPIO.output(self._sck_pin, False)

    def _send_pulse(self) -> float:
        """Return the duration of the two writes."""
        started_at = self._clock.monotonic()
        GPIO.output(self._sck_pin, True)
        GPIO.output(self._sck_pin, False)
        return self._clock.monotonic() - started_at


def _estimate_longest_pulse_s(durations_s: list[float]) -> float:
    """Return the longest time for which SCK was high, from the duration of each pair of writes.

    SCK is low for the duration of one undelayed write, which depends on the CPU's frequency. So a
    slowdown counts as a change of frequency if it lasts `FREQUENCY_WINDOW` pulses, and otherwise as
    a delay with SCK high.
    """
    window_minima_s = [
        min(durations_s[index : index + FREQUENCY_WINDOW])
        for index in range(len(durations_s) - FREQUENCY_WINDOW + 1)
    ]
    return max(
        duration_s - max(window_minima_s[max(index - FREQUENCY_WINDOW + 1, 0) : index + 1]) / 2
        for index, duration_s in enumerate(durations_s)
    )
