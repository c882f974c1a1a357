"""Keeps the names of a shop's kiosks distinct, ignoring case."""

from collections.abc import Collection
from itertools import count

from sqlalchemy import Connection, select, update

from kiosk.storage.shop.tables import kiosks
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_NAME_LENGTH = 100


class KioskNameError(KioskError):
    pass


def list_kiosk_names(connection: Connection) -> dict[str, str]:
    """Return each kiosk's name by ID, with a number added to any duplicate that is stored."""
    rows = connection.execute(select(kiosks.c.id, kiosks.c.name).order_by(kiosks.c.id)).all()
    taken_names, seen_names = {row.name.casefold() for row in rows}, set()
    names = {}
    for kiosk_id, name in rows:
        names[kiosk_id] = _add_number(name, taken_names) if name.casefold() in seen_names else name
        seen_names.add(name.casefold())
        taken_names.add(names[kiosk_id].casefold())
    return names


def choose_distinct_name(connection: Connection, kiosk_id: str, name: str) -> str:
    """Return `name`, with a number added if another kiosk has it."""
    query = select(kiosks.c.name).where(kiosks.c.id != kiosk_id)
    taken_names = {stored_name.casefold() for stored_name in connection.scalars(query)}
    return _add_number(name, taken_names) if name.casefold() in taken_names else name


def rename_kiosk(connection: Connection, kiosk_id: str, text: str) -> None:
    """Raise `KioskNameError` if `text` is empty, too long, unprintable or another kiosk's name."""
    name = " ".join(text.split())
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        message = Message("a name needs 1 to {max_length} printable characters")
        raise KioskNameError(message.format(max_length=MAX_NAME_LENGTH))
    other_names = list_kiosk_names(connection) | {kiosk_id: ""}
    if name.casefold() in map(str.casefold, other_names.values()):
        message = Message("another kiosk is called {name}; choose a different name")
        raise KioskNameError(message.format(name=name))
    if kiosk_id.isascii():  # MySQL refuses to compare other text with the ASCII column.
        connection.execute(update(kiosks).where(kiosks.c.id == kiosk_id).values(name=name))


def _add_number(name: str, taken_names: Collection[str]) -> str:
    candidates = (f"{name[: MAX_NAME_LENGTH - 6]} {number}" for number in count(2))
    return next(candidate for candidate in candidates if candidate.casefold() not in taken_names)
