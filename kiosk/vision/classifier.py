"""Classifies one square crop, and embeds it for comparison with a shop's examples."""

from dataclasses import dataclass

from kiosk.vision import geometry
from kiosk.vision.images import FloatArray, RgbImage
from kiosk.vision.session import OnnxSession


@dataclass(frozen=True)
class Classification:
    log_probabilities: FloatArray
    mixed_probability: float
    """Probability that the crop contains more than one kind."""
    embedding: FloatArray
    """L2-normalised, so that a dot product is a cosine similarity."""


class Classifier:
    def __init__(self, session: OnnxSession, input_size: int) -> None:
        self._session = session
        self._input_size = input_size

    def classify_crop(self, image: RgbImage, xyxy: FloatArray) -> Classification:
        crop = geometry.crop_square(image, xyxy, self._input_size)
        log_probabilities, mixed_probabilities, embeddings = self._session(crop[None])
        return Classification(log_probabilities[0], float(mixed_probabilities[0]), embeddings[0])
