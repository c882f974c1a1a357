"""Foreground masks from a white background, a polygon or a coarse probability map."""

import cv2
import numpy as np

from kiosk.training.data.annotations import ObjectAnnotation
from kiosk.training.data.samples import Mask
from kiosk.vision.geometry import downscale_image
from kiosk.vision.images import FloatArray, RgbImage

WHITE_THRESHOLD = 232
GRABCUT_SIZE = 128
MIN_OBJECT_AREA_FRACTION = 0.12
"""Contours with less than this fraction of the largest contour's area are discarded as noise."""
SPLIT_DISTANCE_FRACTION = 0.72
"""Touching objects are split where the distance transform is below this fraction of its peak."""


def segment_white_background(image: RgbImage) -> Mask | None:
    """Return the foreground mask of `image`, or None if its background is not white."""
    background = _select_border_components(image.min(axis=2) > WHITE_THRESHOLD)
    if compute_border_coverage(background) < 0.6:
        return None
    # Soft shadows are light grey, and rotated images have black corners.
    shadow = (np.ptp(image, axis=2) < 22) & (image.min(axis=2) > 170)
    background = _select_border_components((background > 0) | shadow | (image.max(axis=2) < 10))
    return _apply_opening(1 - background)


def segment_skin(image: RgbImage) -> Mask:
    """Return the mask of a hand against a plain wall, which has a lower Cr value than any skin."""
    cr_channel = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)[..., 1], (3, 3), 0)
    _, mask = cv2.threshold(cr_channel, 0, 1, cv2.THRESH_OTSU)
    return _apply_opening(np.asarray(mask))


def remove_plastic_bag(mask: Mask, image: RgbImage) -> Mask:
    """Remove the light, low-chroma part of `mask`, which is the empty part of a plastic bag."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32)
    background_chroma = np.median(lab[mask == 0][:, 1:], axis=0)
    chroma_distance = np.linalg.norm(lab[..., 1:] - background_chroma, axis=2)
    produce_mask = _apply_opening(mask * ((chroma_distance > 12) | (lab[..., 0] < 80)))
    return produce_mask if produce_mask.sum() > 0.03 * mask.sum() else mask


def rasterize_objects(objects: tuple[ObjectAnnotation, ...], image: RgbImage) -> Mask:
    """Return the union of the objects' polygons, with the height and width of `image`."""
    mask = np.zeros(image.shape[:2], np.uint8)
    for annotation in objects:
        cv2.fillPoly(mask, [annotation.polygon.round().astype(np.int32)], (1,))
    return mask


def refine_mask(image: RgbImage, probability_map: FloatArray) -> Mask:
    """Align the coarse foreground `probability_map` with the edges in `image`, using GrabCut."""
    thumbnail = downscale_image(image, GRABCUT_SIZE)
    prior = cv2.resize(probability_map, thumbnail.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    grabcut_classes = np.array([cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD], np.uint8)
    labels = grabcut_classes[np.digitize(prior, [0.08, 0.5, 0.97])]
    if 20 < np.count_nonzero(prior > 0.5) < prior.size - 20:
        background_gmm, foreground_gmm = np.zeros((1, 65)), np.zeros((1, 65))
        cv2.grabCut(
            thumbnail,
            labels,
            (0, 0, 0, 0),
            background_gmm,
            foreground_gmm,
            1,
            cv2.GC_INIT_WITH_MASK,
        )
    soft_mask = cv2.GaussianBlur(np.isin(labels, grabcut_classes[2:]).astype(np.float32), (3, 3), 0)
    return _apply_opening((cv2.resize(soft_mask, image.shape[1::-1]) > 0.5).astype(np.uint8))


def extract_objects(
    mask: Mask, kind: str, split_touching: bool = False
) -> tuple[ObjectAnnotation, ...]:
    """Return an annotation of `kind` for each connected component of `mask`.

    With `split_touching`, a component made of several round objects yields one for each.
    """
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    max_area = max(map(cv2.contourArea, contours), default=0)
    components = tuple(
        ObjectAnnotation(kind, contour.reshape(-1, 2).astype(np.float32), is_segmented=True)
        for contour in contours
        if cv2.contourArea(contour) > max(MIN_OBJECT_AREA_FRACTION * max_area, 30)
    )
    if not split_touching:
        return components
    return tuple(
        annotation for component in components for annotation in _split_component(component, mask)
    )


def compute_border_coverage(mask: Mask) -> float:
    """Return the fraction of the border pixels of `mask` that are set."""
    return float(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean())


def _split_component(component: ObjectAnnotation, image_mask: Mask) -> list[ObjectAnnotation]:
    mask = rasterize_objects((component,), image_mask)
    distances = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    markers = (distances > SPLIT_DISTANCE_FRACTION * distances.max()).astype(np.uint8)
    label_count, _, stats, centroids = cv2.connectedComponentsWithStats(markers)
    is_elongated = stats[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max() > 1.2 * distances.max()
    if label_count <= 2 or is_elongated:
        return [component]
    points = np.argwhere(mask)[:, ::-1].astype(np.float32)
    labels = np.linalg.norm(points[:, None] - centroids[1:], axis=2).argmin(axis=1)
    hulls = (cv2.convexHull(points[labels == label]) for label in np.unique(labels))
    return [
        ObjectAnnotation(component.kind, np.asarray(hull).reshape(-1, 2), is_segmented=True)
        for hull in hulls
    ]


def _select_border_components(region: np.typing.NDArray[np.bool_]) -> Mask:
    padded_region = np.pad(region.astype(np.uint8), 1, constant_values=1)
    cv2.floodFill(padded_region, None, (0, 0), (2,))
    mask: Mask = (padded_region[1:-1, 1:-1] == 2).astype(np.uint8)
    return mask


def _apply_opening(mask: Mask) -> Mask:
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)))
