"""Parsers that convert free-form cells to the canonical text of the database's columns.

An ambiguous number or date is resolved from the file's other cells; if they do not determine the
format, the parser raises ValueError.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal

from babel.numbers import get_decimal_symbol

from kiosk.domain.catalogue import Unit
from kiosk.domain.money import Currency
from kiosk.domain.price_row import float_to_decimal, format_canonical_decimal
from kiosk.storage.spreadsheets.currency_symbols import SYMBOL_REGEX, is_currency_symbol
from kiosk.storage.spreadsheets.io import UNCOMPUTED_FORMULA, Cell
from kiosk.storage.spreadsheets.vocabulary import find_unit, is_value
from kiosk.util.message import Message

_NULL_VALUES = {"", "-", "–", "—", "n/a", "na", "none", "null"} | {
    # What databases export for a missing date.
    day + time
    for day in ("0000-00-00", "1900-01-01")
    for time in ("", " 00:00:00")
}

_FORMULA_ERROR_PATTERN = re.compile(r"#[^\W\d][\w/]*[!?]|#N/?[AVD]|#{3,}|Err:\d{3}")
_UNIT_SUFFIX_PATTERN = re.compile(
    r"(?:/|每|(?<![a-z])(?:per|pro|je|por|par|au|la|le)\b|(?<![a-z])ea).{0,20}$", re.IGNORECASE
)
_NUMBER_PATTERN = re.compile(r"[-+]?[\d.,]*\d[.,]?")
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_FLOAT_REPR_PATTERN = re.compile(r"\d+(\.\d+)?[eE][-+]?\d\d?|\d{1,9}\.\d{12,20}")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_YEAR_LAST_PATTERN = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})\b")
_YEAR_FIRST_PATTERN = re.compile(r"(\d{4})[/.年-](\d{1,2})[/.月-](\d{1,2})(?!\d)")
_TIME_PATTERN = re.compile(
    r"[T ](\d\d?)(?=:| ?[ap]m)(?::(\d\d))?(:\d\d)?(?:\.\d+)? ?([ap]m)?", re.IGNORECASE
)
_MULTI_BUY_PATTERN = re.compile(
    r"(?:any |buy )?(\d+) ?(?:for|für|por|pour|[/@=]|个|件) ?(.+)", re.IGNORECASE
)
_MAX_VAT_FRACTION = Decimal("0.3")
_FALLBACK_DATE_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y%m%d")


def format_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return format_canonical_decimal(cell) if isinstance(cell, Decimal) else cell.isoformat()


def is_null(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in _NULL_VALUES


def parse_plu(cell: Cell) -> str:
    """Strip the quoting, zero decimals and digit grouping that spreadsheets add to a code."""
    text = unicodedata.normalize("NFKC", format_cell(cell)).lstrip("'")
    if match := re.fullmatch(r'="(\w+)"|(\d+)[.,]0{1,2}', text):
        return match[1] or match[2]
    return re.sub(r"\D", "", text) if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text) else text


def verify_computed(cell: Cell) -> None:
    """Raise ValueError if `cell` is a formula that has no result, or has failed."""
    if cell == UNCOMPUTED_FORMULA:
        message = Message(
            "its formula has no stored result; open the file in a spreadsheet program, "
            "recalculate it and save it"
        )
        raise ValueError(message.format())
    if isinstance(cell, str) and _FORMULA_ERROR_PATTERN.fullmatch(cell):
        raise ValueError(Message("its formula gives {text}; correct it").format(text=cell))


def parse_category_path(cell: Cell) -> str:
    """Return `Apples` from `Fruit > Apples, Organic` or `All / Fruit / Apples`."""
    return re.split(r" [>/] ", format_cell(cell).partition(", ")[0])[-1]


def parse_unit(cell: Cell) -> str:
    """Return the canonical unit, or the unmodified text so that row validation reports it."""
    return find_unit(format_cell(cell)) or format_cell(cell)


def split_price_unit(cell: Cell) -> tuple[Cell, Unit | None]:
    """Split a price such as `$0.79/lb` or `0.89 each` into its amount and its unit, if any."""
    match = _UNIT_SUFFIX_PATTERN.search(cell) if isinstance(cell, str) else None
    if match and match.start() and (unit := find_unit(match[0])):
        return match.string[: match.start()].strip(), unit
    return cell, None


def parse_boolean(cell: Cell) -> str:
    """Return `1` or `0`, or raise ValueError."""
    text = re.sub(r"(?<=\d)[.,]0+$", "", format_cell(cell))
    if not (is_value(text, "true") or is_value(text, "false")):
        raise ValueError(Message("{text!r} is neither yes nor no").format(text=text))
    return str(int(is_value(text, "true")))


class NumberParser:
    """Parses prices and weights, inferring the decimal separator from `cells`."""

    def __init__(self, cells: Iterable[Cell], currency: Currency, locale: str) -> None:
        self._currency, self._locale = currency, locale
        self._locale_separator = get_decimal_symbol(locale)
        symbol = rf"(?:{SYMBOL_REGEX}|(?i:{currency.code}))"
        self._symbol_pattern = re.compile(rf"^{symbol}|(?<=^-){symbol}|{symbol}$|['\u2019]")
        amounts = {_strip_gram_suffix(split_price_unit(cell)[0]) for cell in set(cells)}
        texts = {self._strip_symbols(amount) for amount in amounts if isinstance(amount, str)}
        separators = {
            _detect_decimal_separator(text) for text in texts if _NUMBER_PATTERN.fullmatch(text)
        } - {None}
        self._file_separator = separators.pop() if len(separators) == 1 else None

    def parse_price(self, cell: Cell) -> str:
        """Raises ValueError unless `cell` is an amount, with no other currency's symbol."""
        code = self._currency.code
        match = re.search(SYMBOL_REGEX, unicodedata.normalize("NFKC", format_cell(cell)))
        if match and not is_currency_symbol(match[0], code, self._locale):
            message = Message("{text!r} is not in {currency}; convert it, or correct shop.currency")
            raise ValueError(message.format(text=cell, currency=code))
        # `1.234` is 1234 in a currency with no decimals, and follows the locale in one with three.
        currency_separator = {0: "", 3: self._locale_separator}.get(self._currency.digits)
        return self._parse_number(cell, self._file_separator or currency_separator)

    def parse_multi_buy(self, cell: Cell) -> str:
        """Convert `3 for £1` or `3 for 90p` to the stored form, or raise ValueError."""
        if not (match := _MULTI_BUY_PATTERN.fullmatch(format_cell(cell))):
            message = Message("{text!r} is not a multi-buy such as 3 for 1.00")
            raise ValueError(message.format(text=format_cell(cell)))
        if self._currency.code == "GBP" and (pence := re.fullmatch(r"(\d+) ?p", match[2])):
            return f"{match[1]} for {self._currency.to_decimal_string(int(pence[1]))}"
        return f"{match[1]} for {self.parse_price(match[2])}"

    def parse_cost(self, cell: Cell) -> str:
        """Like `parse_price`, but three decimal places are usual in a cost."""
        is_plain_decimal = isinstance(cell, str) and re.fullmatch(r"\d+\.\d{3}", cell)
        if is_plain_decimal and self._currency.digits and self._file_separator != ",":
            return str(cell)
        return self.parse_price(cell)

    def parse_grams(self, cell: Cell) -> str:
        return self._parse_number(_strip_gram_suffix(cell), self._file_separator)

    def _strip_symbols(self, text: str) -> str:
        # A space between digits is removed only before a group of three, so `1 79` stays invalid.
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        return self._symbol_pattern.sub("", re.sub(r"(?<!\d) | (?!\d)| (?=\d{3}\b)", "", text))

    def _parse_number(self, cell: Cell, default_separator: str | None) -> str:
        """`default_separator` resolves a number such as `1.234`; None makes it a ValueError."""
        if isinstance(cell, Decimal):
            return format_canonical_decimal(cell)
        if isinstance(cell, date):
            message = Message("the spreadsheet has made it a date, {date}; type the number again")
            raise ValueError(message.format(date=cell))
        text = self._strip_symbols(cell)
        if _FLOAT_REPR_PATTERN.fullmatch(text):
            return format_canonical_decimal(float_to_decimal(float(text)))
        separator = _detect_decimal_separator(text) or ""
        if _AMBIGUOUS_NUMBER_PATTERN.fullmatch(text):
            if default_separator is None:
                integer_text = re.sub("[.,]", "", text)
                decimal_text = format_canonical_decimal(Decimal(text.replace(",", ".")))
                message = Message(
                    "{text!r} could be {integer} or {decimal}; "
                    "write it with no thousands separator and at most two decimals"
                )
                raise ValueError(
                    message.format(text=cell, integer=integer_text, decimal=decimal_text)
                )
            separator = default_separator
        integer_part, fractional_part = text, ""
        if separator and separator in text:
            integer_part, _, fractional_part = text.rpartition(separator)
        if (
            not re.fullmatch(r"[-+]?(\d*|\d{1,3}(,\d{2,3})*,\d{3}|\d{1,3}(\.\d{3})+)", integer_part)
            or not _NUMBER_PATTERN.fullmatch(text)
            or (separator and separator in integer_part)
        ):
            raise ValueError(Message("{text!r} is not a number").format(text=cell))
        integer_digits = re.sub("[.,]", "", integer_part)
        return format_canonical_decimal(Decimal(f"{integer_digits}.{fractional_part}"))


