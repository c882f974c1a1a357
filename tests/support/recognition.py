"""The shipped model, test catalogues and rendered produce."""

from functools import cache

import numpy as np

from kiosk.app.recognition.recognizer import Recognizer
from kiosk.config.paths import get_resource_directory
from kiosk.config.schema import RecognitionSettings
from kiosk.demo.renderer import SceneRenderer, Solid
from kiosk.demo.sample_produce import get_produce_samples
from kiosk.domain.catalogue import Catalogue, Product, Unit
from kiosk.vision.model import Model

SHIPPED_MODEL_DIRECTORY = get_resource_directory("models")
DEFAULT_SETTINGS = RecognitionSettings()


@cache
def load_shipped_model():
    return Model(DEFAULT_SETTINGS, SHIPPED_MODEL_DIRECTORY)


def make_recognizer(example_store, settings=DEFAULT_SETTINGS):
    return Recognizer(settings, example_store, lambda: SHIPPED_MODEL_DIRECTORY)


def get_sample_image(name):
    return next(sample for sample in get_produce_samples() if sample.name == name).image


def make_product(plu, kind, price=200, **changes):
    return Product(plu, f"{kind or 'Product'} {plu}", Unit.KG, price, kind, **changes)


def make_catalogue(*kinds, extra_products=()):
    products = [make_product(f"{3000 + index}", kind) for index, kind in enumerate(kinds)]
    return Catalogue([*products, *extra_products])


@cache
def draw_novel_fruit(seed, color=(70, 90, 220), radii=(20, 60, 66, 30, 44)):
    """Render a synthetic fruit at a random pose. The default resembles no real kind."""
    rng = np.random.default_rng(seed)
    center, angle = rng.uniform([260, 200], [380, 280]), rng.uniform(0, 7)
    half_axis = (1 if len(radii) == 1 else 90) * np.array([np.cos(angle), np.sin(angle)])
    renderer = SceneRenderer()
    renderer.draw_solid(
        Solid(center - half_axis, center + half_axis, radii, [color], gloss=0.5, coarse_bump=0.6)
    )
    return renderer.image


def make_embeddings(cluster_index, count, seed=0):
    """Return `count` unit vectors scattered around one of 32 orthogonal directions."""
    rows = np.random.default_rng([cluster_index, seed]).normal(0, 0.06, (count, 32))
    rows[:, cluster_index] += 1
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
