"""Parsers and choice lists for the locale, the currency and the time zone."""

from functools import cache
from zoneinfo import available_timezones

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name, get_territory_currencies

from kiosk.util.errors import KioskError


def parse_locale(input_text: str) -> str:
    locale_name = input_text.partition(".")[0].replace("-", "_")
    # A bare country code would parse as a language: `uk` is Ukrainian and `ca` is Catalan.
    if "_" not in locale_name:
        raise KioskError(f"locale {input_text!r} needs a language and a country, as in en_GB")
    return locale_name


def parse_time_zone(input_text: str) -> str:
    """Return UTC or the one geographic IANA zone whose name ends with `input_text`.

    Fixed-offset zones such as `EST` and `GMT` are rejected: they ignore daylight saving time.
    """
    suffix = "/" + "_".join(input_text.lower().split())
    matches = [name for name in _list_zone_names() if f"/{name.lower()}".endswith(suffix)]
    if len(matches) != 1:
        examples = " or ".join(matches or ["Europe/London", "America/New_York"])
        raise KioskError(
            f"{input_text!r} matches {len(matches)} time zones; enter a city, such as {examples}"
        )
    return matches[0]


@cache
def list_locales(language_code: str) -> dict[str, str]:
    """Map one locale per country to the country's name in `language_code`, sorted by that name.

    The locale is in `language_code` where that is an official language, else in the main one.
    """
    from babel.languages import get_official_languages
    from babel.localedata import locale_identifiers

    known_locales, names_by_locale = set(locale_identifiers()), {}
    for territory, name in Locale.parse(language_code).territories.items():
        languages = sorted(
            get_official_languages(territory, de_facto=True),
            key=lambda code: code.partition("_")[0] != language_code,
        )
        script = get_global("likely_subtags").get(f"und_{territory}", "__").split("_")[1]
        candidates = (
            candidate
            for code in languages
            for candidate in (f"{code}_{territory}", f"{code}_{script}_{territory}")
        )
        if locale_name := next(filter(known_locales.__contains__, candidates), None):
            names_by_locale[locale_name] = name
    return dict(sorted(names_by_locale.items(), key=lambda item: item[1]))


@cache
def list_currencies(locale_name: str, language_code: str) -> dict[str, str]:
    """Map each current currency to its name, with those of the locale's country first."""
    territories = get_global("territory_currencies")
    all_codes = sorted({code for name in territories for code in get_territory_currencies(name)})
    local_codes = get_territory_currencies(Locale.parse(locale_name).territory or "")
    return {
        code: f"{code} · {get_currency_name(code, locale=language_code)}"
        for code in (*local_codes, *all_codes)
    }


@cache
def list_time_zones(locale_name: str) -> dict[str, str]:
    """Map each time zone to its display name, with those of the locale's country first."""
    territory, aliases = Locale.parse(locale_name).territory, get_global("zone_aliases")
    territories_by_zone = get_global("zone_territories")
    zone_names = sorted(
        _list_zone_names(),
        key=lambda name: (
            territories_by_zone.get(aliases.get(name, name)) != territory,
            name in aliases,
        ),
    )
    return {name: name.replace("_", " ") for name in zone_names}


@cache
def _list_zone_names() -> list[str]:
    names = (name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return sorted(["UTC", *names])
