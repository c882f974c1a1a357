"""Mocks `lgpio`, under the real rpi-lgpio. Each function that makes an ioctl takes `ioctl_s`."""

import os

import mock_hx711

os.environ["RPI_LGPIO_REVISION"] = "c03114"  # A Pi 4.
os.environ["RPI_LGPIO_CHIP"] = "0"

SET_PULL_UP, SET_PULL_DOWN, SET_PULL_NONE = 0x20, 0x40, 0x80
_INPUT, _OUTPUT = 0x100, 0x200
_modes = {}

error = OSError


def _wait_for_ioctl():
    if mock_hx711.chip.ioctl_s:
        mock_hx711.chip.clock.sleep(mock_hx711.chip.ioctl_s)


def gpiochip_open(chip_number):
    return 0


def gpio_free(handle, pin):
    _modes.pop(pin, None)


def gpio_claim_input(handle, pin, flags):
    _modes[pin] = _INPUT
    if pin == mock_hx711.DOUT_PIN:
        mock_hx711.chip.has_pull_up = flags == SET_PULL_UP
    return 0


def gpio_claim_output(handle, pin, level, flags):
    _modes[pin] = _OUTPUT
    return gpio_write(handle, pin, level)


def gpio_get_mode(handle, pin):
    _wait_for_ioctl()
    return _modes.get(pin, 0)


def gpio_write(handle, pin, level):
    _wait_for_ioctl()
    if pin == mock_hx711.SCK_PIN:
        mock_hx711.chip.set_sck(bool(level))
    return 0


def gpio_read(handle, pin):
    _wait_for_ioctl()
    return int(mock_hx711.chip.read_pin()) if pin == mock_hx711.DOUT_PIN else 0
