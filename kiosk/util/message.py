"""Translatable text, for any layer. `kiosk.i18n` translates it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Message:
    """A gettext message. Both forms are English `str.format` templates.

    The arguments must be string literals, so that `kiosk.i18n.extraction` can read them.
    """

    msgid: str
    msgid_plural: str | None = None
    """If set, the `count` placeholder selects the plural form."""
    _: KW_ONLY
    context: str | None = None
    """The msgctxt, which separates two meanings of one English text."""

    def format(self, /, **values: Any) -> "FormattedMessage":
        return FormattedMessage(self, values)


class FormattedMessage(str):
    """English text that retains its `message` and `values`, so that it can be translated later.

    It survives `str(error)` as the only argument of an exception. Any string operation returns
    a plain `str`, so nest it as a value of another message instead of concatenating it.
    """

    message: Message
    values: Mapping[str, Any]

    def __new__(cls, message: Message, values: Mapping[str, Any]) -> Self:
        is_plural = message.msgid_plural is not None and values["count"] != 1
        template = message.msgid_plural if is_plural else message.msgid
        instance = super().__new__(cls, str(template).format_map(values))
        instance.message, instance.values = message, values
        return instance

    def __str__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[Message, Mapping[str, Any]]]:
        return type(self), (self.message, self.values)
