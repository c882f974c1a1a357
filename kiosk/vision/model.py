"""Loads and verifies an exported model, and runs it on an image."""

from pathlib import Path

import numpy as np

from kiosk.config.schema import RecognitionSettings
from kiosk.domain.recognition import Recognition
from kiosk.vision.class_index import ClassIndex
from kiosk.vision.classifier import Classifier
from kiosk.vision.decision import decide_verdict
from kiosk.vision.detector import Detector
from kiosk.vision.images import FloatArray, RgbImage
from kiosk.vision.inference import Inference
from kiosk.vision.manifest import REINSTALL_HINT, Manifest, ModelError, NetworkFile, read_manifest
from kiosk.vision.session import OnnxSession


def build_onnx_metadata(role: str, kinds: tuple[str, ...], input_size: int) -> dict[str, str]:
    """Return the metadata that ties an ONNX file to its manifest, and is checked on loading."""
    return {"role": role, "kinds": "\n".join(kinds), "input_size": str(input_size)}


def read_prototypes(manifest: Manifest, model_directory: Path) -> dict[str, FloatArray]:
    if not manifest.prototypes:
        return {}
    rows = np.load(manifest.prototypes.verify_path(model_directory))
    return dict(zip(manifest.kinds, rows, strict=False))


class Model:
    def __init__(self, settings: RecognitionSettings, model_directory: Path) -> None:
        self.directory = model_directory
        self.manifest = manifest = read_manifest(model_directory)
        self.checksum = manifest.checksum
        self.detector = Detector(
            self._load_session("detector", manifest.detector, settings.threads),
            manifest.detector.input_size,
            manifest.architecture.suppression,
        )
        self.prototypes = read_prototypes(manifest, model_directory)
        self.classifier = None
        if settings.namer and manifest.classifier:
            session = self._load_session("namer", manifest.classifier, settings.threads)
            self.classifier = Classifier(session, manifest.classifier.input_size)

    def run_inference(self, image: RgbImage) -> Inference:
        detections = self.detector.detect_objects(image)
        return Inference(image, detections, self.manifest, self.classifier, self.prototypes)

    def recognize_image(self, image: RgbImage, class_index: ClassIndex) -> Recognition:
        return self.decide_verdict(self.run_inference(image), class_index)

    def decide_verdict(self, inference: Inference, class_index: ClassIndex) -> Recognition:
        return decide_verdict(inference, class_index, self.manifest.thresholds, self.checksum)

    def _load_session(self, role: str, network: NetworkFile, thread_count: int) -> OnnxSession:
        path = network.verify_path(self.directory)
        session = OnnxSession(path, network.file, thread_count)
        if session.metadata != build_onnx_metadata(role, self.manifest.kinds, network.input_size):
            raise ModelError(
                f"{path} was exported for other kinds or another size than its manifest says; "
                f"{REINSTALL_HINT}"
            )
        return session
