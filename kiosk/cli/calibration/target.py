"""The devices and data directory that `kiosk calibrate` and `kiosk doctor` operate on."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

from kiosk.app.scale.probe import SAMPLE_TIMEOUT_S, stream_samples
from kiosk.config.paths import get_data_directory
from kiosk.config.schema import ScaleSettings
from kiosk.config.settings import load_settings
from kiosk.demo.sample_produce import render_empty_platter
from kiosk.devices.camera.base import Camera
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.camera.usb import UsbCamera
from kiosk.devices.scale.base import LoadCell
from kiosk.devices.scale.hx711.process import Hx711Process
from kiosk.devices.scale.simulated import SimulatedLoadCell
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.limits import WeighingLimits, parse_weight
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError

PREVIEW_FILE = "platter.jpg"
SIMULATION_DIRECTORY_NAME = "practice"


@dataclass(frozen=True, slots=True)
class CalibrationTarget:
    data_directory: Path
    settings: ScaleSettings
    load_cell: LoadCell
    camera: Camera
    preview_path: Path
    is_simulated: bool = False
    sample_timeout_s: float = SAMPLE_TIMEOUT_S

    @classmethod
    def from_hardware(cls, preview_path: Path | None = None) -> Self:
        data_directory = get_data_directory()
        settings = load_settings(data_directory)
        return cls(
            data_directory,
            settings.scale,
            Hx711Process(data_directory, settings.scale),
            UsbCamera(settings.camera),
            preview_path or data_directory / PREVIEW_FILE,
        )

    @classmethod
    def from_simulation(cls, preview_path: Path | None = None) -> Self:
        """Use a separate data directory, so that a simulated calibration never prices a sale."""
        data_directory = get_data_directory()
        settings = load_settings(data_directory)
        simulation_directory = data_directory / SIMULATION_DIRECTORY_NAME
        simulation_directory.mkdir(exist_ok=True)
        return cls(
            simulation_directory,
            settings.scale,
            SimulatedLoadCell(),
            SimulatedCamera(render_empty_platter()),
            preview_path or simulation_directory / PREVIEW_FILE,
            is_simulated=True,
        )

    @property
    def log(self) -> CalibrationLog:
        return CalibrationLog(self.data_directory)

    def stream_samples(self) -> Iterator[Sample]:
        return stream_samples(self.load_cell, self.sample_timeout_s)

    def simulate_load(self, grams: Decimal | int) -> None:
        """Set a simulated load cell's load to `grams`. Does nothing on hardware."""
        if isinstance(self.load_cell, SimulatedLoadCell):
            self.load_cell.set_load(float(grams))

    def resolve_limits(
        self, capacity: str | None = None, interval: str | None = None
    ) -> WeighingLimits:
        """Return the active limits, with Max and e overridden by `capacity` and `interval`."""
        active_limits = self.log.read_history_or_empty().get_limits(self.settings)
        max_g = parse_weight(capacity) if capacity else active_limits.max_g
        interval_g = parse_weight(interval) if interval else active_limits.interval_g
        try:
            return WeighingLimits.create(self.settings.units, max_g, interval_g)
        except ValueError as error:
            raise KioskError(f"{error}; check their units") from error