def parse_percent(cell: Cell) -> str:
    """Return a percentage. A workbook stores `20%` as 0.2, so a small bare number is a fraction."""
    text = unicodedata.normalize("NFKC", format_cell(cell))
    if not (match := re.fullmatch(r"(\d+(?:[.,]\d+)?) ?(%?)", text)):
        raise ValueError(Message("{text!r} is not a percentage such as 20%").format(text=text))
    number = Decimal(match[1].replace(",", "."))
    is_fraction = not match[2] and number <= _MAX_VAT_FRACTION
    return format_canonical_decimal(number * 100 if is_fraction else number)


def parse_day_count(cell: Cell) -> str:
    """Strip the word from `5 days`; row validation reports anything else."""
    return re.sub(r"(?i)(?<=\d) ?(days?|d|tage?|d[ií]as?|jours?|天)$", "", format_cell(cell))


def _strip_gram_suffix(cell: Cell) -> Cell:
    return re.sub(r"(?<=\d)\s*g$", "", cell) if isinstance(cell, str) else cell


def _detect_decimal_separator(text: str) -> str | None:
    """Return the decimal separator in `text`, or None if it is absent or ambiguous."""
    separators = re.findall("[.,]", text)
    if not separators or separators.count(separators[-1]) > 1:
        return None
    return None if _AMBIGUOUS_NUMBER_PATTERN.fullmatch(text) else str(separators[-1])


