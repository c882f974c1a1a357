"""Computes each kind's mean embedding, from which produce of an unknown kind stands apart."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from kiosk.domain.kinds import get_root_kind
from kiosk.training.data.annotations import LabeledImage
from kiosk.training.data.samples import load_sample
from kiosk.vision.images import FloatArray
from kiosk.vision.model import Model

PROTOTYPES_FILE = "prototypes.npy"
IMAGES_PER_SOURCE = 5
"""Per kind. A limit gives each camera about the same weight."""


def build_prototypes(
    model: Model, images: Sequence[LabeledImage], inherited: Mapping[str, FloatArray]
) -> bytes:
    """Return an .npy file with a row per kind: from `images`, else `inherited`, else zeros."""
    groups = defaultdict(list)
    for image in images:
        if len(image.kinds) == 1:
            groups[min(image.kinds), image.source].append(image)
    sums: dict[str, FloatArray] = {}
    for (kind, _), group in groups.items():
        root_kind = get_root_kind(kind)
        for image in group[:: max(1, len(group) // IMAGES_PER_SOURCE)][:IMAGES_PER_SOURCE]:
            inference = model.run_inference(load_sample(image).image)
            sums[root_kind] = inference.primary_classification.embedding + sums.get(root_kind, 0)
    prototypes = {**inherited, **{kind: row / np.linalg.norm(row) for kind, row in sums.items()}}
    rows = [prototypes.get(get_root_kind(kind), np.float32(0)) for kind in model.manifest.kinds]
    np.save(stream := io.BytesIO(), np.broadcast_arrays(*rows))
    return stream.getvalue()
