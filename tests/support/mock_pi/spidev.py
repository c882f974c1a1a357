"""Mocks `spidev`: MOSI drives the mock HX711's clock, and MISO reads its DOUT."""

import mock_hx711


class SpiDev:
    mode = 0
    max_speed_hz = 125_000_000

    def open(self, bus, device):
        if (bus, device) != (0, 0):
            raise FileNotFoundError(2, "No such file or directory")

    def xfer2(self, mosi_bytes):
        chip, miso_bytes = mock_hx711.chip, []
        now = chip.clock.monotonic()
        for byte in mosi_bytes:
            miso_bytes.append(0)
            for bit_index in reversed(range(8)):
                # MISO is sampled at the clock edge, so it may still hold the previous bit.
                miso_bytes[-1] |= chip.get_dout(now) << bit_index
                chip.set_sck(bool(byte >> bit_index & 1), now)
                now += 1 / self.max_speed_hz
        return miso_bytes
