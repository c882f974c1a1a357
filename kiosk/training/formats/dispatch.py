"""Detects an annotation file's format from its suffix and content, and calls its parser."""

import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from kiosk.training.formats.coco import parse_coco
from kiosk.training.formats.cvat import parse_cvat
from kiosk.training.formats.labels import AnnotationError, Diagnostic, ImageAnnotation, read_text
from kiosk.training.formats.matching import normalize_stem
from kiosk.training.formats.voc import parse_colabeler_json, parse_xml
from kiosk.training.formats.yolo import (
    CLASS_LIST_FILES,
    ClassNames,
    read_class_names,
    read_text_annotations,
)

CLASS_LIST_SEARCH_DEPTH = 3
"""Ancestor directories to search; enough to reach `data.yaml` from `train/labels/`."""


class AnnotationReader:
    def __init__(self, image_files: list[Path]) -> None:
        self._image_stems = set(map(normalize_stem, image_files))
        self._class_names_cache: dict[Path, ClassNames | None] = {}
        self.errors: list[Diagnostic] = []
        """Errors in class list files, which belong to no single annotation."""

    def read_file(self, file: Path) -> list[ImageAnnotation]:
        """Return the annotations in `file`, or an empty list if it is not an annotation file."""
        placeholder = ImageAnnotation(file)
        has_image = normalize_stem(file) in self._image_stems
        with placeholder.collect_errors():
            match file.suffix.lower():
                case ".txt" if file.name.lower() not in CLASS_LIST_FILES:
                    return read_text_annotations(file, self._find_class_names(file), has_image)
                case ".xml" | ".json":
                    annotations = _read_structured_file(file)
                    if not annotations and has_image:
                        raise AnnotationError(
                            "it is not Pascal VOC, COCO, CVAT or Colabeler; export it as one"
                        )
                    return annotations
        return [placeholder] if placeholder.errors else []

    def _find_class_names(self, file: Path) -> ClassNames:
        for directory in file.absolute().parents[:CLASS_LIST_SEARCH_DEPTH]:
            if directory not in self._class_names_cache:
                self._class_names_cache[directory] = next(self._iter_class_names(directory), None)
            if class_names := self._class_names_cache[directory]:
                return class_names
        return ClassNames()

    def _iter_class_names(self, directory: Path) -> Iterator[ClassNames]:
        standard_files = [directory / name for name in ("data.yaml", *CLASS_LIST_FILES)]
        for file in filter(Path.is_file, [*standard_files, *sorted(directory.glob("[!.]*.y*ml"))]):
            try:
                if class_names := read_class_names(file):
                    yield class_names
            except AnnotationError as error:
                if file in standard_files:
                    self.errors.append(Diagnostic(file, str(error)))
                    return


def _read_structured_file(file: Path) -> list[ImageAnnotation]:
    text = read_text(file)
    try:
        if file.suffix.lower() == ".xml":
            root = ElementTree.fromstring(text.lstrip())
            return parse_cvat(file, root) or parse_xml(file, root)
        content = json.loads(text)
    except (ElementTree.ParseError, ValueError, RecursionError) as error:
        raise AnnotationError(f"it is not valid {file.suffix[1:].upper()} ({error})") from error
    return parse_coco(file, content) or parse_colabeler_json(file, content)
