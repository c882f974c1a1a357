"""Writes trained networks as a model directory: ONNX files, a replay buffer and a manifest."""

import hashlib
import io
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from kiosk.config.schema import RecognitionSettings
from kiosk.domain.recognition import HAND, NOT_PRODUCE
from kiosk.training import onnx_export
from kiosk.training.augmentation.synthesis import SceneGenerator
from kiosk.training.data.annotations import LabeledImage
from kiosk.training.data.batches import BatchSource
from kiosk.training.data.samples import SegmentedSample
from kiosk.training.device import get_default_worker_count
from kiosk.training.networks.classifier import ClassifierNetwork
from kiosk.training.networks.detector import DetectorNetwork
from kiosk.training.networks.embedder import Embedder
from kiosk.training.networks.registry import build_decoder
from kiosk.training.onnx_import import PretrainedModel
from kiosk.training.prototypes import PROTOTYPES_FILE, build_prototypes
from kiosk.training.recipe import NetworkRole, Recipe
from kiosk.training.tasks.base import Task
from kiosk.training.tasks.classification import ClassificationTask, crop_objects
from kiosk.training.tasks.detection import DetectionTask
from kiosk.vision.geometry import letterbox_image
from kiosk.vision.images import FloatArray
from kiosk.vision.manifest import MANIFEST_FILE, Manifest, ModelFile, NetworkFile, Thresholds
from kiosk.vision.model import Model, build_onnx_metadata, read_prototypes

REPLAY_BUFFER_FILE = "memories.npz"
PROJECTION_CROP_COUNT = 800
VERIFICATION_CROP_COUNT = 60
MIN_EVIDENCE_IMAGE_COUNT = 30
MIN_EVIDENCE_SOURCE_COUNT = 2
REPLAY_SAMPLES_PER_KIND = 16
REPLAY_BATCH_SIZE = 16


@dataclass(frozen=True)
class TrainedModel:
    """Trained networks, on the CPU, and the data that they were trained on."""

    recipe: Recipe
    pretrained_model: PretrainedModel | None
    kinds: Sequence[str]
    """The name of each class output of the networks."""
    class_indices: list[int]
    """The indices in `kinds` to export."""
    samples: Sequence[SegmentedSample]
    scene_generator: SceneGenerator
    close_up_generator: SceneGenerator
    detector: DetectorNetwork
    classifier: ClassifierNetwork | None


def export_model(model: TrainedModel, output_directory: Path, with_replay_buffer: bool) -> Manifest:
    """Write `model` with the pretrained model's thresholds, or else the default thresholds."""
    recipe, pretrained_model = model.recipe, model.pretrained_model
    kinds = tuple(model.kinds[index] for index in model.class_indices)
    output_directory.mkdir(parents=True, exist_ok=True)

    example_image = letterbox_image(model.samples[0].sample.image, recipe.detector_size)
    decoder = build_decoder(model.detector, model.class_indices)
    graph = onnx_export.export_detector(decoder, example_image)
    detector_file = write_network(
        output_directory, NetworkRole.DETECTOR, graph, kinds, recipe.detector_size
    )
    classifier_file = replay_file = None
    if model.classifier:
        graph = _export_classifier(model, model.classifier)
        classifier_file = write_network(
            output_directory, NetworkRole.CLASSIFIER, graph, kinds, recipe.namer_size
        )
    if model.classifier and with_replay_buffer:
        replay_buffer = _build_replay_buffer(model, model.classifier)
        replay_file = _write_file(output_directory / REPLAY_BUFFER_FILE, replay_buffer)
    manifest = Manifest(
        kinds=kinds,
        training_image_counts=_count_training_images(model, kinds),
        architecture=recipe.design,
        anchors=tuple(model.detector.get_anchor_sizes()),
        detector=detector_file,
        classifier=classifier_file,
        replay_buffer=replay_file,
        thresholds=pretrained_model.manifest.thresholds if pretrained_model else Thresholds(),
        low_evidence_kinds=_list_low_evidence_kinds(model, kinds),
    )
    write_manifest(manifest, output_directory)
    if not model.classifier:
        return manifest
    inherited = {}
    if pretrained_model and recipe.is_backbone_frozen:
        inherited = read_prototypes(pretrained_model.manifest, pretrained_model.directory)
    images = [sample.labeled_image for sample in model.samples]
    return add_prototypes(output_directory, images, inherited)


def add_prototypes(
    model_directory: Path, images: Sequence[LabeledImage], inherited: Mapping[str, FloatArray]
) -> Manifest:
    """Write prototypes from the exported networks, and return the updated manifest."""
    model = Model(RecognitionSettings(), model_directory)
    file = _write_file(
        model_directory / PROTOTYPES_FILE, build_prototypes(model, images, inherited)
    )
    manifest = model.manifest.model_copy(update={"prototypes": file})
    write_manifest(manifest, model_directory)
    return manifest


