"""Extracts the messages from the source, and merges them into every catalogue.

Run `python -m kiosk.i18n.extraction`. It prints each catalogue's count of untranslated messages.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po

from kiosk.i18n.catalogues import LOCALES_DIRECTORY, read_catalogue
from kiosk.util.message import Message

PACKAGE_DIRECTORY = Path(__file__).parents[1]
PO_LINE_WIDTH = 100


def _extract_python_messages(path: Path) -> Iterator[Message]:
    """Yield each `Message(...)` whose msgid is a string literal, in source order.

    A module that has another class called `Message` imports this one as `TextMessage`.
    """
    source = path.read_text()
    if "Message(" not in source:
        return
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        match call:
            case ast.Call(ast.Name("Message" | "TextMessage"), [ast.Constant(str()), *_]):
                keywords = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
                yield Message(*map(ast.literal_eval, call.args), **keywords)


def _extract_template_messages(path: Path) -> Iterator[Message]:
    for _, ids, _, context in extract_from_file("jinja2", path, options={"silent": "false"}):
        msgid, *plural = [ids] if isinstance(ids, str) else ids
        yield Message(msgid, *plural, context=context)


def extract_messages(directory: Path = PACKAGE_DIRECTORY) -> Catalog:
    """Return a template catalogue of the Python modules and Jinja templates under `directory`."""
    template = Catalog()
    for pattern, extract in (
        ("*.py", _extract_python_messages),
        ("*.html", _extract_template_messages),
    ):
        for path in sorted(directory.rglob(pattern)):
            location = (path.relative_to(directory.parent).as_posix(), 0)
            for message in extract(path):
                plural = message.msgid_plural
                message_id = (message.msgid, plural) if plural else message.msgid
                template.add(message_id, locations=[location], context=message.context)
    return template


def write_catalogue(path: Path, catalogue: Catalog) -> None:
    with path.open("wb") as po_file:
        write_po(po_file, catalogue, PO_LINE_WIDTH, ignore_obsolete=True, include_lineno=False)


def update_catalogue(path: Path, template: Catalog) -> int:
    """Give the PO file at `path` the messages of `template`. Return the untranslated count."""
    catalogue = read_catalogue(path)
    catalogue.update(template, no_fuzzy_matching=True, update_creation_date=False)
    write_catalogue(path, catalogue)
    return sum(
        entry.fuzzy or not (all(entry.string or [""]) if entry.pluralizable else entry.string)
        for entry in catalogue
        if entry.id
    )


def update_catalogues() -> None:
    template = extract_messages()
    for path in sorted(LOCALES_DIRECTORY.glob("*.po")):
        print(f"{path.name}: {update_catalogue(path, template)} of {len(template)} untranslated")


if __name__ == "__main__":
    update_catalogues()
