"""The currency symbols that a price cell may contain, and the currencies that they denote."""

import re
import unicodedata
from contextlib import suppress
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_symbol

SYMBOL_REGEX = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₱元]|RMB|kr\.?|zł|Fr\.)"

# Symbols in common use that the CLDR data lacks.
_CURRENCIES_BY_SYMBOL = {
    "元": ("CNY", "TWD", "HKD", "MOP"),
    "RMB": ("CNY",),
    "Fr": ("CHF",),
    "£": ("EGP",),
}


@cache
def is_currency_symbol(symbol: str, currency_code: str, locale: str) -> bool:
    """Return whether `symbol` denotes `currency_code` in `locale`, English or its own country."""
    locales: list[Locale | str] = [locale, "en"]
    with suppress(UnknownLocaleError, ValueError):
        # The first two letters of an ISO 4217 code are its territory.
        locales.append(Locale.parse(f"und_{currency_code[:2]}"))
    known_symbols = {
        unicodedata.normalize("NFKC", get_currency_symbol(currency_code, candidate)).rstrip(".")
        for candidate in locales
    }
    known_symbols |= {re.sub(r"^[A-Z]+", "", known_symbol) for known_symbol in known_symbols}
    if "$" in known_symbols:
        known_symbols |= {f"{currency_code[:2]}$", f"{currency_code[0]}$"}
    symbol = symbol.rstrip(".")
    return symbol in known_symbols or currency_code in _CURRENCIES_BY_SYMBOL.get(symbol, ())