class DateParser:
    """Parses dates, inferring the order of day and month from `cells`."""

    def __init__(self, cells: Iterable[Cell], is_midnight_a_date: bool) -> None:
        """`is_midnight_a_date` is for files, in which a date is often written with 00:00."""
        self._is_midnight_a_date = is_midnight_a_date
        matches = [_YEAR_LAST_PATTERN.match(cell) for cell in cells if isinstance(cell, str)]
        orders = {_is_day_first(match) for match in matches if match} - {None}
        self._is_file_day_first = orders.pop() if len(orders) == 1 else None

    def parse_date(self, cell: Cell) -> str:
        """Return YYYY-MM-DD with any time of day, or text that row validation reports."""
        text = format_cell(cell)
        if not (match := _TIME_PATTERN.search(text)):
            return self._parse_day(text)
        day, hour = self._parse_day(text[: match.start()].rstrip(" ,")), int(match[1])
        if match[4] and 1 <= hour <= 12:
            hour = hour % 12 + 12 * (match[4].lower() == "pm")
        time_text = f"{hour:02}:{match[2] or '00'}{match[3] or ''}"
        if time_text == "00:00:00" or (time_text == "00:00" and self._is_midnight_a_date):
            return day
        if text[match.end() :]:
            message = Message("{text!r} has text after its time; give the shop's time, as in 17:00")
            raise ValueError(message.format(text=text))
        return f"{day} {time_text}"

    def _parse_day(self, text: str) -> str:
        if re.fullmatch(r"[4-6]\d{4}", text):
            return (_SPREADSHEET_EPOCH + timedelta(int(text))).isoformat()
        if re.search(r"\d{4}.*[ T]\d\d?(?:[.h]\d\d|h)$", text):
            message = Message("{text!r} has an unclear time of day; write it as in 17:00")
            raise ValueError(message.format(text=text))
        if match := _YEAR_FIRST_PATTERN.match(text):
            return f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}"
        if match := _YEAR_LAST_PATTERN.match(text):
            if (is_day_first := _is_day_first(match)) is None:
                is_day_first = self._is_file_day_first
            if is_day_first is None and int(match[1]) != int(match[2]):
                message = Message("{text!r} could have the day or the month first; use 2027-03-31")
                raise ValueError(message.format(text=text))
            day, month = (match[1], match[2]) if is_day_first else (match[2], match[1])
            year = f"20{match[3]}" if len(match[3]) == 2 else match[3]
            return f"{year}-{month:0>2}-{day:0>2}"
        normalized_text = " ".join(re.sub(r"[-,./]|(?<=\d)(st|nd|rd|th)\b", " ", text).split())
        for date_format in _FALLBACK_DATE_FORMATS:
            with suppress(ValueError):
                return datetime.strptime(normalized_text, date_format).date().isoformat()
        return text


def _is_day_first(match: re.Match[str]) -> bool | None:
    """Return None if the date in `match` does not determine the order."""
    if int(match[2]) > 12:
        return False
    # Month-first locales do not use dots as date separators.
    return True if int(match[1]) > 12 or "." in match[0] else None
