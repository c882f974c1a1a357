"""Models for the sections of the settings file. Field names are the keys in docs/settings.md."""

from decimal import Decimal
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_precision, is_currency
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.language import Language
from kiosk.domain.money import Currency
from kiosk.domain.weighing.limits import Units, WeighingLimits

RAW_PRINTING_PORT = 9100
MM_PER_INCH = 25.4
DIE_CUT_MARGIN_MM = 2
"""The part of a die-cut label's width and height that is left blank, as the paper drifts."""

Port = Annotated[int, Field(ge=0, le=65535)]
ScaleDriver = Literal["spi", "gpio", "toledo-8217", "nci", "cas", "mt-sics", "usb-hid"]
HX711_DRIVERS = ("spi", "gpio")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@cache
def get_currency(code: str) -> Currency:
    """Return the Currency for the ISO 4217 `code`, with its number of decimal digits."""
    return Currency(code, get_currency_precision(code))


class Section(BaseModel):
    """Base class for immutable settings models that reject unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class ShopSettings(Section):
    name: str = Field(default="", max_length=60)
    currency: str = "USD"
    locale: str = "en_US"
    timezone: str | None = None
    """IANA time zone, such as `Europe/London`; None selects the system time zone."""

    @property
    def currency_spec(self) -> Currency:
        return get_currency(self.currency)

    @property
    def zone_info(self) -> ZoneInfo | None:
        """The argument for `datetime.astimezone`, which treats None as the system time zone."""
        return ZoneInfo(self.timezone) if self.timezone else None

    @field_validator("currency")
    @classmethod
    def _validate_currency(cls, code: str) -> str:
        if not is_currency(code.upper()):
            raise ValueError(f"{code} is not a currency code such as USD, EUR or CNY")
        return code.upper()

    @field_validator("locale")
    @classmethod
    def _validate_locale(cls, name: str) -> str:
        try:
            return str(Locale.parse(name.replace("-", "_")))
        except (ValueError, UnknownLocaleError):
            raise ValueError(f"{name} is not a locale such as en_US, de_DE or zh_CN") from None

    @field_validator("timezone")
    @classmethod
    def _validate_timezone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name} is not a time zone such as Europe/London") from None


class DatabaseSettings(Section):
    url: str | None = Field(default=None, repr=False)
    """`mysql://USER:PASSWORD@HOST/DATABASE`; None selects a SQLite file in the data directory."""
    ca: Path | None = None
    """CA certificate that verifies the server; None selects the system trust store."""


class OfficeSettings(Section):
    listen: str = "127.0.0.1"
    port: Port = 7450
    """TCP port on which `kiosk serve` accepts connections from kiosks."""
    web_port: Port = 7451
    web_certificate: Path | None = None
    """PEM file with the web server's certificate and key; None selects a self-signed one."""
    addresses: tuple[Annotated[str, Field(pattern=r"^\S+:\d{1,5}$")], ...] = ()
    """On a kiosk: back offices as HOST:PORT, in failover order; empty selects the paired one."""


class ScaleSettings(Section):
    units: Units = "kg"
    max_g: Decimal = Field(default=Decimal(5000), gt=0)
    interval_g: Decimal = Field(default=Decimal(2), gt=0)
    """`max_g` (Max) and `interval_g` (e). An HX711's calibration overrides them."""
    driver: ScaleDriver = "gpio"
    """A settings file that names no driver predates `spi` as the default; see `load_settings`."""
    dout_pin: int = Field(default=9, ge=0, le=27)
    sck_pin: int = Field(default=10, ge=0, le=27)
    """BCM pin numbers. The defaults are SPI MISO and MOSI, so both drivers use the same wiring."""
    spi_bus: NonNegativeInt = 0
    port: Path | None = None
    """A certified scale's device file; None selects the only USB serial adapter or HID scale."""
    baud_rate: Literal[1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200] = 9600
    framing: str | None = Field(default=None, pattern=r"^[78][NEO][12]$")
    """Data bits, parity and stop bits; None selects the protocol's usual framing."""

    @property
    def is_certified(self) -> bool:
        """Whether the scale reports its own weight and stability, and so needs no calibration."""
        return self.driver not in HX711_DRIVERS

    @property
    def limits(self) -> WeighingLimits:
        create_limits = WeighingLimits.from_plate if self.is_certified else WeighingLimits.create
        return create_limits(self.units, self.max_g, self.interval_g)

    @model_validator(mode="after")
    def _validate_pins_and_limits(self) -> Self:
        if self.dout_pin == self.sck_pin:
            raise ValueError(
                f"dout_pin and sck_pin must be different pins, not both {self.sck_pin}"
            )
        _ = self.limits  # Raises ValueError if max_g or interval_g is out of range.
        return self


