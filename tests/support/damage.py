"""Damages the pages of stored files."""

import random
from dataclasses import dataclass

PAGE_BYTES = 4096
SECTOR_BYTES = 512
MODES = ("zero-page", "zero-first-sector", "zero-sector", "random-sector")


@dataclass(frozen=True)
class Damage:
    file_name: str
    page_index: int
    mode: str = "zero-page"

    def apply_to(self, directory):
        """Overwrite the page or one of its sectors, without changing the file's size."""
        path = directory / self.file_name
        content, generator = bytearray(path.read_bytes()), random.Random(repr(self))
        start = self.page_index * PAGE_BYTES
        if self.mode in ("zero-sector", "random-sector"):
            start += generator.randrange(0, min(PAGE_BYTES, len(content) - start), SECTOR_BYTES)
        size = min(PAGE_BYTES if self.mode == "zero-page" else SECTOR_BYTES, len(content) - start)
        is_random = self.mode == "random-sector"
        content[start : start + size] = generator.randbytes(size) if is_random else bytes(size)
        path.write_bytes(content)


def list_damages(directory, file_name):
    """Return every mode of damage to every page of the file."""
    page_count = -(-(directory / file_name).stat().st_size // PAGE_BYTES)
    return [Damage(file_name, index, mode) for index in range(page_count) for mode in MODES]


def find_page_index(path, content):
    """Return the index of the last page of `path` that holds `content`."""
    return path.read_bytes().rindex(content) // PAGE_BYTES
