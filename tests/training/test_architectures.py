import itertools

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="`make test-training` installs torch")

from kiosk.config.schema import RecognitionSettings
from kiosk.domain.catalogue import Catalogue
from kiosk.training.anchors import cluster_anchors
from kiosk.training.baselines import build_untrained_detector
from kiosk.training.data.batches import BatchSource
from kiosk.training.data.samples import load_sample
from kiosk.training.export import write_manifest, write_network
from kiosk.training.formats import load_annotated_images
from kiosk.training.networks.registry import build_decoder, build_detector, get_detector_spec
from kiosk.training.onnx_export import export_detector
from kiosk.training.recipe import Hyperparameters, NetworkRole, read_recipe
from kiosk.training.tasks.detection import DetectionTask
from kiosk.training.trainer import Trainer
from kiosk.vision.architecture import Architecture, DetectorType
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.geometry import compute_enclosing_box, compute_iou, letterbox_image
from kiosk.vision.manifest import Manifest
from kiosk.vision.model import Model
from kiosk.vision.session import OnnxSession
from tests.support.recognition import draw_novel_fruit

pytestmark = pytest.mark.training

INPUT_SIZE = 96
LARGE_DETECTOR_TYPES = {
    DetectorType.YOLOV3,
    DetectorType.YOLOV3_M,
    DetectorType.PP_YOLO,
    DetectorType.FCOS,
    DetectorType.CORNERNET,
}
REFINEMENT_OVERRIDES = [
    "label_smoothing=0",
    "drop_block=0.2",
    "iou_loss=false",
    "ohem_ratio=3",
    "design.pruning=0.5",
    "design.iou_aware=true",
    "design.grid_sensitivity=false",
    "design.spp=true",
    "design.coord_conv=true",
    "design.activation=relu6",
]


@pytest.fixture(scope="module")
def samples(dataset_directory):
    images = load_annotated_images(dataset_directory / "train/plates")
    images_by_kind = {min(image.kinds): image for image in images}
    full_samples = (load_sample(images_by_kind[kind]) for kind in ("apple", "banana", "kiwi"))
    return [
        sample.crop_square(compute_enclosing_box(sample.boxes) * [0.6, 0.6, 1.2, 1.2], INPUT_SIZE)
        for sample in full_samples
    ]


def make_task(samples, *overrides):
    torch.manual_seed(0)
    recipe = read_recipe(None, ["start=random", f"detector_size={INPUT_SIZE}", *overrides])
    kinds = (*sorted({min(sample.kinds) for sample in samples}), "not-produce", "hand")
    box_sizes = np.random.default_rng(0).uniform(15, 80, (100, 2)).astype(np.float32)
    anchor_count = get_detector_spec(recipe.design).anchor_count
    anchors = cluster_anchors(box_sizes, anchor_count) if anchor_count else box_sizes[:0]
    network = build_detector(recipe.design, len(kinds), torch.from_numpy(anchors))
    return DetectionTask(kinds, network, recipe)


def make_full_batch_source(samples, task):
    """Return a source whose every batch holds all of `samples`."""
    sample_cycle = itertools.cycle(samples)
    return BatchSource(lambda rng: next(sample_cycle), task.collate, len(samples), seed=0)


def count_parameters(detector_type, class_count=6):
    with torch.device("meta"):
        network = build_untrained_detector(Architecture(network=detector_type), class_count)
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("detector_type", "expected_percent"),
    [(DetectorType.YOLOV3_M, 39.6), (DetectorType.YOLOV3_TINY, 14.3)],
)
def test_parameter_count_matches_published_ratio_to_yolov3(detector_type, expected_percent):
    ratio = count_parameters(detector_type) / count_parameters(DetectorType.YOLOV3)

    assert 100 * ratio == pytest.approx(expected_percent, abs=1)


