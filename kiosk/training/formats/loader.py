"""Divides a dataset directory into sources, and loads the annotated images of each."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kiosk.training.data.annotations import LabeledImage, ObjectAnnotation
from kiosk.training.formats.coordinates import ROUNDING_TOLERANCE_PX, convert_shapes
from kiosk.training.formats.dispatch import AnnotationReader
from kiosk.training.formats.kinds import RESERVED_DIRECTORY_NAMES, decode_kind_directory
from kiosk.training.formats.labels import AnnotationError, Diagnostic, ImageAnnotation
from kiosk.training.formats.matching import ImageIndex
from kiosk.training.formats.scan import DirectoryNode, scan_directory
from kiosk.util.errors import KioskError
from kiosk.vision.images import ImageError

_UNSUPPORTED_SUFFIXES = frozenset({".heic", ".heif", ".avif", ".tif", ".tiff", ".gif", ".jfif"})

_AnnotationsByFile = dict[Path, list[ImageAnnotation]]


@dataclass
class LoadResult:
    images: list[LabeledImage] = field(default_factory=list)
    """The images whose annotations are all valid."""
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    """Corrected annotations and skipped files, which do not prevent training."""


def load_dataset(dataset_directory: Path) -> LoadResult:
    """Load every source under `dataset_directory`, collecting annotation errors in the result.

    Raises KioskError if it is not a directory, or contains neither images nor errors.
    """
    if not dataset_directory.is_dir():
        raise KioskError(
            f"{dataset_directory} is not a directory; pass a directory of labelled images"
        )
    root = scan_directory(dataset_directory)
    reader = AnnotationReader(root.collect_image_files())
    other_files = root.collect_other_files()
    annotations_by_file = {
        file: annotations for file in other_files if (annotations := reader.read_file(file))
    }
    result = LoadResult(errors=reader.errors)
    unsupported_files = [
        file for file in other_files if file.suffix.lower() in _UNSUPPORTED_SUFFIXES
    ]
    _skip_files(unsupported_files, result, "convert it to JPEG or PNG")
    source = dataset_directory.name or dataset_directory.resolve().name
    _load_directory(root, source, annotations_by_file, result)
    if not (result.images or result.errors):
        raise KioskError(
            f"{dataset_directory} contains no labelled images; put JPEG or PNG images in one "
            "directory per kind, or pass the directory that contains both images and annotations"
        )
    return result


def _load_directory(
    node: DirectoryNode, source: str, annotations_by_file: _AnnotationsByFile, result: LoadResult
) -> None:
    def has_annotations(child: DirectoryNode) -> bool:
        return any(file in annotations_by_file for file in child.collect_other_files())

    def is_kind_directory(child: DirectoryNode) -> bool:
        is_mostly_flat = 2 * len(child.image_files) > len(child.collect_image_files())
        is_reserved = child.path.name.lower() in RESERVED_DIRECTORY_NAMES
        return is_mostly_flat and not has_annotations(child) and not is_reserved

    # A directory with annotations but no images, such as `Annotations/`, refers to its siblings.
    has_annotation_directory = any(
        has_annotations(child) and not child.collect_image_files() for child in node.children
    )
    if has_annotation_directory or any(file in annotations_by_file for file in node.other_files):
        annotations = [
            annotation
            for file in node.collect_other_files()
            for annotation in annotations_by_file.get(file, [])
        ]
        _load_annotated_source(node, source, annotations, result)
        return
    _skip_files(node.image_files, result)
    kind_nodes = list(filter(is_kind_directory, node.children))
    initial_image_count = len(result.images)
    for child in node.children:
        if not is_kind_directory(child):
            name = child.path.name
            child_source = source if name.lower() in RESERVED_DIRECTORY_NAMES else name
            _load_directory(child, child_source, annotations_by_file, result)
    has_sibling_sources = len(result.images) > initial_image_count
    for child in kind_nodes:
        try:
            if has_sibling_sources:
                raise AnnotationError(
                    "its images have no annotations, unlike those of its sibling directories; "
                    "annotate them, move it out of the dataset, or if it is a kind move it to "
                    f"{node.path / 'kinds' / child.path.name}"
                )
            _load_kind_directory(child, source, result)
        except AnnotationError as error:
            result.errors.append(Diagnostic(child.path, str(error)))


def _load_kind_directory(node: DirectoryNode, source: str, result: LoadResult) -> None:
    kinds = frozenset({decode_kind_directory(node.path.name)})
    result.images += [LabeledImage(path, source, kinds) for path in node.image_files]
    for child in node.children:
        _skip_files(child.collect_image_files(), result, "it is in a subdirectory of a kind")


def _load_annotated_source(
    node: DirectoryNode, source: str, annotations: list[ImageAnnotation], result: LoadResult
) -> None:
    image_files = node.collect_image_files()
    image_index = ImageIndex(node.path, image_files)
    annotations_by_image = defaultdict(list)
    for annotation in annotations:
        with annotation.collect_errors():
            if annotation.shapes:
                annotations_by_image[image_index.find_image(annotation)].append(annotation)
    for image_file in image_files:
        if image_file not in annotations_by_image:
            _skip_files([image_file], result)
        elif objects := _resolve_objects(image_file, annotations_by_image[image_file], result):
            kinds = frozenset(obj.kind for obj in objects)
            result.images.append(LabeledImage(image_file, source, kinds, tuple(objects)))
    result.errors += [error for annotation in annotations for error in annotation.errors]


def _resolve_objects(
    image_file: Path, annotations: list[ImageAnnotation], result: LoadResult
) -> list[ObjectAnnotation]:
    """Return the image's objects, or an empty list if `annotations` are invalid or conflict.

    An image has several annotations when a dataset is exported in more than one format.
    """
    object_lists = []
    try:
        for annotation in annotations:
            with annotation.collect_errors():
                object_lists.append(convert_shapes(annotation, image_file, result.warnings))
                has_errors = annotation.errors or annotations[0].errors
                if not has_errors and not _are_equivalent(object_lists[0], object_lists[-1]):
                    raise AnnotationError(
                        f"{annotations[0].file} annotates {image_file.name} differently; keep one"
                    )
    except ImageError as error:
        result.errors.append(Diagnostic(image_file, error.error_message))
        return []
    return [] if any(annotation.errors for annotation in annotations) else object_lists[0]


def _are_equivalent(objects: list[ObjectAnnotation], other_objects: list[ObjectAnnotation]) -> bool:
    return len(objects) == len(other_objects) and all(
        any(
            obj.kind == other.kind
            and np.abs(obj.xyxy - other.xyxy).max() <= 2 * ROUNDING_TOLERANCE_PX
            for other in other_objects
        )
        for obj in objects
    )


def _skip_files(
    files: list[Path], result: LoadResult, reason: str = "it has no annotated objects"
) -> None:
    result.warnings += [Diagnostic(file, f"skipped; {reason}") for file in files]
