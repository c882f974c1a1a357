"""`kiosk model train` and `kiosk model preview`."""

from pathlib import Path
from typing import Annotated

import typer

from kiosk.cli.model.options import DEFAULT_RUN_PATH, require_training_packages

MAX_PREVIEW_IMAGE_COUNT = 40

DatasetArgument = Annotated[
    list[Path], typer.Argument(metavar="DIR...", help="Labelled photos, or directories of them.")
]
RecipeOption = Annotated[
    Path | None, typer.Option("--recipe", help="YAML that overrides the defaults.")
]
OverridesOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, as `detector.steps=500`."),
]

app = typer.Typer()


@app.command("train")
def train_model(
    dataset_directories: DatasetArgument,
    run_path: Annotated[
        Path, typer.Option("--run", help="The directory for checkpoints and results.")
    ] = DEFAULT_RUN_PATH,
    recipe_path: RecipeOption = None,
    overrides: OverridesOption = None,
    validation_directories: Annotated[
        list[Path] | None,
        typer.Option(
            "--validation", help="More photos for a new model's thresholds; never trained on."
        ),
    ] = None,
) -> None:
    """Fine-tune the shipped model, or train a new one. Run it again to resume after a kill."""
    require_training_packages()
    from kiosk.training.recipe import read_recipe
    from kiosk.training.run_directory import RECIPE_FILE, RunDirectory

    run_directory = RunDirectory(run_path)
    if not recipe_path and run_directory.is_initialized:
        recipe_path = run_path / RECIPE_FILE
    recipe = read_recipe(recipe_path, overrides or [])

    # Imported after the recipe is validated, because importing torch takes seconds.
    from kiosk.training.pipeline import TrainingPipeline

    absolute_directories = [directory.resolve() for directory in dataset_directories]
    pipeline = TrainingPipeline(
        run_directory, absolute_directories, recipe, validation_directories or []
    )
    print(pipeline.format_summary())
    pipeline.run()
    for role, history in pipeline.histories.items():
        if elapsed_s := history.elapsed_s:
            wait_fraction = history.data_wait_s / elapsed_s
            print(f"The {role} took {elapsed_s:.0f} s, {wait_fraction:.0%} waiting for data.")
    print(f"See {run_path / 'curves.png'}. Next: kiosk model eval {run_path}")


@app.command("preview")
def preview_augmentation(
    dataset_directories: DatasetArgument,
    output_path: Annotated[Path, typer.Option("--out", help="The PNG file to write.")] = Path(
        "augmentation.png"
    ),
    recipe_path: RecipeOption = None,
    overrides: OverridesOption = None,
) -> None:
    """Draw what each augmentation does to these photos. Needs no torch."""
    from kiosk.training.augmentation.preview import draw_augmentation_preview
    from kiosk.training.augmentation.synthesis import SceneGenerator
    from kiosk.training.data.cache import build_dataset, list_texture_files
    from kiosk.training.recipe import read_recipe
    from kiosk.training.run_directory import collect_images

    recipe = read_recipe(recipe_path, overrides or [])
    images = collect_images(dataset_directories)
    step = 1 + len(images) // MAX_PREVIEW_IMAGE_COUNT
    dataset = build_dataset(images[::step], list_texture_files(dataset_directories))
    scene_generator = SceneGenerator(
        dataset.samples, dataset.textures, recipe.scene_size, recipe.augmentation
    )
    draw_augmentation_preview(scene_generator).save(output_path, "PNG")
    print(f"Wrote {output_path}")