@pytest.mark.parametrize(
    ("detector_type", "expected_count"),
    [
        # The PP-YOLO paper's "M" is 2**20.
        (DetectorType.PP_YOLO, 44.93 * 2**20),
        (DetectorType.FCOS, 32.3e6),
        (DetectorType.CORNERNET, 201.0e6),
        (DetectorType.CORNERNET_SQUEEZE, 31.8e6),
    ],
)
def test_parameter_count_for_coco_matches_published_count(detector_type, expected_count):
    assert count_parameters(detector_type, 80) == pytest.approx(expected_count, rel=0.01)


@pytest.mark.parametrize(
    "detector_type",
    [
        pytest.param(value, marks=[pytest.mark.soak] if value in LARGE_DETECTOR_TYPES else [])
        for value in DetectorType
    ],
)
def test_detector_overfits_and_runs_after_export(detector_type, samples, tmp_path):
    task = make_task(samples, f"design.network={detector_type}", "design.hourglass_width=0.125")
    hyperparameters = Hyperparameters(steps=90, batch=len(samples), learning_rate=1e-3)
    trainer = Trainer(task, hyperparameters, use_ema=False)

    trainer.train_network(make_full_batch_source(samples, task), 90, tmp_path / "checkpoint.pt")

    kinds, network = task.kinds, trainer.copy_network()
    graph = export_detector(build_decoder(network, range(len(kinds))), samples[0].image)
    manifest = Manifest(
        kinds=kinds,
        training_image_counts=[1] * len(kinds),
        architecture=network.architecture,
        anchors=network.get_anchor_sizes(),
        detector=write_network(tmp_path, NetworkRole.DETECTOR, graph, kinds, INPUT_SIZE),
        classifier=None,
    )
    write_manifest(manifest, tmp_path)
    model = Model(RecognitionSettings(), tmp_path)
    for sample in samples:
        recognition = model.recognize_image(sample.image, ClassIndex(kinds, Catalogue()))
        assert {recognition.candidates[0].kind} == sample.kinds
        assert compute_iou(np.array([recognition.boxes[0].xyxy]), sample.boxes)[0, 0] > 0.6
    wide_images = np.hstack([samples[0].image, samples[1].image[:, 32:]])[None]
    _, expected_objectness, _ = build_decoder(network, range(len(kinds)))(torch.tensor(wide_images))
    _, objectness, _ = OnnxSession(graph, "detector")(wide_images)
    np.testing.assert_allclose(objectness, expected_objectness.detach().numpy(), atol=5e-3)


@pytest.mark.parametrize("override", REFINEMENT_OVERRIDES)
def test_refinement_changes_loss_and_exports_with_dynamic_size(override, samples):
    def compute_initial_loss(task):
        task.configure_parameters()
        return task.compute_loss(make_full_batch_source(samples, task)[0]).item()

    task = make_task(samples, override)
    assert compute_initial_loss(task) != compute_initial_loss(make_task(samples))

    decoder = build_decoder(task.network, [0, 2, 4])
    session = OnnxSession(export_detector(decoder, samples[0].image), "detector")
    images = letterbox_image(draw_novel_fruit(0), 256)[None]
    for actual, expected in zip(session(images), decoder(torch.tensor(images)), strict=True):
        np.testing.assert_allclose(actual, expected.detach().numpy(), rtol=1e-3, atol=1e-3)


def test_resumed_training_matches_uninterrupted_training(samples, tmp_path):
    def train_weights(last_step, checkpoint_name, resume_from=None):
        task = make_task(samples, "drop_block=0.1")
        trainer = Trainer(task, Hyperparameters(steps=6, batch=2, learning_rate=1e-3))
        if resume_from:
            trainer.load_checkpoint(tmp_path / resume_from)
        batch_source = BatchSource(
            lambda rng: samples[rng.integers(len(samples))], task.collate, batch_size=2, seed=0
        )
        trainer.train_network(batch_source, last_step, tmp_path / checkpoint_name)
        return trainer.copy_network().state_dict()

    train_weights(3, "half.pt")

    resumed_weights = train_weights(6, "resumed.pt", resume_from="half.pt")
    torch.testing.assert_close(resumed_weights, train_weights(6, "full.pt"), rtol=0, atol=0)
