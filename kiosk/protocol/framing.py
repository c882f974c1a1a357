"""Encoding and decoding of messages as JSON lines, with limits on size and nesting depth."""

import json
from functools import cache
from typing import Any, get_args

from pydantic import ValidationError

from kiosk.protocol.messages import Message
from kiosk.util.errors import KioskError

MAX_LINE_BYTES = 1024 * 1024
MAX_HANDSHAKE_BYTES = 4096
MAX_NESTING_DEPTH = 8


class ProtocolError(KioskError):
    """An error that closes the connection. `code` is its machine-readable error code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def encode_message(message: Message) -> bytes:
    """Return `message` as one newline-terminated line of ASCII JSON."""
    # Pydantic's encoder rejects some corrupt sale records, which must still be sent.
    text = json.dumps(
        message.model_dump(), separators=(",", ":"), default=lambda value: value.isoformat()
    )
    return text.encode() + b"\n"


def decode_line(line: bytes) -> dict[str, Any]:
    """Return the JSON object in `line`; raise ProtocolError if it is malformed or too deep."""
    try:
        fields = json.loads(line.decode())
    except RecursionError:
        raise _make_depth_error() from None
    except ValueError as error:
        raise ProtocolError("malformed", f"a line must be UTF-8 JSON: {error}") from None
    if not isinstance(fields, dict):
        raise ProtocolError("malformed", f"expected a JSON object, got {type(fields).__name__}")
    containers: list[Any] = [fields]
    for _ in range(MAX_NESTING_DEPTH):
        containers = [
            child
            for parent in containers
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not containers:
            return fields
    raise _make_depth_error()


def parse_message(fields: dict[str, Any], expected_type: Any) -> Any:
    """Validate `fields` as `expected_type`, which is a Message subclass or a union of them.

    Raises ProtocolError with code `malformed` if validation fails.
    """
    classes_by_type = _index_classes_by_type(expected_type)
    type_name = fields.get("type")
    if not isinstance(type_name, str) or type_name not in classes_by_type:
        raise ProtocolError(
            "malformed", f"the type must now be one of: {', '.join(classes_by_type)}"
        )
    try:
        return classes_by_type[type_name].model_validate(fields)
    except ValidationError as error:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"]))[:100]
        raise ProtocolError(
            "malformed", f"in {type_name}, {field_path}: {first_error['msg']}"
        ) from None


@cache
def _index_classes_by_type(expected_type: Any) -> dict[str, type[Message]]:
    return {
        message_class.model_fields["type"].default: message_class
        for message_class in get_args(expected_type) or [expected_type]
    }


def _make_depth_error() -> ProtocolError:
    return ProtocolError("too-deep", f"JSON nesting exceeds {MAX_NESTING_DEPTH} levels")