class CameraSettings(Section):
    wake_on: Literal["load", "stable"] = "load"
    device: NonNegativeInt | Path | None = None
    """A device index or a path under /dev/v4l/by-id/; None selects the only camera there."""
    width: int = Field(default=640, ge=160, le=4096)
    height: int = Field(default=480, ge=120, le=4096)
    linger_s: float = Field(default=30, ge=0)
    """Seconds for which the camera stays open after a customer, to avoid reopening it."""


class RecognitionSettings(Section):
    namer: bool = True
    """Whether the classifier runs in addition to the detector."""
    threads: PositiveInt = 1
    learn_from_choices: bool = True


class ContainerSettings(Section):
    name: str = Field(min_length=1, max_length=40)
    name_en: str | None = Field(default=None, max_length=40)
    name_zh: str | None = Field(default=None, max_length=40)
    name_de: str | None = Field(default=None, max_length=40)
    name_es: str | None = Field(default=None, max_length=40)
    name_fr: str | None = Field(default=None, max_length=40)
    name_pt: str | None = Field(default=None, max_length=40)
    tare_g: Decimal = Field(gt=0, le=2000)

    @property
    def names(self) -> dict[str, str]:
        """The translations of `name` by language code."""
        return {code: name for code in Language if (name := getattr(self, f"name_{code}"))}


class ScreenSettings(Section):
    language: Language = Language.ENGLISH
    languages: tuple[Language, ...] | None = None
    """Those offered besides `language`; None selects the ones in which products are named."""
    rotation: Literal[0, 90, 180, 270] = 0
    """Clockwise rotation of the picture and the touch input, in degrees."""
    containers: tuple[ContainerSettings, ...] = Field(default=(), max_length=5)
    """Empty by default, because container weights are specific to each shop."""
    auto_confirm_s: int | None = Field(default=None, ge=2, le=60)
    """Countdown before a quote is confirmed automatically, for unattended kiosks."""
    abandon_s: float = Field(default=60, ge=10, le=3600)
    """Customer inactivity timeout."""
    handover_s: float = Field(default=8, ge=3, le=3600)
    """Inactivity between items after which the next person may be another customer."""
    hold_s: float = Field(default=600, ge=60, le=86400)
    """Time for which a customer can resume an unattended order."""
    look_s: float = Field(default=4, gt=0, le=120)
    """Recognition timeout, after which the screen offers search instead."""
    shutdown_command: tuple[str, ...] = Field(default=("systemctl", "poweroff"), min_length=1)


class LabelSettings(Section):
    barcode: BarcodeLayout = BarcodeLayout.ODOO_PRICE
    printer: Literal["none", "escpos", "zpl"] = "none"
    address: str = "/dev/usb/lp0"
    """A USB printer's device file, or `tcp://HOST[:PORT]`."""
    ask_status: bool = True
    """Whether to query the printer's status; disable it for a printer that does not respond."""
    width_mm: float = Field(default=48, ge=40, le=104)
    dpi: Literal[203, 300] = 203
    paper: Literal["continuous", "58x40", "58x60"] = "continuous"
    """Continuous paper, or the width and height of die-cut labels in millimetres."""

    @property
    def width_px(self) -> int:
        """The printed width, in whole bytes of pixels."""
        width_mm = min(self.width_mm, self._get_die_cut_size_mm(0) or self.width_mm)
        return 8 * round(width_mm / MM_PER_INCH * self.dpi / 8)

    @property
    def height_px(self) -> int | None:
        """The printable height of a die-cut label; None for continuous paper."""
        height_mm = self._get_die_cut_size_mm(1)
        return height_mm and int(height_mm / MM_PER_INCH * self.dpi)

    def _get_die_cut_size_mm(self, axis: int) -> int | None:
        if self.paper == "continuous":
            return None
        return int(self.paper.split("x")[axis]) - DIE_CUT_MARGIN_MM

    @property
    def tcp_address(self) -> tuple[str, int] | None:
        """The host and port in `address`, or None if it is not a `tcp://` URL."""
        url = urlsplit(self.address)
        if url.scheme == "tcp" and url.hostname:
            return url.hostname, url.port or RAW_PRINTING_PORT
        return None

    @model_validator(mode="after")
    def _validate_address(self) -> Self:
        if not (self.tcp_address or self.address.startswith("/")):
            raise ValueError(
                "address must be a device such as /dev/usb/lp0, or tcp://HOST:9100, "
                f"not {self.address!r}"
            )
        return self
