"""Reading SQLite's write-ahead log (https://www.sqlite.org/fileformat2.html#the_write_ahead_log).

SQLite takes the first invalid frame for the end of the log, so a damaged frame silently discards
every later transaction. This module tells such damage from a commit that a crash interrupted.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

PAGE_BYTES = 4096
"""SQLite's default page size, which every database here has."""

_HEADER = struct.Struct(">I12x8s2I")
_FRAME_HEADER = struct.Struct(">II8s2I")
_FRAME_BYTES = _FRAME_HEADER.size + PAGE_BYTES
_BYTE_ORDERS_BY_MAGIC = {0x377F0682: "<", 0x377F0683: ">"}

_Checksum = tuple[int, int]


@dataclass(frozen=True, slots=True)
class WalFrame:
    page_number: int
    offset: int
    """The position of the frame's page in the WAL file."""
    is_current: bool
    """False if the header is damaged, or remains from before the log was last reset."""
    is_valid: bool
    is_commit: bool


def get_wal_path(database_path: Path) -> Path:
    return database_path.with_name(f"{database_path.name}-wal")


def has_lost_commits(database_path: Path) -> bool:
    """Return True if SQLite would discard committed transactions. No writer may be active.

    A transaction starts only after the previous one is durable. An invalid frame is therefore
    damage if a later transaction follows its own, and otherwise an interrupted commit.
    """
    is_header_valid, frames = _read_wal(database_path)
    if not is_header_valid or not database_path.exists() or not database_path.stat().st_size:
        return any(frame.is_commit for frame in frames)
    has_invalid_frame = has_later_commit = False
    for frame in frames:
        if has_later_commit and frame.is_current:
            return True
        has_invalid_frame |= not frame.is_valid
        has_later_commit |= has_invalid_frame and frame.is_commit
    return False


def list_committed_frames(database_path: Path) -> list[WalFrame]:
    """Return the frames up to the last commit, including damaged ones and those after them."""
    _, frames = _read_wal(database_path)
    while frames and not frames[-1].is_commit:
        frames.pop()
    return frames


def _read_wal(database_path: Path) -> tuple[bool, list[WalFrame]]:
    """Return whether the WAL's header is valid, and its complete frames."""
    wal_path = get_wal_path(database_path)
    if not wal_path.exists() or wal_path.stat().st_size < _HEADER.size + _FRAME_BYTES:
        return True, []
    with wal_path.open("rb") as file:
        header = file.read(_HEADER.size)
    magic, salt, *checksum = _HEADER.unpack(header)
    byte_order = _BYTE_ORDERS_BY_MAGIC.get(magic, "=")
    is_header_valid = magic in _BYTE_ORDERS_BY_MAGIC and (
        _compute_checksum(header[:-8], (0, 0), byte_order) == tuple(checksum)
    )
    if not is_header_valid:
        # The first salt that two consecutive frames share is the current one.
        salts = [frame[8:16] for frame in _iter_frames(wal_path)]
        shared_salts = (first for first, second in pairwise(salts) if first == second)
        salt = next(filter(any, shared_salts), b"")
    frames: list[WalFrame] = []
    seed = (checksum[0], checksum[1]) if is_header_valid else None
    for index, content in enumerate(_iter_frames(wal_path)):
        page_number, page_count, frame_salt, *checksum = _FRAME_HEADER.unpack_from(content)
        is_current = frame_salt == salt and page_number > 0
        checked_bytes = content[:8] + content[_FRAME_HEADER.size :]
        # Each checksum is seeded with the previous one, so cannot be verified if that is lost.
        is_valid = is_current and (
            seed is None or _compute_checksum(checked_bytes, seed, byte_order) == tuple(checksum)
        )
        seed = (checksum[0], checksum[1]) if is_current else None
        offset = _HEADER.size + index * _FRAME_BYTES + _FRAME_HEADER.size
        is_commit = is_current and page_count > 0
        frames.append(WalFrame(page_number, offset, is_current, is_valid, is_commit))
    return is_header_valid, frames


def _iter_frames(wal_path: Path) -> Iterator[bytes]:
    with wal_path.open("rb") as file:
        file.seek(_HEADER.size)
        while len(content := file.read(_FRAME_BYTES)) == _FRAME_BYTES:
            yield content


def _compute_checksum(content: bytes, seed: _Checksum, byte_order: str) -> _Checksum:
    first_sum, second_sum = seed
    for first_word, second_word in struct.iter_unpack(f"{byte_order}2I", content):
        first_sum = (first_sum + first_word + second_sum) & 0xFFFFFFFF
        second_sum = (second_sum + second_word + first_sum) & 0xFFFFFFFF
    return first_sum, second_sum
