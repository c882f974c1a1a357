"""The JPEG crop that is stored for an example, and its embedding."""

from kiosk.vision import geometry
from kiosk.vision.classifier import Classifier
from kiosk.vision.images import FloatArray, decode_jpeg, encode_jpeg
from kiosk.vision.inference import Inference

EXAMPLE_CROP_SIZE = 224
"""Larger than the classifier's input, so that a later model can embed the crop again."""
MIN_OBJECT_AREA_FRACTION = 0.1


def encode_example_crop(inference: Inference) -> bytes:
    return encode_jpeg(geometry.crop_square(inference.image, inference.region, EXAMPLE_CROP_SIZE))


def compute_embedding(classifier: Classifier, jpeg: bytes) -> FloatArray:
    crop = decode_jpeg(jpeg)
    return classifier.classify_crop(crop, geometry.get_image_box(crop)).embedding


def is_usable_example(inference: Inference) -> bool:
    """Return whether the crop would show mostly objects.

    Crops that show mostly the platter resemble each other, whatever the product.
    """
    if not len(inference.objects):
        return False
    *_, crop_side = geometry.compute_square_bounds(inference.image, inference.region)
    object_area = geometry.compute_area(inference.objects.boxes).sum()
    return bool(object_area >= MIN_OBJECT_AREA_FRACTION * crop_side**2)


def has_only_produce(inference: Inference) -> bool:
    """Return whether a customer's image may be stored: it has produce, no hand and nothing else."""
    is_all_produce = len(inference.produce_objects) == len(inference.objects)
    return is_all_produce and not inference.has_hand and is_usable_example(inference)
