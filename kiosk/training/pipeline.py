"""A training run: prepares the dataset, trains each network, exports and tunes the model."""

import io
import json
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from kiosk.config.schema import RecognitionSettings
from kiosk.domain.recognition import HAND, NOT_PRODUCE
from kiosk.training.anchors import cluster_anchors
from kiosk.training.augmentation.preview import draw_augmentation_preview
from kiosk.training.augmentation.synthesis import SceneGenerator
from kiosk.training.augmentation.transforms import generate_composite_sample
from kiosk.training.data.batches import BatchSource
from kiosk.training.data.cache import compute_fingerprint, list_texture_files, load_cached_dataset
from kiosk.training.data.samples import Sample, SegmentedSample
from kiosk.training.device import DEVICE, get_default_worker_count
from kiosk.training.evaluation.plots import save_training_curves
from kiosk.training.evaluation.thresholds import tune_thresholds
from kiosk.training.export import TrainedModel, export_model, write_manifest
from kiosk.training.networks.classifier import ClassifierNetwork, build_vit
from kiosk.training.networks.detector import DetectorNetwork
from kiosk.training.networks.registry import build_detector, get_detector_spec
from kiosk.training.onnx_import import PretrainedModel
from kiosk.training.recipe import NetworkRole, Recipe
from kiosk.training.run_directory import (
    MODEL_DIRECTORY_NAME,
    RunDirectory,
    collect_images,
    find_model_directory,
    relabel_images,
)
from kiosk.training.tasks.base import Task
from kiosk.training.tasks.classification import ClassificationTask, initialize_class_head
from kiosk.training.tasks.detection import DetectionTask
from kiosk.training.tasks.replay import ReplayConfig
from kiosk.training.taxonomy import load_synsets_by_kind
from kiosk.training.trainer import History, Trainer
from kiosk.util.atomic_file import save_atomically
from kiosk.vision.manifest import Thresholds
from kiosk.vision.model import Model

ANCHOR_SAMPLE_COUNT = 500
HEAD_INIT_SAMPLES_PER_KIND = 50
MAX_VALIDATION_SAMPLE_COUNT = 120


class Phase(StrEnum):
    """The values appear in the names of checkpoints and model directories."""

    TRIAL = "trial"
    """With `held_out.absorb` only: the first half of the steps, without the validation split."""
    FINAL = "final"


