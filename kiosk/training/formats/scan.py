"""Lists a directory tree, skipping hidden files and operating system metadata."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kiosk.training.formats.kinds import IGNORED_DIRECTORY_NAMES
from kiosk.util.errors import KioskError
from kiosk.vision.images import IMAGE_SUFFIXES

MAX_FILE_COUNT = 500_000


@dataclass
class DirectoryNode:
    path: Path
    image_files: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    children: list["DirectoryNode"] = field(default_factory=list)

    def iter_nodes(self) -> Iterator["DirectoryNode"]:
        yield self
        for child in self.children:
            yield from child.iter_nodes()

    def collect_image_files(self) -> list[Path]:
        return [file for node in self.iter_nodes() for file in node.image_files]

    def collect_other_files(self) -> list[Path]:
        return [file for node in self.iter_nodes() for file in node.other_files]


def scan_directory(root: Path) -> DirectoryNode:
    """List `root` recursively, following symbolic links except those to an ancestor."""
    file_count = 0

    def build_node(path: Path, ancestors: frozenset[Path]) -> DirectoryNode:
        nonlocal file_count
        node = DirectoryNode(path)
        entries = sorted(path.iterdir())
        if (file_count := file_count + len(entries)) > MAX_FILE_COUNT:
            raise KioskError(f"{root} has over {MAX_FILE_COUNT:,} files; pass a smaller directory")
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in IGNORED_DIRECTORY_NAMES:
                continue
            if not entry.is_dir():
                is_image = entry.suffix.lower() in IMAGE_SUFFIXES
                (node.image_files if is_image else node.other_files).append(entry)
            elif entry.resolve() not in ancestors:
                node.children.append(build_node(entry, ancestors | {entry.resolve()}))
        return node

    return build_node(root, frozenset({root.resolve(), *root.resolve().parents}))
