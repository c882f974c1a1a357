"""Clocks the HX711 from the SPI controller, which cannot be preempted during a pulse.

MOSI drives PD_SCK and MISO reads DOUT. At 1 MHz each pulse is the two bits `10`.
"""

from spidev import SpiDev

_READ_SEQUENCE = [0b10101010] * 6 + [0b10000000]
"""25 clock pulses."""
_POWER_DOWN_SEQUENCE = [0xFF] * 16
"""Holds PD_SCK high for 128 µs."""


class SpiTransport:
    def __init__(self, bus: int) -> None:
        self.dout_pin_name = "GPIO9" if bus == 0 else f"SPI{bus}'s MISO"
        self._device = SpiDev()
        self._device.open(bus, 0)
        self._device.mode = 0
        self._device.max_speed_hz = 1_000_000

    def is_dout_high(self) -> bool:
        return bool(self._device.xfer2([0])[0] & 1)

    def read_word(self) -> int:
        word = 0
        for byte in self._device.xfer2(list(_READ_SEQUENCE))[:6]:
            # DOUT changes on the rising edge, so it is sampled in each pulse's low half.
            for bit_index in (6, 4, 2, 0):
                word = word << 1 | byte >> bit_index & 1
        return word

    def reset_chip(self) -> None:
        self._device.xfer2([*_POWER_DOWN_SEQUENCE, 0])
