"""Parsing and validation of a price list row."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import partial
from typing import Any, Self

from kiosk.domain.catalogue import Catalogue, Product, Unit
from kiosk.domain.kind_matching import KindMatcher
from kiosk.domain.money import Currency, round_half_up
from kiosk.domain.multi_buy import MultiBuy
from kiosk.domain.offer_period import (
    format_offer_bound,
    get_period_end,
    get_period_start,
    parse_offer_bound,
)
from kiosk.domain.row_faults import FieldFault, FieldFaultCode, InvalidRowError, RowFault

RawRow = Mapping[str, str | None]
"""A product's columns as text. Unvalidated, because external SQL can write the table."""

COLUMNS = (
    *("plu", "name", "name_zh", "kind", "unit", "unit_price", "tare_g", "active"),
    *("offer_price", "offer_from", "offer_until"),
    *("name_en", "name_de", "name_es", "name_fr", "name_pt"),
    *("multi_buy", "markdown_percent", "markdown_day"),
    *("category", "origin", "quality_class", "vat_rate", "shelf_life_days", "cost_price"),
)
NAME_COLUMNS = {language: f"name_{language}" for language in ("en", "zh", "de", "es", "fr", "pt")}
"""The column of each translation of `name`, by language code."""
ABSENT_VERSION = "absent"
"""The version of a product that does not exist."""
CLEARED_KIND = ""
"""The stored kind after the merchant removes it. NULL, in contrast, is matched automatically."""
MAX_NAME_LENGTH = 100
MAX_KIND_LENGTH = 40
MAX_PRICE = 10**8
MAX_TARE_G = 10**5
_MULTI_BUY_PATTERN = re.compile(r"0*([2-9]|[1-9]\d) for (\S+)", re.IGNORECASE)
PLU_PATTERN = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,15}")


class _FieldError(Exception):
    def __init__(self, code: FieldFaultCode, **parameters: object) -> None:
        self.fault = FieldFault(code, parameters)


@dataclass(frozen=True, slots=True)
class PriceRow:
    """A validated row. Prices are in minor units; see `offer_period` for the offer's bounds."""

    plu: str
    name: str
    name_zh: str | None
    kind: str | None
    """As stored: None if it was never set, or `CLEARED_KIND`."""
    unit: Unit
    unit_price: int
    tare_g: Decimal
    active: bool
    offer_price: int | None
    offer_from: date | None
    offer_until: date | None
    name_en: str | None
    name_de: str | None
    name_es: str | None
    name_fr: str | None
    name_pt: str | None
    multi_buy: MultiBuy | None
    markdown_percent: int | None
    markdown_day: date | None
    """The only day on which `markdown_percent` applies."""
    category: str | None
    origin: str | None
    quality_class: str | None
    vat_rate: Decimal | None
    """In percent."""
    shelf_life_days: int | None
    cost_price: Decimal | None
    """The purchase price per `unit`, in major units with up to four decimal places."""

    @classmethod
    def parse(cls, row: RawRow, currency: Currency) -> Self:
        """Validate `row`. Raises InvalidRowError with a fault for every invalid column."""
        values: dict[str, Any] = {}
        faults: dict[str, FieldFault] = {}
        for column in COLUMNS:
            text = (row.get(column) or "").strip()
            try:
                if text:
                    values[column] = _PARSERS[column](text, currency)
                elif column == "kind" and row.get(column) is not None:
                    values[column] = CLEARED_KIND
                elif column in _DEFAULTS:
                    values[column] = _DEFAULTS[column]
                else:
                    faults[column] = FieldFault(FieldFaultCode.EMPTY)
            except _FieldError as error:
                faults[column] = error.fault
        offer_from, offer_until = values.get("offer_from"), values.get("offer_until")
        if (
            offer_from
            and offer_until
            and get_period_end(offer_until) <= get_period_start(offer_from)
        ):
            faults["offer_until"] = FieldFault(
                FieldFaultCode.OFFER_DATES_REVERSED,
                {
                    "offer_from": format_offer_bound(offer_from),
                    "offer_until": format_offer_bound(offer_until),
                },
            )
        if values.get("multi_buy") and "unit" in values and not values["unit"].is_by_piece:
            faults["multi_buy"] = FieldFault(FieldFaultCode.MULTI_BUY_BY_WEIGHT)
        if faults:
            raise InvalidRowError(faults)
        return cls(**values)

    def to_product(self, now: date, matched_kind: str | None = None) -> Product:
        """Return the product with its lowest price at `now`, and `matched_kind` if it has no kind.

        `now` is a datetime in the shop's time zone, or a date for the start of that day.
        """
        price, moment = self.unit_price, get_period_start(now)
        is_in_period = (
            get_period_start(self.offer_from) <= moment < get_period_end(self.offer_until)
        )
        if self.offer_price and is_in_period:
            # `unit_price` may have been reduced below `offer_price` during the offer.
            price = min(price, self.offer_price)
        markdown_percent = self.markdown_percent if self.markdown_day == moment.date() else None
        if markdown_percent:
            reduced_price = round_half_up(Fraction(self.unit_price * (100 - markdown_percent), 100))
            price = min(price, max(reduced_price, 1))
        return Product(
            plu=self.plu,
            name=self.name,
            unit=self.unit,
            unit_price=price,
            kind=self.kind or matched_kind,
            names={
                language: name
                for language, column in NAME_COLUMNS.items()
                if (name := getattr(self, column))
            },
            tare_g=self.tare_g,
            active=self.active,
            on_offer=price < self.unit_price,
            regular_price=self.unit_price,
            is_kind_matched=not self.kind and matched_kind is not None,
            is_kind_cleared=self.kind == CLEARED_KIND,
            multi_buy=self.multi_buy,
            category=self.category,
            origin=self.origin,
            quality_class=self.quality_class,
            vat_rate=self.vat_rate,
            shelf_life_days=self.shelf_life_days,
            markdown_percent=markdown_percent,
        )


