import pytest

from kiosk.training.recipe import NetworkRole, read_recipe
from kiosk.util.errors import KioskError


def test_recipe_applies_overrides_to_file(tmp_path):
    recipe_path = tmp_path / "recipe.yaml"
    recipe_path.write_text("detector: {steps: 5, batch: 4}")

    recipe = read_recipe(recipe_path, ["detector.steps=9"])

    hyperparameters = recipe.get_hyperparameters(NetworkRole.DETECTOR)
    assert (hyperparameters.steps, hyperparameters.batch) == (9, 4)


@pytest.mark.parametrize("override", ["detector.stepz=9", "seed", "design.network=yolov9", "a.b=1"])
def test_recipe_error_names_invalid_key(override):
    with pytest.raises(KioskError, match=override.partition("=")[0]):
        read_recipe(None, [override])


def test_recipe_start_is_case_insensitive():
    assert read_recipe(None, ["start=Pretrained"]).pretrained_model_path is None
