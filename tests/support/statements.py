"""Observing and failing the SQL statements of every engine in this process."""

from contextlib import contextmanager

from sqlalchemy import Engine, event

from kiosk.storage.shop.errors import TransientError


@contextmanager
def listen_to_statements(on_statement):
    """Call `on_statement` with the text of each statement before it is executed."""

    def on_execute(_connection, _cursor, statement, *_):
        on_statement(statement)

    event.listen(Engine, "before_cursor_execute", on_execute)
    try:
        yield
    finally:
        event.remove(Engine, "before_cursor_execute", on_execute)


@contextmanager
def fail_statement(text):
    """Raise TransientError from the first statement that contains `text`, which must occur."""
    errors = [TransientError("node lost")]

    def raise_error(statement):
        if text in statement and errors:
            raise errors.pop()

    with listen_to_statements(raise_error):
        yield
    assert not errors
