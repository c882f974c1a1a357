"""Matches an annotation to its image file, tolerating stale paths in the annotation."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path, PurePath

from kiosk.training.formats.kinds import IMAGE_DIRECTORY_NAMES, SPLIT_DIRECTORY_NAMES
from kiosk.training.formats.labels import AnnotationError, ImageAnnotation


def normalize_stem(path: PurePath) -> str:
    return _normalize_name(path.stem)


class ImageIndex:
    """The image files of one source, indexed by normalised stem."""

    def __init__(self, source_directory: Path, image_files: list[Path]) -> None:
        self._source_directory = source_directory
        self._files_by_stem = defaultdict(list)
        for image_file in image_files:
            self._files_by_stem[normalize_stem(image_file)].append(image_file)

    def find_image(self, annotation: ImageAnnotation) -> Path:
        """Raises AnnotationError if no image matches, or if several match equally well."""
        for name in annotation.image_names:
            if candidates := self._files_by_stem.get(normalize_stem(name), []):
                return self._select_candidate(candidates, annotation, name)
        raise _build_not_found_error(annotation)

    def _select_candidate(
        self, candidates: list[Path], annotation: ImageAnnotation, name: PurePath
    ) -> Path:
        """Select by similarity of directory names, so `train/labels` matches `train/images`."""
        annotation_directories = self._get_directory_names(annotation.file)
        declared_directories = set(map(_normalize_name, name.parent.parts))
        splits = (annotation_directories | declared_directories) & SPLIT_DIRECTORY_NAMES
        tokens = {*annotation_directories, *re.split(r"[\W_]+", normalize_stem(annotation.file))}
        declared_names = {_normalize_name(path.name) for path in annotation.image_names}
        files_by_rank = defaultdict(list)
        for image_file in candidates:
            directories = self._get_directory_names(image_file)
            if splits and directories & SPLIT_DIRECTORY_NAMES and not directories & splits:
                continue
            rank = (
                len(directories & declared_directories),
                image_file.parent == annotation.file.parent,
                len(directories & tokens),
                _normalize_name(image_file.name) in declared_names,
                -len(directories - tokens - IMAGE_DIRECTORY_NAMES),
            )
            files_by_rank[rank].append(image_file)
        if not files_by_rank:
            raise _build_not_found_error(annotation)
        best_match, *ties = files_by_rank[max(files_by_rank)]
        if ties:
            raise AnnotationError(
                f"it matches both {best_match} and {ties[0]}; rename or remove one"
            )
        return best_match

    def _get_directory_names(self, file: Path) -> set[str]:
        return set(map(_normalize_name, file.parent.parts[len(self._source_directory.parts) :]))


def _normalize_name(name: str) -> str:
    """Fold case and compose accents: Windows is case-insensitive, and macOS stores NFD names."""
    return unicodedata.normalize("NFC", name).casefold()


def _build_not_found_error(annotation: ImageAnnotation) -> AnnotationError:
    path = annotation.image_names[0]
    name = path.stem if path.name == annotation.file.name else path.name
    return AnnotationError(
        f"there is no JPEG, PNG, WebP or BMP image named {name}; add it, or remove its annotation"
    )
