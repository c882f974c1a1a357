"""Checks that a detector other than YOLO works through the registry alone."""

# ruff: noqa: E402

import copy

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="`make test-training` installs torch")

from kiosk.training.evaluation.comparison import profile_models
from kiosk.training.networks.detector import DetectorNetwork, DetectorSpec
from kiosk.training.networks.registry import DETECTORS
from kiosk.training.onnx_import import PretrainedModel
from kiosk.training.pipeline import TrainingPipeline
from kiosk.training.recipe import read_recipe
from kiosk.training.run_directory import RunDirectory
from kiosk.vision.architecture import DetectorType
from tests.support.labels import make_platter_image, make_voc_xml, write_files

pytestmark = pytest.mark.training

STRIDE = 32


class StubDetector(DetectorNetwork):
    """An anchor-free network that predicts only class logits for each cell."""

    def __init__(self, architecture, class_count, anchors, pretrained):
        super().__init__(architecture, [STRIDE])
        self.head = torch.nn.Conv2d(3, class_count, STRIDE, STRIDE)

    def forward(self, images):
        return [self.head(images.permute(0, 3, 1, 2).float() / 255)]

    def get_output_layers(self):
        return self.head

    def predict_cells(self, level, features):
        raise NotImplementedError

    def remap_class_weights(self, weights, remap_rows):
        return {name: remap_rows(weight) for name, weight in weights.items()}


def collate_images(samples, rng):
    return {"images": torch.from_numpy(np.stack([sample.image for sample in samples]))}


class StubLoss:
    def __init__(self, network, kinds, recipe):
        self.collate = collate_images

    def compute_loss(self, predictions, batch):
        return predictions[0].float().square().mean()


class StubDecoder(torch.nn.Module):
    def __init__(self, network, class_indices):
        super().__init__()
        self.stub = copy.deepcopy(network)
        self.class_indices = list(class_indices)

    def forward(self, images):
        logits = self.stub(images)[0][0].flatten(1).T[:, self.class_indices]
        objectness = logits[:, 0].sigmoid()
        boxes = objectness[:, None] * torch.tensor([0.0, 0.0, 64.0, 64.0], device=logits.device)
        return boxes, objectness, logits


def test_registry_covers_every_detector_type():
    assert list(DETECTORS) == list(DetectorType)


def test_registered_detector_is_trained_exported_and_evaluated(tmp_path, monkeypatch):
    spec = DetectorSpec(StubDetector, StubLoss, StubDecoder, onnx_weight_prefix="stub.")
    monkeypatch.setitem(DETECTORS, DetectorType.YOLOV3_TINY, spec)
    files = {}
    for index in range(10):
        files[f"{index}.jpg"] = make_platter_image(index)
        files[f"{index}.xml"] = make_voc_xml(size=(320, 240)).replace("1.jpg", f"{index}.jpg")
    overrides = ["design.network=yolov3-tiny", "with_namer=false", "detector.steps=2", "workers=0"]
    run_directory = RunDirectory(tmp_path / "run")
    dataset_directory = write_files(tmp_path / "dataset", files)

    TrainingPipeline(run_directory, [dataset_directory], read_recipe(None, overrides)).run()

    model = PretrainedModel.from_directory(run_directory.path / "model")
    assert model.manifest.anchors == ()
    assert model.load_detector([*model.manifest.kinds, "quince"]).head.out_channels == 4
    [profile] = profile_models([run_directory.path])
    assert profile.parameter_count == 3 * (3 * STRIDE**2 + 1)
    assert profile.map50 is not None
