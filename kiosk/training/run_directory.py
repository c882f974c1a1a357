"""A training run's directory: its recipe, its dataset split and its exported model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kiosk.config.settings import read_yaml
from kiosk.training.data.annotations import LabeledImage
from kiosk.training.data.splitting import split_images
from kiosk.training.formats import load_annotated_images
from kiosk.training.recipe import Recipe
from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError
from kiosk.vision.manifest import MANIFEST_FILE

RECIPE_FILE = "recipe.yaml"
SPLIT_FILE = "photos.json"
MODEL_DIRECTORY_NAME = "model"


class SplitRecord(BaseModel):
    """The content of `SPLIT_FILE`. An image that is in none of the three lists is unused."""

    model_config = ConfigDict(populate_by_name=True)

    dataset_directories: Annotated[list[Path], Field(alias="folders")]
    fingerprint: str
    train: list[Path]
    validation: list[Path]
    test: list[Path]


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @property
    def is_initialized(self) -> bool:
        return (self.path / SPLIT_FILE).is_file()

    def read_recipe(self) -> Recipe:
        return read_yaml(self.path / RECIPE_FILE, Recipe)

    def read_split(self) -> SplitRecord:
        split_path = self.path / SPLIT_FILE
        try:
            return SplitRecord.model_validate_json(split_path.read_bytes())
        except ValidationError as error:
            raise KioskError(f"{split_path} is corrupt; train again with another --run") from error

    def load_test_images(self) -> list[LabeledImage]:
        split = self.read_split()
        if not (test_paths := set(split.test)):
            raise KioskError(f"the run in {self.path} has no test images; pass a dataset directory")
        images = relabel_images(
            collect_images(split.dataset_directories), self.read_recipe().relabel
        )
        return [image for image in images if image.path in test_paths]

    def initialize_run(
        self,
        dataset_directories: list[Path],
        images: Sequence[LabeledImage],
        fingerprint: str,
        recipe: Recipe,
    ) -> SplitRecord:
        """Write the recipe and the split, reusing the stored split if there are checkpoints.

        Raises `KioskError` if those checkpoints have a different `fingerprint` or `recipe`.
        """
        if self.is_initialized and any(self.path.glob("*.pt")):
            split = self.read_split()
            has_same_dataset = split.fingerprint == fingerprint
            if not (has_same_dataset and recipe.is_checkpoint_compatible(self.read_recipe())):
                changed_input = "recipe" if has_same_dataset else "dataset"
                raise KioskError(
                    f"{self.path} was trained with another {changed_input}; "
                    "pass a new directory with --run, or delete that one"
                )
        else:
            split = _create_split(dataset_directories, images, fingerprint, recipe)
        self.path.mkdir(parents=True, exist_ok=True)
        recipe_yaml = yaml.safe_dump(recipe.model_dump(mode="json"), sort_keys=False)
        save_atomically(self.path / RECIPE_FILE, recipe_yaml.encode())
        split_json = split.model_dump_json(indent=1, by_alias=True)
        save_atomically(self.path / SPLIT_FILE, split_json.encode())
        return split


def find_model_directory(path: Path) -> Path:
    """Return `path` if it is a model directory, or the model directory of the run at `path`."""
    for directory in (path, path / MODEL_DIRECTORY_NAME):
        if (directory / MANIFEST_FILE).exists():
            return directory
    raise KioskError(f"{path} holds no model or finished run; run `kiosk model train DIR` first")


def collect_images(dataset_directories: Sequence[Path]) -> list[LabeledImage]:
    """Return the labelled images in all of `dataset_directories`, deduplicated by path."""
    images_by_path = {
        image.path: image
        for directory in dataset_directories
        for image in load_annotated_images(directory)
    }
    return list(images_by_path.values())


def relabel_images(
    images: Sequence[LabeledImage], kind_by_glob: dict[str, str]
) -> list[LabeledImage]:
    """Replace the kind of each image that matches a glob and has no object annotations."""

    def relabel_image(image: LabeledImage) -> LabeledImage:
        kinds = [kind for glob, kind in kind_by_glob.items() if image.path.match(glob)]
        return replace(image, kinds=frozenset(kinds[:1])) if kinds and not image.objects else image

    return [relabel_image(image) for image in images]


def _create_split(
    dataset_directories: list[Path],
    images: Sequence[LabeledImage],
    fingerprint: str,
    recipe: Recipe,
) -> SplitRecord:
    holdout = recipe.held_out
    dataset_kinds = {kind for image in images for kind in image.kinds}
    unknown_kinds = {*recipe.kinds, *holdout.kinds} - dataset_kinds
    unknown_sources = set(holdout.sources) - {image.source for image in images}
    if unknown_names := sorted(unknown_kinds | unknown_sources):
        raise KioskError(
            f"no image has the kind or source {', '.join(unknown_names)}; "
            "correct kinds, held_out.kinds or held_out.sources in the recipe"
        )
    if recipe.kinds:
        images = [image for image in images if image.kinds <= set(recipe.kinds)]
    # The seed is fixed, so that runs that differ only in recipe.seed are comparable.
    split = split_images(images, 0, holdout.test, holdout.validation)
    held_out_paths = {
        image.path
        for image in split.train
        if image.source in holdout.sources or image.kinds & set(holdout.kinds)
    }
    if len(held_out_paths) == len(split.train):
        raise KioskError("the training split is empty; reduce held_out.sources or held_out.kinds")
    return SplitRecord(
        dataset_directories=dataset_directories,
        fingerprint=fingerprint,
        train=[image.path for image in split.train if image.path not in held_out_paths],
        validation=sorted([*held_out_paths, *(image.path for image in split.validation)]),
        test=[image.path for image in split.test],
    )