def compute_row_version(row: RawRow | None) -> str:
    """Return a digest of all of a stored row's columns, for optimistic concurrency control."""
    if row is None:
        return ABSENT_VERSION
    return hashlib.sha256(json.dumps([row[column] for column in COLUMNS]).encode()).hexdigest()[:20]


def list_price_boundaries(rows: Iterable[RawRow]) -> list[datetime]:
    """Return, in order, the local times at which an offer or markdown of `rows` starts or ends."""
    bounds: set[tuple[str | None, bool]] = set()
    for row in rows:
        if row.get("offer_price"):
            bounds |= {(row.get("offer_from"), False), (row.get("offer_until"), True)}
        if row.get("markdown_percent"):
            bounds |= {(row.get("markdown_day"), False), (row.get("markdown_day"), True)}
    boundaries = set()
    for text, is_end in bounds:
        with suppress(ValueError):
            bound = parse_offer_bound((text or "").strip(), is_end)
            boundaries.add(get_period_end(bound) if is_end else get_period_start(bound))
    return sorted(boundaries)


def format_multi_buy(multi_buy: MultiBuy, currency: Currency) -> str:
    """Return the stored form, such as `3 for 1.00`."""
    return f"{multi_buy.count} for {currency.to_decimal_string(multi_buy.price)}"


def build_catalogue(
    now: date, rows: Iterable[RawRow], currency: Currency
) -> tuple[Catalogue, dict[str, RowFault]]:
    """Return the catalogue at the local time `now`, and the faults of invalid rows by PLU.

    A row whose kind is NULL gets the kind that matches its name or PLU.
    An invalid row becomes an inactive product that keeps its kind. Otherwise recognition would
    automatically price it as another product of that kind.
    """
    rows = list(rows)
    products, faults, matcher = [], {}, KindMatcher(rows)
    for row in rows:
        matched_kind = matcher.match_row(row) if row.get("kind") is None else None
        try:
            products.append(PriceRow.parse(row, currency).to_product(now, matched_kind))
        except InvalidRowError as error:
            plu = row["plu"] or ""
            stored_kind = normalize_kind(row.get("kind") or "")
            products.append(
                Product(
                    *(plu, row.get("name") or plu, Unit.KG, 0, stored_kind or matched_kind),
                    active=False,
                    is_kind_matched=matched_kind is not None,
                    is_kind_cleared=not stored_kind and row.get("kind") is not None,
                )
            )
            faults[plu] = RowFault(error.faults)
    return Catalogue(products), faults


def normalize_kind(text: str) -> str:
    """Convert `text` to the form of a model's class name: `Sweet Potato` to `sweet-potato`."""
    return "-".join(text.lower().replace("_", " ").split())


def format_canonical_decimal(number: Decimal) -> str:
    """Format `number` without trailing zeros or an exponent, so that rows compare as text."""
    return f"{number.normalize():f}"


def float_to_decimal(number: float) -> Decimal:
    """Round to 15 significant digits, removing the binary error of a sum such as 1.79 + 0.10."""
    return Decimal(f"{number:.15g}")


def _validate_length(text: str, max_length: int) -> str:
    if len(text) > max_length:
        raise _FieldError(FieldFaultCode.TOO_LONG, length=len(text), max_length=max_length)
    return text


def _parse_plu(text: str, _: Currency) -> str:
    if not PLU_PATTERN.fullmatch(text):
        raise _FieldError(FieldFaultCode.INVALID_PLU, text=text)
    return text


