"""Selects the CLDR locale that formats numbers, money and dates for a display language."""

from functools import cache

from babel import localedata
from babel.core import parse_locale

from kiosk.domain.language import Language


@cache
def select_locale(language: Language, shop_locale: str) -> str:
    """Return the locale of `language` in the territory of `shop_locale`, if CLDR has one.

    For example, French in `de_CH` is `fr_CH`, and French in `en_GB` is `fr`.
    """
    shop_language, territory, *_ = parse_locale(shop_locale)
    if shop_language == language:
        return shop_locale
    regional_locale = f"{language}_{territory}"
    return regional_locale if localedata.exists(regional_locale) else language.value