class TrainingPipeline:
    """Construction initialises `run_directory` and loads the dataset; `run` does the training.

    The images in `validation_directories` only tune thresholds, and are never trained on.
    """

    def __init__(
        self,
        run_directory: RunDirectory,
        dataset_directories: list[Path],
        recipe: Recipe,
        validation_directories: Sequence[Path] = (),
    ) -> None:
        self.recipe = recipe
        self._directory = run_directory.path
        self._validation_directories = validation_directories
        self._pretrained_model = None
        if model_path := recipe.pretrained_model_path:
            self._pretrained_model = PretrainedModel(find_model_directory(model_path), recipe)
        images = relabel_images(collect_images(dataset_directories), recipe.relabel)
        texture_paths = list_texture_files(dataset_directories)
        fingerprint = compute_fingerprint(images, texture_paths)
        split = run_directory.initialize_run(dataset_directories, images, fingerprint, recipe)
        labeling_model = None
        if self._pretrained_model and recipe.foreground == "detector":
            settings = RecognitionSettings(namer=False)
            labeling_model = Model(settings, self._pretrained_model.directory)
        dataset = load_cached_dataset(images, texture_paths, self._directory.parent, labeling_model)
        samples_by_path = {sample.labeled_image.path: sample for sample in dataset.samples}
        self._training_samples = [samples_by_path[path] for path in sorted(split.train)]
        self._validation_samples = [samples_by_path[path] for path in split.validation]
        self._textures = dataset.textures
        self.kinds = self._get_kinds(Phase.FINAL)
        self.histories: dict[NetworkRole, History] = {}

    def format_summary(self) -> str:
        existing_kinds, target = {HAND, NOT_PRODUCE}, "new networks"
        if self._pretrained_model:
            existing_kinds.update(self._pretrained_model.manifest.kinds)
            target = f"the model in {self._pretrained_model.directory}"
        if self.recipe.is_backbone_frozen:
            target = f"the last layers of {target}"
        new_kinds = [kind for kind in self.kinds if kind not in existing_kinds]
        return (
            f"Training {target} on {DEVICE.type}, with {len(self._training_samples)} photos and "
            f"{len(self._validation_samples)} more for validation.\n"
            f"New kinds: {', '.join(new_kinds) or 'none'}."
        )

    def run(self) -> None:
        """Run every phase, resuming from checkpoints.

        The trial model stays in `trial/`. `model/` is created by a rename, so it is never partial.
        """
        thresholds = None
        for phase in list(Phase) if self.recipe.held_out.absorb else [Phase.FINAL]:
            phase_directory = self._directory / phase
            manifest = export_model(
                self._train_networks(phase), phase_directory, phase is Phase.FINAL
            )
            if self.recipe.has_new_class_head:
                thresholds = thresholds or self._tune_thresholds(phase_directory)
                manifest = manifest.model_copy(update={"thresholds": thresholds})
                write_manifest(manifest, phase_directory)
        model_directory = self._directory / MODEL_DIRECTORY_NAME
        shutil.rmtree(model_directory, ignore_errors=True)
        (self._directory / Phase.FINAL).rename(model_directory)

    def _train_networks(self, phase: Phase) -> TrainedModel:
        samples = self._get_training_samples(phase)
        scene_generator = self._create_scene_generator(samples)
        draw_augmentation_preview(scene_generator).save(self._directory / "augmentation.png")
        class_indices = [self.kinds.index(kind) for kind in self._get_kinds(phase)]
        detector = self._train_detector(phase, scene_generator)
        close_up_generator = self._create_scene_generator(samples, is_close_up=True)
        classifier = None
        if self.recipe.with_namer:
            classifier = self._train_classifier(phase, close_up_generator, class_indices)
        return TrainedModel(
            recipe=self.recipe,
            pretrained_model=self._pretrained_model,
            kinds=self.kinds,
            class_indices=class_indices,
            samples=samples,
            scene_generator=scene_generator,
            close_up_generator=close_up_generator,
            detector=detector,
            classifier=classifier,
        )

    def _train_detector(self, phase: Phase, scene_generator: SceneGenerator) -> DetectorNetwork:
        torch.manual_seed(self.recipe.seed)
        if self._pretrained_model:
            network = self._pretrained_model.load_detector(self.kinds)
        else:
            network = self._create_detector(scene_generator)
        generate_sample = partial(
            generate_composite_sample,
            generate_sample=scene_generator.generate_sample,
            config=self.recipe.augmentation,
        )
        task = DetectionTask(self.kinds, network, self.recipe)
        trained_network = self._run_task(task, NetworkRole.DETECTOR, phase, generate_sample)
        assert isinstance(trained_network, DetectorNetwork)
        return trained_network

    def _train_classifier(
        self, phase: Phase, scene_generator: SceneGenerator, class_indices: list[int]
    ) -> ClassifierNetwork:
        torch.manual_seed(self.recipe.seed)
        network = self._load_initial_classifier()
        image_counts = None
        if self.recipe.has_new_class_head:
            samples = self._get_training_samples(phase)
            counts = Counter(kind for sample in samples for kind in sample.kinds)
            image_counts = [counts[kind] for kind in self.kinds]
        task = ClassificationTask(self.kinds, network, self.recipe, class_indices, image_counts)
        trained_network = self._run_task(
            task, NetworkRole.CLASSIFIER, phase, scene_generator.generate_sample
        )
        assert isinstance(trained_network, ClassifierNetwork)
        if self.recipe.has_new_class_head:
            self._apply_wise_ft(trained_network)
        return trained_network

    def _run_task(
        self,
        task: Task,
        role: NetworkRole,
        phase: Phase,
        generate_sample: Callable[[np.random.Generator], Sample],
    ) -> nn.Module:
        """Train from the latest checkpoint to the end of `phase`. Return the network on the CPU."""
        recipe, hyperparameters = self.recipe, self.recipe.get_hyperparameters(role)
        if replay_config := self._create_replay_config():
            task.enable_replay(replay_config)
        trainer = Trainer(task, hyperparameters, recipe.ema)
        checkpoint_path = self._directory / f"{role}-{phase}.pt"
        for path in (checkpoint_path, self._directory / f"{role}-{Phase.TRIAL}.pt"):
            if path.exists():
                trainer.load_checkpoint(path)
                break
        worker_count = get_default_worker_count() if recipe.workers is None else recipe.workers
        batch_source = BatchSource(
            generate_sample, task.collate, hyperparameters.batch, recipe.seed, worker_count
        )
        last_step = hyperparameters.steps // (2 if phase is Phase.TRIAL else 1)
        validation_samples = self._select_validation_samples(phase)
        trainer.train_network(batch_source, last_step, checkpoint_path, validation_samples)
        self.histories[role] = trainer.history
        self._save_histories()
        return trainer.copy_network().cpu()

    def _create_replay_config(self) -> ReplayConfig | None:
        if not (self._pretrained_model and self.recipe.is_backbone_frozen):
            return None
        # Give each replayed kind the same weight as each kind in the dataset.
        dataset_kinds = {kind for sample in self._training_samples for kind in sample.kinds}
        return ReplayConfig(
            buffer=self._pretrained_model.load_replay_buffer(),
            pretrained_class_mask=self._pretrained_model.get_class_mask(self.kinds),
            loss_weight=len(self._pretrained_model.manifest.kinds) / len(dataset_kinds),
        )

    def _create_detector(self, scene_generator: SceneGenerator) -> DetectorNetwork:
        architecture, anchors = self.recipe.design, torch.empty(0, 2)
        if anchor_count := get_detector_spec(architecture).anchor_count:
            if self.recipe.held_out.absorb:
                # Anchors are not in checkpoints, so both phases must compute the same ones.
                scene_generator = self._create_scene_generator(self._training_samples)
            rng = np.random.default_rng(0)
            boxes = np.concatenate(
                [scene_generator.generate_sample(rng).boxes for _ in range(ANCHOR_SAMPLE_COUNT)]
            )
            anchors = torch.from_numpy(cluster_anchors(boxes[:, 2:] - boxes[:, :2], anchor_count))
        return build_detector(
            architecture, len(self.kinds), anchors, pretrained=self.recipe.start != "random"
        )

    def _load_initial_classifier(self) -> ClassifierNetwork:
        """Return the classifier before training. Its weights are cached in the run directory."""
        input_size, weights_path = self.recipe.namer_size, self._directory / "namer-start.pt"
        if self._pretrained_model:
            network = self._pretrained_model.load_classifier(self.kinds)
        else:
            vit = build_vit(input_size, pretrained=not weights_path.exists())
            network = ClassifierNetwork(vit, len(self.kinds))
        if weights_path.exists():
            network.load_state_dict(torch.load(weights_path))
        elif self.recipe.has_new_class_head:
            initialize_class_head(network, self.kinds, self._select_head_samples(), input_size)
            torch.save(network.cpu().state_dict(), buffer := io.BytesIO())
            save_atomically(weights_path, buffer.getvalue())
        return network

    def _select_head_samples(self) -> list[Sample]:
        """Return random single-kind samples of each kind that the taxonomy has no synset for."""
        rng, head_samples = np.random.default_rng(self.recipe.seed), []
        for kind in self.kinds:
            if load_synsets_by_kind().get(kind):
                continue
            training_samples, validation_samples = (
                [sample for sample in subset if sample.kinds == {kind}]
                for subset in (self._training_samples, self._validation_samples)
            )
            # A held-out kind also needs initial weights, although the trial phase ignores them.
            candidates = training_samples or validation_samples
            indices = rng.permutation(len(candidates))[:HEAD_INIT_SAMPLES_PER_KIND]
            head_samples += [candidates[index].sample for index in indices]
        return head_samples

    def _apply_wise_ft(self, classifier: ClassifierNetwork) -> None:
        """Interpolate `classifier` towards its initial weights, in place, by `namer_drift`."""
        weights = classifier.state_dict()
        for name, initial_weight in self._load_initial_classifier().state_dict().items():
            if name.startswith(ClassifierNetwork.PRETRAINED_PREFIXES):
                weights[name].lerp_(initial_weight, 1 - self.recipe.namer_drift)

    def _tune_thresholds(self, model_directory: Path) -> Thresholds:
        model = Model(RecognitionSettings(), model_directory)
        scene_generator = self._create_scene_generator(self._validation_samples)
        images = [sample.labeled_image for sample in self._validation_samples]
        holdout = self.recipe.held_out
        if holdout.sources:
            # On a training camera the model is more accurate than it would be in a new shop.
            images = [
                image
                for image in images
                if image.source in holdout.sources or image.kinds & set(holdout.kinds)
            ]
        images += collect_images(self._validation_directories)
        return tune_thresholds(model, images, scene_generator, self.recipe)

    def _save_histories(self) -> None:
        curves = {
            role: history.model_dump(by_alias=True) for role, history in self.histories.items()
        }
        (self._directory / "curves.json").write_text(json.dumps(curves))
        save_training_curves(self.histories, self._directory / "curves.png")

    def _get_training_samples(self, phase: Phase) -> list[SegmentedSample]:
        if phase is Phase.FINAL and self.recipe.held_out.absorb:
            return self._training_samples + self._validation_samples
        return self._training_samples

    def _select_validation_samples(self, phase: Phase) -> list[Sample]:
        """Return an evenly spaced subset of the validation samples whose kinds `phase` has."""
        phase_kinds = set(self._get_kinds(phase))
        samples = [segmented_sample.sample for segmented_sample in self._validation_samples]
        samples = [sample for sample in samples if sample.kinds <= phase_kinds]
        return samples[:: 1 + len(samples) // MAX_VALIDATION_SAMPLE_COUNT]

    def _get_kinds(self, phase: Phase) -> list[str]:
        """Return the kinds that `phase` trains on or replays, in class order."""
        kinds = {kind for sample in self._get_training_samples(phase) for kind in sample.kinds}
        if self._pretrained_model and self.recipe.is_backbone_frozen:
            kinds.update(self._pretrained_model.manifest.kinds)
        if self.recipe.taxonomy:
            kinds.update(load_synsets_by_kind())
        if phase is Phase.TRIAL:
            kinds -= set(self.recipe.held_out.kinds)
        return [*sorted(kinds - {HAND, NOT_PRODUCE}), NOT_PRODUCE, HAND]

    def _create_scene_generator(
        self, samples: Sequence[SegmentedSample], is_close_up: bool = False
    ) -> SceneGenerator:
        size, config = self.recipe.scene_size, self.recipe.augmentation
        return SceneGenerator(samples, self._textures, size, config, is_close_up)
