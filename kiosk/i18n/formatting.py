"""Locale-aware formatting of money, weights and price list rows."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any, Protocol

from babel.dates import format_interval, format_skeleton
from babel.numbers import (
    format_currency,
    format_decimal,
    get_currency_precision,
    get_currency_symbol,
)

from kiosk.domain.catalogue import UNIT_GRAMS, Unit
from kiosk.domain.language import Language
from kiosk.domain.money import Currency
from kiosk.domain.price_row import RawRow
from kiosk.i18n.catalogues import translate_message, translate_text
from kiosk.i18n.locale_selection import select_locale
from kiosk.util.message import Message

COLUMN_LABELS = {
    "plu": Message("PLU").format(),
    "name": Message("name").format(),
    "name_zh": Message("Chinese name").format(),
    "kind": Message("kind").format(),
    "unit": Message("unit").format(),
    "unit_price": Message("price").format(),
    "tare_g": Message("tare").format(),
    "active": Message("on sale").format(),
    "offer_price": Message("offer").format(),
    "offer_from": Message("offer from").format(),
    "offer_until": Message("offer until").format(),
    "name_en": Message("English name").format(),
    "name_de": Message("German name").format(),
    "name_es": Message("Spanish name").format(),
    "name_fr": Message("French name").format(),
    "name_pt": Message("Portuguese name").format(),
    "multi_buy": Message("multi-buy").format(),
    "markdown_percent": Message("markdown %").format(),
    "markdown_day": Message("markdown day").format(),
    "category": Message("category").format(),
    "origin": Message("origin").format(),
    "quality_class": Message("class").format(),
    "vat_rate": Message("VAT %").format(),
    "shelf_life_days": Message("shelf life in days").format(),
    "cost_price": Message("cost").format(),
}
_UNIT_SUFFIXES: dict[str, Message] = {
    Unit.EACH: Message(" each"),
    Unit.JIN: Message("/jin"),
    Unit.BUNCH: Message("/bunch"),
    Unit.HEAD: Message("/head"),
    Unit.PUNNET: Message("/punnet"),
    Unit.BOX: Message("/box"),
    Unit.BAG: Message("/bag"),
    Unit.PACK: Message("/pack"),
    Unit.TRAY: Message("/tray"),
    Unit.SACK: Message("/sack"),
    Unit.BOTTLE: Message("/bottle"),
    Unit.JAR: Message("/jar"),
    Unit.NET: Message("/net"),
    Unit.POT: Message("/pot"),
    Unit.TUB: Message("/tub"),
    Unit.CARTON: Message("/carton"),
    Unit.CRATE: Message("/crate"),
    Unit.BASKET: Message("/basket"),
    Unit.BOWL: Message("/bowl"),
    Unit.BUNDLE: Message("/bundle"),
    Unit.BULB: Message("/bulb"),
    Unit.STALK: Message("/stalk"),
    Unit.LOAF: Message("/loaf"),
    Unit.TIN: Message("/tin"),
    Unit.PINT: Message("/pint"),
    Unit.DOZEN: Message("/dozen"),
}


@lru_cache(maxsize=1024)
def format_money(
    minor_units: int, currency: Currency, locale: str, symbol_locale: str | None = None
) -> str:
    """Format an amount with its currency symbol. Cached, because the UI calls it on every frame."""
    text = format_currency(currency.to_major_units(minor_units), currency.code, locale=locale)
    symbol = get_currency_symbol(currency.code, symbol_locale or locale)
    return text.replace(get_currency_symbol(currency.code, locale), symbol)


def format_fixed_point(number: Decimal, decimal_places: int, locale: str) -> str:
    pattern = "#,##0." + "0" * decimal_places if decimal_places else "#,##0"
    return format_decimal(number, pattern, locale)


def format_unit_suffix(unit: str) -> str:
    return _UNIT_SUFFIXES[unit].format() if unit in _UNIT_SUFFIXES else f"/{unit}"


def format_percent_change(fraction: float | None) -> str:
    """Format 0.25 as `+25%`, and None as an empty string."""
    return "" if fraction is None else f"{fraction:+.0%}".replace("-0%", "+0%").replace("-", "−")


class HasQuantities(Protocol):
    @property
    def net_mg(self) -> int: ...
    @property
    def pieces(self) -> int: ...


class HasRange(Protocol):
    @property
    def is_by_piece(self) -> bool: ...
    @property
    def expected(self) -> int: ...
    @property
    def low(self) -> int: ...
    @property
    def high(self) -> int: ...


@dataclass(frozen=True, slots=True)
class ReportFormatter:
    """Formats reports and price lists for the command line and the back office."""

    currency: Currency
    zone: tzinfo | None
    """The shop's time zone; None selects the system's."""
    locale: str
    weight_unit: Unit
    language: Language = Language.ENGLISH

    def translate(self, message: Message, /, **values: Any) -> str:
        return translate_message(self.language, message, values)

    def format_date(self, day: date, skeleton: str = "yMMMd") -> str:
        """Format the fields in the CLDR `skeleton`, such as `MMMEd` for `Sun, 10 Jan`."""
        midnight = datetime(day.year, day.month, day.day)
        return format_skeleton(skeleton, midnight, locale=select_locale(self.language, self.locale))

    def format_period(self, first_day: date, last_day: date) -> str:
        """Format an inclusive range of days, or a single day with its weekday."""
        if first_day == last_day:
            return self.format_date(first_day, "yMMMEd")
        locale = select_locale(self.language, self.locale)
        return format_interval(first_day, last_day, "yMMMd", locale=locale)

    def format_timestamp(self, timestamp: datetime) -> str:
        """Format the time in the shop's zone, with the date unless it is today."""
        local_time = timestamp.astimezone(self.zone)
        if local_time.date() == self.get_today():
            return f"{local_time:%H:%M}"
        return f"{self.format_date(local_time)}, {local_time:%H:%M}"

    def get_now(self) -> datetime:
        return datetime.now(UTC).astimezone(self.zone)

    def get_today(self) -> date:
        return self.get_now().date()

    def format_money(self, minor_units: int, currency_code: str | None = None) -> str:
        """Format an amount of `currency_code`, or by default of the shop's currency."""
        currency = self.currency
        if currency_code:
            currency = Currency(currency_code, get_currency_precision(currency_code))
        return format_money(minor_units, currency, self.locale)

    def format_number(self, number: int | Decimal, pattern: str = "#,##0") -> str:
        return format_decimal(number, pattern, locale=self.locale)

    def to_weight_unit(self, net_mg: int) -> Decimal:
        return net_mg / UNIT_GRAMS[self.weight_unit] / 1000

    def format_weight(self, net_mg: int, pattern: str = "") -> str:
        """Format in `weight_unit`. By default, larger weights have fewer decimal places."""
        weight = self.to_weight_unit(net_mg)
        pattern = pattern or ("0.00" if weight < 10 else "0.0" if weight < 1000 else "#,##0")
        return f"{self.format_number(weight, pattern)} {self.weight_unit}"

    def format_pieces(self, count: int, prefix: str = "") -> str:
        number = prefix + self.format_number(count)
        return self.translate(Message("{number} pc", "{number} pcs"), count=count, number=number)

    def format_quantity(self, totals: HasQuantities | None) -> str:
        """Format the weight and the piece count, omitting either if zero: `1.20 kg + 3 pcs`."""
        terms = []
        if totals and totals.net_mg:
            terms.append(self.format_weight(totals.net_mg))
        if totals and totals.pieces:
            terms.append(self.format_pieces(totals.pieces))
        return " + ".join(terms) or "–"

    def format_forecast(self, forecast: HasRange | None) -> tuple[str, str]:
        """Return the expected quantity and its range, with no more digits than they can support."""
        if forecast is None:
            return "–", ""
        expected, low, high = forecast.expected, forecast.low, forecast.high
        if forecast.is_by_piece:
            return self.format_pieces(expected), self.format_pieces(
                high, f"{self.format_number(low)}–"
            )
        pattern = "0.0" if self.to_weight_unit(expected) < 10 else "#,##0"
        low_text = self.format_number(self.to_weight_unit(low), pattern)
        return self.format_weight(
            expected, pattern
        ), f"{low_text}–{self.format_weight(high, pattern)}"

    def format_price(self, text: str | None) -> str:
        """Pad a row's unvalidated price to the currency's decimal places, without rounding it."""
        if not text:
            return ""
        integer_part, _, fractional_part = text.partition(".")
        return f"{integer_part}.{fractional_part.ljust(self.currency.digits, '0')}".rstrip(".")

    def format_row_price(self, row: RawRow) -> str:
        return self.format_price(row["unit_price"]) + translate_text(
            self.language, format_unit_suffix(str(row["unit"]))
        )

    def serialize_row(self, row: RawRow) -> dict[str, object]:
        """Return the fields of `row` for `--json` output."""
        prices = {
            key: self.format_price(row[key]) or None
            for key in ("unit_price", "offer_price", "cost_price")
        }
        tare_g = Decimal(row["tare_g"] or 0)
        kind, is_active = row["kind"] or None, row["active"] == "1"
        return {**row, **prices, "kind": kind, "tare_g": tare_g, "active": is_active}
