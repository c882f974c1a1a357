"""Parses kind names, and encodes them as directory names."""

import re
import unicodedata
from urllib.parse import unquote

from kiosk.domain.price_row import MAX_KIND_LENGTH, PLU_PATTERN, normalize_kind
from kiosk.training.formats.labels import AnnotationError

BACKGROUNDS_DIRECTORY_NAME = "surfaces"
IGNORED_DIRECTORY_NAMES = frozenset({BACKGROUNDS_DIRECTORY_NAME, "runs", "__macosx", "@eadir"})
SPLIT_DIRECTORY_NAMES = frozenset(
    {"train", "training", "val", "valid", "validation", "test", "testing"}
)
IMAGE_DIRECTORY_NAMES = frozenset({"images", "jpegimages", "img", "imgs", "photos"})
RESERVED_DIRECTORY_NAMES = SPLIT_DIRECTORY_NAMES | IMAGE_DIRECTORY_NAMES | IGNORED_DIRECTORY_NAMES
_WINDOWS_DEVICE_PATTERN = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def parse_kind(name: object) -> str:
    """Normalise a class name to a valid value of the price list's `kind` column."""
    text = str(name) if isinstance(name, str | int) else ""
    kind = normalize_kind(unicodedata.normalize("NFC", text))
    if not kind:
        raise AnnotationError("it has no name")
    if len(kind) > MAX_KIND_LENGTH:
        raise AnnotationError(
            f"the name {kind[:MAX_KIND_LENGTH]!r}... is over {MAX_KIND_LENGTH} characters; "
            "shorten it"
        )
    if not kind.isprintable():
        raise AnnotationError(f"the name {kind!r} has an unprintable character; retype it")
    return kind


def decode_kind_directory(name: str) -> str:
    """Invert `encode_kind_directory`. A percent-encoded PLU keeps its case, to match exactly."""
    text = unquote(name)
    return text if text != name and PLU_PATTERN.fullmatch(text) else parse_kind(text)


def encode_kind_directory(kind: str) -> str:
    """Percent-encode `kind` as a directory name that is valid on any file system."""
    characters = [
        character
        if character == "-" or (character.isalnum() and character == character.lower())
        else _percent_encode(character)
        for character in kind
    ]
    if kind in RESERVED_DIRECTORY_NAMES or _WINDOWS_DEVICE_PATTERN.fullmatch(kind):
        characters[0] = _percent_encode(kind[0])
    return "".join(characters)


def _percent_encode(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode())
