"""Reads a certified scale directly, for `kiosk weigh` and `kiosk doctor`."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kiosk.config.schema import ScaleSettings
from kiosk.devices.device_lock import DeviceLock
from kiosk.devices.scale.certified.base import CertifiedDevice
from kiosk.devices.scale.certified.hid_device import HidDevice
from kiosk.devices.scale.certified.serial_device import SerialDevice
from kiosk.domain.weighing.certified import Report


def create_device(settings: ScaleSettings) -> CertifiedDevice:
    return HidDevice(settings) if settings.driver == "usb-hid" else SerialDevice(settings)


@contextmanager
def borrow_certified_scale(
    data_directory: Path, settings: ScaleSettings
) -> Iterator[CertifiedDevice]:
    """Take the scale's device lock from a running kiosk, and yield the device."""
    with DeviceLock(data_directory, "scale").borrow(), closing(create_device(settings)) as device:
        yield device


def stream_reports(device: CertifiedDevice, duration_s: float) -> Iterator[Report]:
    """Yield at least one report, and more until `duration_s` has passed."""
    deadline = time.monotonic() + duration_s
    yield device.read_report()
    while time.monotonic() < deadline:
        time.sleep(device.poll_interval_s)
        yield device.read_report()
