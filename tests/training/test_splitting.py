import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from kiosk.training.data.duplicates import group_duplicates
from kiosk.training.data.splitting import split_images
from kiosk.training.formats import load_annotated_images
from tests.support.labels import make_platter_image, write_files


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    """Class directories of 100 apples, 30 leeks and 1 quince, all on the same background."""
    kinds = ["apple"] * 100 + ["leek"] * 30 + ["quince"]
    files = {f"{kind}/{index}.jpg": make_platter_image(index) for index, kind in enumerate(kinds)}
    return write_files(tmp_path_factory.mktemp("source"), files)


@pytest.fixture(scope="module")
def images(source_directory):
    return load_annotated_images(source_directory)


def count_kinds(split):
    return [dict(Counter(kind for image in subset for kind in image.kinds)) for subset in split]


def get_file_names(split):
    return [{image.path.name for image in subset} for subset in split]


def test_split_is_stratified_by_kind(images):
    assert count_kinds(split_images(images, 0)) == [
        {"apple": 81, "leek": 24, "quince": 1},
        {"apple": 9, "leek": 3},
        {"apple": 10, "leek": 3},
    ]


def test_split_depends_on_seed_but_not_path_or_order(source_directory, images, tmp_path):
    copied_images = load_annotated_images(shutil.copytree(source_directory, tmp_path / "copy"))
    copied_images.reverse()

    file_names = get_file_names(split_images(copied_images, 1))

    assert file_names == get_file_names(split_images(images, 1))
    assert file_names != get_file_names(split_images(copied_images, 2))


def test_split_handles_extreme_fractions_and_no_images(images):
    assert split_images(images, 0, 0, 0) == (images, [], [])
    assert count_kinds(split_images(images, 0, 1, 1))[0] == {"apple": 1, "leek": 1, "quince": 1}
    assert split_images([], 0) == ([], [], [])


def test_split_keeps_training_image_for_co_occurring_kind(images):
    images = [replace(image, kinds=image.kinds | {f"rare-{image.path.stem}"}) for image in images]

    assert split_images(images, 0, 0.9, 0.9).train == images


def test_split_keeps_duplicates_in_one_subset(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(20):
        image = make_platter_image(7 * index)
        next_frame = 0.9 * np.roll(image, 1, axis=1) + rng.normal(0, 5, image.shape)
        files = {"first.jpg": image, "copy.png": image, "next.jpg": next_frame.astype(np.uint8)}
        write_files(tmp_path, {f"apple/{index}-{name}": content for name, content in files.items()})
        small_image = Image.fromarray(image).resize((150, 112))
        small_image.save(tmp_path / f"apple/{index}-small.jpg", quality=60)

    split = split_images(load_annotated_images(tmp_path), 0)

    group_sizes = [Counter(name.split("-")[0] for name in names) for names in get_file_names(split)]
    assert [len(subset) for subset in group_sizes] == [16, 2, 2]
    assert {size for subset in group_sizes for size in subset.values()} == {4}


def test_duplicates_group_long_burst_and_roboflow_copies(tmp_path):
    rng = np.random.default_rng(0)
    files = {
        f"{index}.jpg": make_platter_image(0) + rng.integers(0, 9, (240, 320, 1), np.uint8)
        for index in range(150)
    }
    files["a_jpg.rf.01.jpg"] = make_platter_image(50)
    files["a_jpg.rf.02.jpg"] = make_platter_image(50)[::-1]

    groups = group_duplicates(sorted(write_files(tmp_path / "dataset", files).iterdir()))

    assert sorted(map(len, groups)) == [2, 150]


def test_duplicates_match_only_repeated_frames_of_real_camera(dataset_directory):
    paths = sorted((dataset_directory / "train/platter/orange").iterdir())

    groups = [{paths[index].stem for index in group} for group in group_duplicates(paths)]

    assert {f"bagged-1-TO-B-{frame}" for frame in (18, 19, 20)} in groups
    assert len(groups) > 0.95 * len(paths)
