"""The constructors of a kiosk's devices, whose settings may change while it runs."""

from collections.abc import Callable
from typing import NamedTuple

from kiosk.config.schema import CameraSettings, ScaleSettings
from kiosk.devices.camera.base import Camera
from kiosk.devices.scale.base import LoadCell


class DeviceFactories(NamedTuple):
    create_load_cell: Callable[[ScaleSettings], LoadCell]
    create_camera: Callable[[CameraSettings], Camera]
