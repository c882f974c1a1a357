"""Box arithmetic, letterboxing and cropping, shared by training and inference.

A box is `[x1, y1, x2, y2]` in pixels.
"""

import math

import cv2
import numpy as np

from kiosk.vision.images import FloatArray, RgbImage

PADDING_COLOR = (114, 114, 114)
MAX_STRIDE = 32
CROP_MARGIN = 0.1


def resize_image(image: RgbImage, width: int, height: int) -> RgbImage:
    # Repeated halving is a fast box filter, which keeps the final bilinear step from aliasing.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half_size = image.shape[1] // 2, image.shape[0] // 2
        image = np.asarray(cv2.resize(image, half_size, interpolation=cv2.INTER_LINEAR))
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR))


def downscale_image(image: RgbImage, max_side: int) -> RgbImage:
    """Scale `image` down, never up, so that no side exceeds `max_side`."""
    return image if max(image.shape[:2]) <= max_side else _scale_longer_side(image, max_side)


def letterbox_image(image: RgbImage, size: int, multiple: int = MAX_STRIDE) -> RgbImage:
    """Scale the longer side to `size`, then pad the right and bottom edges to a `multiple`."""
    scaled_image = _scale_longer_side(image, size)
    bottom_padding, right_padding = (-side % multiple for side in scaled_image.shape[:2])
    padding = 0, bottom_padding, 0, right_padding
    return np.asarray(
        cv2.copyMakeBorder(scaled_image, *padding, cv2.BORDER_CONSTANT, value=PADDING_COLOR)
    )


def compute_square_bounds(image: RgbImage, xyxy: FloatArray) -> tuple[int, int, int]:
    """Return `(left, top, side)` of the square around `xyxy`, shifted to lie inside `image`."""
    height, width = image.shape[:2]
    x1, y1, x2, y2 = xyxy.tolist()
    side = max(math.ceil(max(x2 - x1, y2 - y1) * (1 + CROP_MARGIN)), 2)
    side = min(side, max(height, width))
    left = max(0, min(round((x1 + x2 - side) / 2), width - side))
    top = max(0, min(round((y1 + y2 - side) / 2), height - side))
    return left, top, side


def crop_square(image: RgbImage, xyxy: FloatArray, size: int) -> RgbImage:
    left, top, side = compute_square_bounds(image, xyxy)
    return letterbox_image(image[top : top + side, left : left + side], size, multiple=size)


def get_image_box(image: RgbImage) -> FloatArray:
    return np.array([0, 0, image.shape[1], image.shape[0]], np.float32)


def compute_enclosing_box(boxes: FloatArray) -> FloatArray:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def compute_area(boxes: FloatArray) -> FloatArray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def compute_intersection(first_boxes: FloatArray, second_boxes: FloatArray) -> FloatArray:
    """Return the pairwise intersection areas, with a row for each of `first_boxes`."""
    top_left = np.maximum(first_boxes[:, None, :2], second_boxes[None, :, :2])
    bottom_right = np.minimum(first_boxes[:, None, 2:], second_boxes[None, :, 2:])
    intersection: FloatArray = np.maximum(bottom_right - top_left, 0).prod(axis=2)
    return intersection


def compute_iou(first_boxes: FloatArray, second_boxes: FloatArray) -> FloatArray:
    intersection = compute_intersection(first_boxes, second_boxes)
    area_sum = compute_area(first_boxes)[:, None] + compute_area(second_boxes)
    union: FloatArray = np.maximum(area_sum - intersection, 1e-9)
    return intersection / union


def _scale_longer_side(image: RgbImage, size: int) -> RgbImage:
    scale = size / max(image.shape[:2])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    return resize_image(image, width, height)