def _parse_name(text: str, _: Currency) -> str:
    if re.search(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]", text):
        raise _FieldError(FieldFaultCode.UNPRINTABLE)
    return _validate_length(" ".join(unicodedata.normalize("NFC", text).split()), MAX_NAME_LENGTH)


def _parse_kind(text: str, currency: Currency) -> str:
    return _validate_length(normalize_kind(_parse_name(text, currency)), MAX_KIND_LENGTH)


def _parse_unit(text: str, _: Currency) -> Unit:
    try:
        return Unit(text.lower())
    except ValueError:
        raise _FieldError(FieldFaultCode.INVALID_UNIT, text=text, units=", ".join(Unit)) from None


def _parse_number(text: str, upper_bound: int) -> Decimal:
    try:
        if (number := Decimal(text)) >= upper_bound:
            raise _FieldError(FieldFaultCode.TOO_LARGE, text=text)
    except InvalidOperation:
        raise _FieldError(FieldFaultCode.INVALID_NUMBER, text=text) from None
    return number


def _parse_price(text: str, currency: Currency) -> int:
    if (price := _parse_number(text, MAX_PRICE)) <= 0:
        raise _FieldError(FieldFaultCode.PRICE_NOT_POSITIVE, text=text)
    try:
        return currency.to_minor_units(price)
    except ValueError:
        raise _FieldError(
            FieldFaultCode.PRICE_PRECISION,
            currency=currency.code,
            digits=currency.digits,
            price=price,
        ) from None


def _parse_tare(text: str, _: Currency) -> Decimal:
    if (tare_g := _parse_number(text, MAX_TARE_G)) < 0:
        raise _FieldError(FieldFaultCode.TARE_NEGATIVE, text=text)
    if tare_g != round(tare_g, 3):
        raise _FieldError(FieldFaultCode.TARE_PRECISION, text=text)
    return Decimal(format_canonical_decimal(tare_g))


def _parse_boolean(text: str, _: Currency) -> bool:
    if text not in ("0", "1"):
        raise _FieldError(FieldFaultCode.INVALID_BOOLEAN, text=text)
    return text == "1"


def _parse_bound(is_end: bool, text: str, _: Currency) -> date:
    try:
        return parse_offer_bound(text, is_end)
    except ValueError:
        raise _FieldError(FieldFaultCode.INVALID_DATE, text=text) from None


def _parse_day(text: str, currency: Currency) -> date:
    return get_period_start(_parse_bound(False, text, currency)).date()


def _parse_text(max_length: int, text: str, currency: Currency) -> str:
    return _validate_length(_parse_name(text, currency), max_length)


def _parse_bounded(minimum: int, maximum: int, places: int, text: str, _: Currency) -> Decimal:
    if not minimum <= (number := _parse_number(text, MAX_PRICE)) <= maximum:
        raise _FieldError(FieldFaultCode.OUT_OF_RANGE, text=text, minimum=minimum, maximum=maximum)
    if not places and number % 1:
        raise _FieldError(FieldFaultCode.NOT_WHOLE_NUMBER, text=text)
    return Decimal(format_canonical_decimal(abs(round(number, places))))


def _parse_integer(maximum: int, text: str, currency: Currency) -> int:
    return int(_parse_bounded(1, maximum, 0, text, currency))


def _parse_multi_buy(text: str, currency: Currency) -> MultiBuy:
    if not (match := _MULTI_BUY_PATTERN.fullmatch(text)):
        raise _FieldError(FieldFaultCode.INVALID_MULTI_BUY, text=text)
    return MultiBuy(int(match[1]), _parse_price(match[2], currency))


_PARSERS: dict[str, Callable[[str, Currency], object]] = {
    "plu": _parse_plu,
    "name": _parse_name,
    **dict.fromkeys(NAME_COLUMNS.values(), _parse_name),
    "kind": _parse_kind,
    "unit": _parse_unit,
    "unit_price": _parse_price,
    "tare_g": _parse_tare,
    "active": _parse_boolean,
    "offer_price": _parse_price,
    "offer_from": partial(_parse_bound, False),
    "offer_until": partial(_parse_bound, True),
    "multi_buy": _parse_multi_buy,
    "markdown_percent": partial(_parse_integer, 99),
    "markdown_day": _parse_day,
    "category": partial(_parse_text, 40),
    "origin": partial(_parse_text, 60),
    "quality_class": partial(_parse_text, 20),
    "vat_rate": partial(_parse_bounded, 0, 99, 3),
    "shelf_life_days": partial(_parse_integer, 9999),
    "cost_price": partial(_parse_bounded, 0, MAX_PRICE - 1, 4),
}
_REQUIRED_COLUMNS = ("plu", "name", "unit", "unit_price")
_DEFAULTS = {
    **{column: None for column in COLUMNS if column not in _REQUIRED_COLUMNS},
    "tare_g": Decimal(0),
    "active": True,
}
