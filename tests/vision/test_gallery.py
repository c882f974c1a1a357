import numpy as np
import pytest

from kiosk.vision.gallery import Gallery, count_confusions
from tests.support.recognition import make_embeddings


def test_gallery_discounts_variation_within_products():
    rng = np.random.default_rng(0)

    def sample(product_sign, count, bag_offset):
        rows = np.column_stack(
            [
                np.ones(count),
                np.full(count, 0.15 * product_sign),
                rng.normal(bag_offset, 0.5, count),
            ]
        )
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)

    # Product A was mostly taught in a bag and B loose; the queries are the other way round.
    gallery = Gallery({"A": sample(1, 200, 0.5), "B": sample(-1, 200, -0.5)})

    assert (gallery.compute_similarity(sample(1, 50, -0.5)).argmax(axis=1) == 0).mean() > 0.9


def test_gallery_best_similarity_is_one_for_its_only_example():
    examples = {"A": make_embeddings(0, 1), "B": make_embeddings(1, 30)}

    assert Gallery(examples).compute_similarity(examples["A"][0]).max() == pytest.approx(1)


def test_confusions_count_only_overlapping_groups():
    groups = [make_embeddings(0, 20), make_embeddings(1, 20), make_embeddings(1, 20, seed=1)]

    confusions = count_confusions(groups)

    assert confusions[0].sum() == confusions[:, 0].sum() == 0
    assert confusions[1, 2] + confusions[2, 1] > 10