def write_network(
    directory: Path, role: NetworkRole, graph: bytes, kinds: tuple[str, ...], input_size: int
) -> NetworkFile:
    """Write `graph` with the metadata that `Model` verifies, and return its manifest entry."""
    graph = onnx_export.set_metadata(graph, build_onnx_metadata(role.value, kinds, input_size))
    model_file = _write_file(directory / f"{role}.onnx", graph)
    return NetworkFile(file=model_file.file, sha256=model_file.sha256, input_size=input_size)


def write_manifest(manifest: Manifest, directory: Path) -> None:
    (directory / MANIFEST_FILE).write_text(manifest.to_json(), "utf-8")


def _count_training_images(model: TrainedModel, kinds: tuple[str, ...]) -> tuple[int, ...]:
    image_counts = Counter(kind for sample in model.samples for kind in sample.kinds)
    if model.pretrained_model and model.recipe.is_backbone_frozen:
        manifest = model.pretrained_model.manifest
        # The counts are the class prior. Raise new kinds to the median so they can win near ties.
        median_count = statistics.median_low(manifest.training_image_counts)
        image_counts |= Counter(dict.fromkeys(set(kinds) - set(manifest.kinds), median_count))
        image_counts.update(dict(zip(manifest.kinds, manifest.training_image_counts, strict=True)))
    return tuple(image_counts[kind] for kind in kinds)


def _list_low_evidence_kinds(model: TrainedModel, kinds: tuple[str, ...]) -> tuple[str, ...]:
    sources_by_kind: dict[str, list[str]] = {kind: [] for kind in kinds}
    for sample in model.samples:
        for kind in sample.kinds:
            sources_by_kind[kind].append(sample.source)
    if model.pretrained_model and not model.recipe.taxonomy:
        # A shop fine-tunes on images from its own camera, for which one source is enough.
        return tuple(
            kind
            for kind in model.pretrained_model.manifest.low_evidence_kinds
            if kind in kinds and len(sources_by_kind[kind]) < MIN_EVIDENCE_IMAGE_COUNT
        )
    if not model.recipe.taxonomy:
        return ()
    return tuple(
        kind
        for kind, sources in sources_by_kind.items()
        if kind not in (HAND, NOT_PRODUCE)
        and (
            len(sources) < MIN_EVIDENCE_IMAGE_COUNT or len(set(sources)) < MIN_EVIDENCE_SOURCE_COUNT
        )
    )


def _export_classifier(model: TrainedModel, classifier: ClassifierNetwork) -> bytes:
    embedder = Embedder(classifier, model.class_indices)
    rng = np.random.default_rng(model.recipe.seed)
    if model.pretrained_model:
        sample_count = VERIFICATION_CROP_COUNT
    else:
        sample_count = min(PROJECTION_CROP_COUNT, 20 * len(model.samples))
    samples = (model.close_up_generator.generate_sample(rng) for _ in range(sample_count))
    crops = [crop_objects(sample, model.recipe.namer_size) for sample in samples if sample.objects]
    if model.pretrained_model:
        model.pretrained_model.copy_projection(embedder)
    else:
        embedder.fit_projection(torch.from_numpy(np.stack(crops)))
    return onnx_export.export_int8_classifier(embedder, crops[:VERIFICATION_CROP_COUNT])


@torch.no_grad()
def _build_replay_buffer(model: TrainedModel, classifier: ClassifierNetwork) -> bytes:
    """Return an .npz file of output-layer inputs, from which no image can be reconstructed."""
    recipe = model.recipe
    kind_count = len({kind for sample in model.samples for kind in sample.kinds})
    steps = range(kind_count * REPLAY_SAMPLES_PER_KIND // REPLAY_BATCH_SIZE)
    buffers = []
    if model.pretrained_model and recipe.is_backbone_frozen:
        buffers.append(model.pretrained_model.load_replay_buffer())
    tasks: list[tuple[Task, SceneGenerator]] = [
        (DetectionTask(model.kinds, model.detector, recipe), model.scene_generator),
        (
            ClassificationTask(model.kinds, classifier, recipe, model.class_indices),
            model.close_up_generator,
        ),
    ]
    for task, scene_generator in tasks:
        batch_source = BatchSource(
            scene_generator.generate_sample,
            task.collate,
            REPLAY_BATCH_SIZE,
            recipe.seed + 1,
            get_default_worker_count(),
        )
        buffers += map(task.extract_replay_features, batch_source.iter_batches(steps))
    arrays = {
        key: torch.cat([buffer[key].cpu().half() for buffer in buffers if key in buffer]).numpy()
        for key in sorted({key for buffer in buffers for key in buffer})
    }
    np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
    return stream.getvalue()


def _write_file(path: Path, content: bytes) -> ModelFile:
    path.write_bytes(content)
    return ModelFile(file=path.name, sha256=hashlib.sha256(content).hexdigest())
