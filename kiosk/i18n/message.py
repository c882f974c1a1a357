"""The types of the constants in message modules."""

from typing import NamedTuple

from kiosk.util.message import Message

__all__ = ["Message", "Prompt"]


class Prompt(NamedTuple):
    title: Message
    hint: Message
