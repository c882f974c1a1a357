"""The supported display languages."""

from collections.abc import Collection, Sequence
from enum import StrEnum


class Language(StrEnum):
    """ISO 639-1 codes. Each but English has a catalogue, `kiosk/i18n/locales/<code>.po`."""

    ENGLISH = "en"
    CHINESE = "zh"
    GERMAN = "de"
    SPANISH = "es"
    FRENCH = "fr"
    PORTUGUESE = "pt"


def list_offered_languages(
    default: Language, configured: Sequence[Language] | None, name_languages: Collection[str]
) -> list[Language]:
    """Return `default`, then the `configured` languages or, if None, the `name_languages`.

    A Chinese shop that configures none also offers English, the usual language of `name` there.
    """
    if configured is None:
        codes = {*name_languages, Language.ENGLISH if default is Language.CHINESE else default}
        configured = [language for language in Language if language in codes]
    return list(dict.fromkeys([default, *configured]))
