"""Builds the `Scale` that `scale.driver` selects."""

from pathlib import Path

from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.base import LoadCell, Scale


def create_scale(data_directory: Path, settings: ScaleSettings, load_cell: LoadCell) -> Scale:
    """`load_cell` is opened only if `settings.driver` is an HX711 driver."""
    if settings.is_certified:
        from kiosk.app.scale.certified_probe import create_device
        from kiosk.app.scale.certified_scale import CertifiedScale

        return CertifiedScale(data_directory, settings.limits, create_device(settings))
    from kiosk.app.scale.load_cell_scale import LoadCellScale

    return LoadCellScale(data_directory, settings, load_cell)
