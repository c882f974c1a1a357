"""Loads the gettext catalogues in `locales/`, compiling them in memory."""

import io
from collections.abc import Mapping
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kiosk.domain.language import Language
from kiosk.util.message import FormattedMessage, Message

if TYPE_CHECKING:
    from babel.messages import Catalog

SOURCE_LANGUAGE = Language.ENGLISH
"""The language of the message ids, which needs no catalogue."""
LOCALES_DIRECTORY = Path(__file__).with_name("locales")


@cache
def load_catalogue(language: Language) -> "Catalog":
    return read_catalogue(LOCALES_DIRECTORY / f"{language}.po")


@cache
def load_translations(language: Language) -> NullTranslations:
    if language is SOURCE_LANGUAGE:
        return NullTranslations()
    return compile_catalogue(load_catalogue(language))


def list_message_ids(language: Language) -> list[str]:
    """Return the ids in the catalogue of `language` that have neither a context nor a plural."""
    entries = (entry for entry in load_catalogue(language) if entry.id and not entry.context)
    return [entry.id for entry in entries if isinstance(entry.id, str)]


def get_template(language: Language, message: Message, count: int | None = None) -> str:
    """Return the `str.format` template of `message`. A plural message requires `count`."""
    translations = load_translations(language)
    msgid, plural, context = message.msgid, message.msgid_plural, message.context
    if plural is None:
        return translations.pgettext(context, msgid) if context else translations.gettext(msgid)
    if count is None:
        raise KeyError(f"the plural message {msgid!r} requires a `count` value")
    if context:
        return translations.npgettext(context, msgid, plural, count)
    return translations.ngettext(msgid, plural, count)


def translate_message(language: Language, message: Message, values: Mapping[str, Any]) -> str:
    template = get_template(language, message, values.get("count"))
    return template.format_map(translate_values(language, values))


def translate_text(language: Language, text: str) -> str:
    """Translate `text` if it is a `FormattedMessage`, and return any other string unchanged."""
    if isinstance(text, FormattedMessage):
        return translate_message(language, text.message, text.values)
    return text


def translate_values(language: Language, values: Mapping[str, Any]) -> dict[str, Any]:
    """Translate the placeholder values that are themselves messages, or errors that hold one."""

    def translate_value(value: object) -> object:
        match value:
            case Message():
                return translate_message(language, value, {})
            case FormattedMessage() | Exception():
                return translate_text(language, str(value))
        return value

    return {name: translate_value(value) for name, value in values.items()}


def read_catalogue(path: Path) -> "Catalog":
    # Imported here because English needs no catalogue, and the import adds to start-up time.
    from babel.messages.pofile import read_po

    with path.open("rb") as po_file:
        return read_po(po_file, abort_invalid=True)


def compile_catalogue(catalogue: "Catalog") -> GNUTranslations:
    """Compile `catalogue` in memory. Fuzzy and empty entries fall back to their message ids."""
    from babel.messages.mofile import write_mo

    mo_file = io.BytesIO()
    write_mo(mo_file, catalogue)
    mo_file.seek(0)
    return GNUTranslations(mo_file)
