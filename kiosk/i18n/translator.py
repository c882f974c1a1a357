"""Translates messages, and formats money, weights and dates for the screen and labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Protocol

from babel.dates import format_date
from babel.numbers import get_currency_symbol

from kiosk.domain.catalogue import Catalogue, Product, Unit
from kiosk.domain.language import Language
from kiosk.domain.lexicon import get_kind_name
from kiosk.domain.money import Currency
from kiosk.domain.multi_buy import MultiBuy
from kiosk.domain.pricing import PricingConfig, RejectReason, compute_tare
from kiosk.domain.review_flag import FlagCode, ReviewFlag
from kiosk.domain.row_faults import RowFault
from kiosk.domain.sale import Line
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.i18n import customer, staff
from kiosk.i18n.catalogues import translate_message
from kiosk.i18n.fault_text import translate_fault
from kiosk.i18n.formatting import format_fixed_point, format_money
from kiosk.i18n.locale_selection import select_locale
from kiosk.i18n.message import Message, Prompt

_LANGUAGE_NAMES = {
    Language.ENGLISH: "English",
    Language.CHINESE: "中文",
    Language.GERMAN: "Deutsch",
    Language.SPANISH: "Español",
    Language.FRENCH: "Français",
    Language.PORTUGUESE: "Português",
}


class HasNames(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def names(self) -> Mapping[str, str]: ...


def get_language_name(language: Language) -> str:
    """Return the name of `language` in that language."""
    return _LANGUAGE_NAMES[language]


@dataclass(frozen=True, slots=True)
class Translator:
    """Text and dates follow `language`; numbers and money follow `locale`."""

    language: Language
    locale: str
    currency: Currency
    limits: WeighingLimits
    symbol_locale: str | None = None
    """Overrides `locale` for the currency symbol, so that it stays the one on the shelf labels."""

    def translate(self, message: Message, /, **values: Any) -> str:
        """Translate `message` and substitute `values`. A plural message requires `count`."""
        return translate_message(self.language, message, values)

    def translate_text(self, text: str) -> str:
        """Translate the description of a fault or an error, with its nested causes."""
        return translate_fault(self.language, text)

    def format_sentence(self, text: str) -> str:
        """Translate the lower-case clause `text`, such as an error's, and make it a sentence."""
        clause = self.translate_text(text)
        return self.translate(Message("{clause}."), clause=clause[:1].upper() + clause[1:])

    def translate_prompt(self, prompt: Prompt, **values: Any) -> tuple[str, str]:
        return self.translate(prompt.title, **values), self.translate(prompt.hint, **values)

    def get_name(self, item: HasNames) -> str:
        """Return the name of a product or container in `language`, or else its default name."""
        return item.names.get(self.language) or item.name

    def get_line_name(self, line: Line, catalogue: Catalogue) -> str:
        """Return the translated name from `catalogue`, or `line.name` if it has since changed."""
        product = catalogue.by_plu.get(line.plu)
        return self.get_name(product) if product and product.name == line.name else line.name

    def format_money(self, minor_units: int) -> str:
        return format_money(minor_units, self.currency, self.locale, self.symbol_locale)

    def format_amount(self, minor_units: int) -> str:
        """Format money without the currency symbol."""
        major_units = self.currency.to_major_units(minor_units)
        return format_fixed_point(major_units, self.currency.digits, self.locale)

    @property
    def currency_symbol(self) -> str:
        return get_currency_symbol(self.currency.code, self.symbol_locale or self.locale)

    @property
    def is_symbol_prefix(self) -> bool:
        return not self.format_money(1)[0].isdigit()

    def format_unit_price(self, minor_units: int, unit: Unit) -> str:
        return self.translate(customer.PRICE_PER[unit], price=self.format_money(minor_units))

    def format_weight_value(self, grams: Decimal) -> str:
        """Format `grams` in the scale's units, without the unit symbol."""
        weight = self.limits.convert_to_units(grams)
        return format_fixed_point(weight, -int(weight.as_tuple().exponent), self.locale)

    def format_weight(self, grams: Decimal) -> str:
        return f"{self.format_weight_value(grams)} {self.limits.units}"

    def format_piece_count(self, count: int, unit: Unit = Unit.EACH) -> str:
        return self.translate(customer.UNIT_COUNT[unit], count=count)

    def format_multi_buy(self, multi_buy: MultiBuy) -> str:
        price = self.format_money(multi_buy.price)
        return self.translate(customer.MULTI_BUY, count=multi_buy.count, price=price)

    def format_quantity(self, line: Line) -> str:
        if line.unit.is_by_piece:
            return self.format_piece_count(line.count, line.unit)
        return self.format_weight(line.net_g)

    def format_calculation(self, line: Line) -> str:
        """Format the quantity and the unit price, as in `0.250 kg × $4.10/kg`.

        A multi-buy's saving is subtracted, so that the calculation equals the line's total.
        """
        unit_price = self.format_unit_price(line.unit_price, line.unit)
        calculation = f"{self.format_quantity(line)} × {unit_price}"
        if line.unit.is_by_piece and (saving := line.unit_price * line.count - line.total) > 0:
            return f"{calculation} − {self.format_money(saving)}"
        return calculation

    def format_rejection(
        self,
        reason: RejectReason,
        product: Product | None,
        pricing: PricingConfig,
        container_g: Decimal = Decimal(0),
    ) -> tuple[str, str]:
        """Return the title and the hint for `reason`."""
        tare_g = compute_tare(product, container_g, pricing) if product else Decimal(0)
        return self.translate_prompt(
            customer.REJECTIONS[reason],
            min=self.format_weight(pricing.limits.min_g),
            max=self.format_weight(pricing.limits.max_g),
            tare=self.format_weight(tare_g),
        )

    def format_flag(self, flag: ReviewFlag) -> str:
        if flag.code is FlagCode.OTHER:
            return flag.text
        message = staff.FLAGS[flag.code]
        detected = get_kind_name(flag.detected, self.language)
        return self.translate(message, selected=flag.selected, detected=detected)

    def format_row_fault(self, row_fault: RowFault) -> str:
        return "; ".join(
            f"{column}: {self.translate_text(str(fault))}"
            for column, fault in row_fault.faults.items()
        )

    def format_date(self, day: date) -> str:
        return format_date(day, "medium", select_locale(self.language, self.locale))

    def format_datetime(self, timestamp: datetime) -> str:
        """Format with the weekday and month names, which make an incorrect date noticeable."""
        day = format_date(timestamp, "full", select_locale(self.language, self.locale))
        return f"{day}, {timestamp:%H:%M}"
