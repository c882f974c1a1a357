"""The shop database's exceptions, and their mapping from the drivers' errors."""

from typing import Any

from sqlalchemy.exc import DBAPIError, IntegrityError

from kiosk.util.errors import KioskError
from kiosk.util.message import Message

DEADLOCK_ERROR_CODE = 1213
"""Galera also reports a conflict with another node's transaction as a deadlock."""

_LOCK_TIMEOUT_ERROR_CODE = 1205
_NODE_FAILURE_ERROR_CODES = {
    1040,  # Too many connections
    1047,  # The node is not in the primary component
    1053,  # Shutdown in progress
    1180,  # Error during COMMIT
    1317,  # Query interrupted
    1927,  # Connection killed
    2003,  # Cannot connect
    2006,  # Connection lost while writing
    2013,  # Connection lost while reading
}
_HINTS_BY_ERROR_CODE = {
    error_code: hint
    for error_codes, hint in {
        (1045, 1698): Message("check the user and password in database.url").format(),
        (1044, 1142, 1143, 1227): Message(
            "use an account that has this privilege; see sql/grants.sql"
        ).format(),
        (1049, 1146): Message("create it with `kiosk db init`").format(),
        (1205,): Message(
            "another client has a transaction open; commit it there and try again"
        ).format(),
        (DEADLOCK_ERROR_CODE,): Message(
            "another client was updating the same rows; try again"
        ).format(),
        (1419,): Message(
            "triggers need administrator privileges; run `kiosk db init --url` as root"
        ).format(),
    }.items()
    for error_code in error_codes
}


class DatabaseError(KioskError):
    """The shop database rejected a statement, is unreachable or has the wrong schema version."""


class WriteConflictError(DatabaseError):
    """A constraint violation, such as a duplicate key."""


class TransientError(DatabaseError):
    """A deadlock, or the failure of a cluster's node. The transaction may have committed."""


def get_error_details(error: DBAPIError) -> tuple[Any, str]:
    """Return the driver's error code and message."""
    arguments = error.orig.args if error.orig and error.orig.args else (error,)
    return arguments[0], str(arguments[-1])


def is_node_failure(error: DBAPIError) -> bool:
    return error.connection_invalidated or get_error_details(error)[0] in _NODE_FAILURE_ERROR_CODES


def translate_driver_error(
    error: DBAPIError, database_name: str, default_hint: str, is_cluster: bool
) -> DatabaseError:
    error_code, error_message = get_error_details(error)
    hint = _HINTS_BY_ERROR_CODE.get(error_code, default_hint)
    message = Message("cannot use {database_name}: {error_message}; {hint}").format(
        database_name=database_name, error_message=error_message, hint=hint
    )
    # Commits, and so their locks, wait for several seconds while a cluster evicts a node.
    if error_code == DEADLOCK_ERROR_CODE or (
        is_cluster and (is_node_failure(error) or error_code == _LOCK_TIMEOUT_ERROR_CODE)
    ):
        return TransientError(message)
    return (WriteConflictError if isinstance(error, IntegrityError) else DatabaseError)(message)
