"""Translates fault descriptions, including those that arrive as plain English text.

Heartbeats and protocol errors carry English sentences, and the operating system words its own
errors. Such text is matched against the catalogue's message ids to recover its placeholder values.
"""

import re
from functools import cache
from typing import NamedTuple

from kiosk.domain.language import Language
from kiosk.i18n.catalogues import SOURCE_LANGUAGE, get_template, list_message_ids, translate_values
from kiosk.util.message import FormattedMessage, Message

MAX_TEXT_LENGTH = 600
"""Longer text is not matched, which bounds the backtracking of a pattern."""
MIN_LITERAL_LENGTH = 9
"""A message id with less fixed text could match a product's name."""

SYSTEM_ERRORS = (
    Message("No space left on device"),
    Message("Read-only file system"),
    Message("Input/output error"),
    Message("Permission denied"),
    Message("No such file or directory"),
    Message("Device or resource busy"),
    Message("Connection refused"),
    Message("Connection reset by peer"),
    Message("No route to host"),
    Message("Network is unreachable"),
    Message("Name or service not known"),
    Message("timed out"),
    Message("database or disk is full"),
    Message("disk I/O error"),
    Message("database is locked"),
    Message("attempt to write a readonly database"),
)
"""The common wordings of the C library and SQLite."""

_PLACEHOLDER = re.compile(r"\{(\w+)[^{}]*\}")


class _MessagePattern(NamedTuple):
    message: Message
    literals: list[str]
    placeholder_names: list[str]


def translate_fault(language: Language, text: str) -> str:
    """Translate `text` and the causes nested in it. Text that matches no message is unchanged."""
    if language is SOURCE_LANGUAGE:
        return text
    if isinstance(text, FormattedMessage):
        values = {
            name: translate_fault(language, str(value))
            if isinstance(value, str | Exception)
            else value
            for name, value in text.values.items()
        }
        template = get_template(language, text.message, text.values.get("count"))
        return template.format_map(translate_values(language, values))
    if len(text) > MAX_TEXT_LENGTH:
        return text
    return _match_fault(language, text) or text


def _match_fault(language: Language, text: str) -> str | None:
    """Return the translation of `text`, which may be several faults joined by semicolons."""
    for message, literals, names in _list_patterns(language):
        if not all(literal in text for literal in literals):
            continue
        pattern = "(.+?)".join(map(re.escape, literals)) + "(?:; (.+))?"
        if match := re.fullmatch(pattern, text):
            *values, remainder = match.groups()
            translation = _substitute_values(
                language, message, dict(zip(names, values, strict=True))
            )
            return (
                f"{translation}; {translate_fault(language, remainder)}"
                if remainder
                else translation
            )
    return None


def _substitute_values(language: Language, message: Message, values: dict[str, str]) -> str:
    """Insert `values`, which are formatted already, ignoring the template's format specifiers."""
    return _PLACEHOLDER.sub(
        lambda match: translate_fault(language, values[match[1]]), get_template(language, message)
    )


@cache
def _list_patterns(language: Language) -> list[_MessagePattern]:
    """Return the messages that are lower-case clauses or system errors, most specific first."""
    patterns = []
    for msgid in list_message_ids(language):
        parts = _PLACEHOLDER.split(msgid)
        literals, message = parts[::2], Message(msgid)
        is_fault = not msgid[:2].istitle() or message in SYSTEM_ERRORS
        if is_fault and len("".join(literals)) >= MIN_LITERAL_LENGTH:
            patterns.append(_MessagePattern(message, literals, parts[1::2]))
    return sorted(patterns, key=lambda pattern: -len("".join(pattern.literals)))
