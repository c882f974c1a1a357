"""The operations behind set-up by touch. The kiosk does not sell while they are in use."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from kiosk.app.bootstrap import open_shop, open_shop_database
from kiosk.app.camera.probe import CameraProbe, borrow_camera
from kiosk.app.configuration import build_translator
from kiosk.app.scale.certified_probe import borrow_certified_scale
from kiosk.app.scale.probe import borrow_load_cell, stream_samples
from kiosk.app.setup.draft import SettingsDraft, save_settings
from kiosk.app.setup.office import set_office_exposed
from kiosk.app.setup.scale_calibrator import CalibrationResult
from kiosk.app.staff_pin import StaffPin
from kiosk.config.settings import load_settings
from kiosk.devices.camera.base import CameraImage
from kiosk.devices.factories import DeviceFactories
from kiosk.devices.printer.client import print_label
from kiosk.devices.scale.base import LoadCell
from kiosk.devices.scale.certified.base import CertifiedDevice
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.free_plu import find_free_plu
from kiosk.domain.weighing.adc import Sample
from kiosk.domain.weighing.calibration import Region
from kiosk.domain.weighing.certified import Weight, check_saleable
from kiosk.domain.weighing.events import Fault
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.i18n.translator import Translator
from kiosk.labels.renderer import render_test_label
from kiosk.protocol.identity import load_identity
from kiosk.storage.calibration_log import CalibrationHistory, CalibrationLog
from kiosk.storage.shop.database import ShopDatabase
from kiosk.util.errors import KioskError
from kiosk.util.message import Message


class PasswordStore(NamedTuple):
    """The back office's password functions, which are in a higher layer."""

    has_password: Callable[[ShopDatabase], bool]
    set_password: Callable[[ShopDatabase, str], None]


@dataclass(frozen=True, slots=True)
class SetupStatus:
    has_pin: bool
    is_shop_configured: bool
    is_scale_ready: bool
    history: CalibrationHistory
    catalogue: Catalogue
    is_paired: bool
    """Whether another machine's back office owns the prices and the web page."""


class SetupService:
    """Methods block and raise KioskError, so the UI calls them on one worker thread.

    A device is borrowed on first use, and held until `release_devices`.
    """

    def __init__(
        self, data_directory: Path, devices: DeviceFactories, passwords: PasswordStore
    ) -> None:
        self._data_directory, self._devices, self._passwords = data_directory, devices, passwords
        self._log, self.pin = CalibrationLog(data_directory), StaffPin(data_directory)
        self._device_stack = ExitStack()
        self._load_cell: LoadCell | None = None
        self._certified_scale: CertifiedDevice | None = None
        self._camera_probe: CameraProbe | None = None
        self._load_settings()

    def get_status(self) -> SetupStatus:
        history = self._log.read_history_or_empty()
        with open_shop(self._data_directory, self.settings) as shop:
            shop.prices.refresh_prices()
            catalogue = shop.prices.get_catalogue()
        has_currency = "currency" in self.settings.shop.model_fields_set
        return SetupStatus(
            has_pin=self.pin.is_set,
            is_shop_configured=(has_currency or bool(catalogue.by_plu))
            and not catalogue.has_wrong_currency,
            is_scale_ready=self.settings.scale.is_certified or history.scale is not None,
            history=history,
            catalogue=catalogue,
            is_paired=load_identity(self._data_directory).office is not None,
        )

    def save_draft(self, draft: SettingsDraft) -> None:
        """Raises KioskError, and saves nothing, if that would take existing prices off sale."""
        settings, old_currency = draft.build_settings(), self.settings.shop.currency
        if settings.shop.currency != old_currency and self._has_prices_in_currency():
            message = Message(
                "the prices are in {currency}, so keep it; another currency needs "
                "`kiosk setup` and `kiosk prices currency`"
            )
            raise KioskError(message.format(currency=old_currency))
        save_settings(self._data_directory, settings)
        self._load_settings()

    def rotate_screen(self) -> None:
        draft = SettingsDraft(self.settings)
        draft.set_value("screen.rotation", (self.settings.screen.rotation + 90) % 360)
        self.save_draft(draft)

    def stream_samples(self) -> Iterator[Sample]:
        if self._load_cell is None:
            load_cell = self._devices.create_load_cell(self.settings.scale)
            self._device_stack.enter_context(borrow_load_cell(self._data_directory, load_cell))
            self._load_cell = load_cell
        return stream_samples(self._load_cell)

    def read_certified_weight(self) -> str:
        """Return the scale's own reading; empty in motion. Raises KioskError if it cannot sell."""
        if self._certified_scale is None:
            scale_context = borrow_certified_scale(self._data_directory, self.settings.scale)
            self._certified_scale = self._device_stack.enter_context(scale_context)
        time.sleep(self._certified_scale.poll_interval_s)
        report = self._certified_scale.read_report()
        if isinstance(report, Weight):
            report = check_saleable(report, self.settings.scale.limits) or report
        if isinstance(report, Fault):
            raise KioskError(report.detail)
        return str(report) if isinstance(report, Weight) else ""

    def create_limits(self, max_g: Decimal, interval_g: Decimal) -> WeighingLimits:
        try:
            return WeighingLimits.create(self.settings.scale.units, max_g, interval_g)
        except ValueError as error:
            raise KioskError(str(error)) from error

    def save_calibration(self, result: CalibrationResult) -> None:
        units = self.settings.scale.units
        self._log.append_entry(result.calibration, units=units, note=result.note)
        self._load_settings()

    def capture_image(self) -> CameraImage:
        """Return the camera's whole picture. After an error, the next call reopens the camera."""
        try:
            if self._camera_probe is None:
                camera = self._devices.create_camera(self.settings.camera)
                camera_context = borrow_camera(self._data_directory, camera, Region())
                self._camera_probe = self._device_stack.enter_context(camera_context)
            return self._camera_probe.capture_image()
        except KioskError:
            self.release_devices()
            raise

    def save_region(self, region: Region) -> None:
        self._log.append_entry(region=region)

    def release_devices(self) -> None:
        self._load_cell = self._certified_scale = self._camera_probe = None
        self._device_stack.close()

    def print_test_label(self) -> None:
        print_label(render_test_label(self.settings, self.translator), self.settings.label)

    def add_product(self, product: Product, unit_price: int) -> None:
        """Save `product` at `unit_price`, in minor units, under a free PLU."""
        with open_shop(self._data_directory, self.settings) as shop:
            if not shop.prices.refresh_prices():
                raise KioskError(Message("the shop's database does not answer").format())
            plu = find_free_plu(shop.prices.get_catalogue())
            shop.prices.save_product(replace(product, plu=plu, unit_price=unit_price))

    def has_office_password(self) -> bool:
        with open_shop_database(self._data_directory, self.settings) as database:
            return self._passwords.has_password(database)

    def expose_office(self, password: str | None) -> None:
        """Open the back office to the network, after setting `password` unless it is None."""
        if password is not None:
            with open_shop_database(self._data_directory, self.settings) as database:
                self._passwords.set_password(database, password)
        draft = SettingsDraft(self.settings)
        set_office_exposed(draft, True)
        self.save_draft(draft)

    def _has_prices_in_currency(self) -> bool:
        catalogue = self.get_status().catalogue
        return bool(catalogue.by_plu) and not catalogue.has_wrong_currency

    def _load_settings(self) -> None:
        self.settings = settings = load_settings(self._data_directory)
        limits = self._log.read_history_or_empty().get_limits(settings.scale)
        self.translator: Translator = build_translator(settings, limits, settings.screen.language)
