import numpy as np

from kiosk.config.paths import get_resource_directory
from kiosk.vision.class_index import UNTAUGHT_SIMILARITY
from kiosk.vision.fusion import add_taught_evidence
from kiosk.vision.manifest import read_manifest

THRESHOLDS = read_manifest(get_resource_directory("models")).thresholds
CONFIDENT_PROBABILITIES = np.array([0.995, 0.005], np.float32)


def compute_top_probability(*taught_similarities):
    similarity = np.array(
        [UNTAUGHT_SIMILARITY, UNTAUGHT_SIMILARITY, *taught_similarities], np.float32
    )
    return add_taught_evidence(CONFIDENT_PROBABILITIES, similarity, THRESHOLDS)[0]


def test_taught_evidence_ignores_many_dissimilar_products():
    assert compute_top_probability(*np.linspace(0, 0.2, 500)) > 0.99


def test_taught_evidence_counts_one_similar_product():
    assert compute_top_probability(*np.linspace(0, 0.2, 500), 0.5) < 0.96
