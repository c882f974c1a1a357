"""Coarse foreground segmentation with a linear probe on DINOv2 patch tokens."""

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn

from kiosk.training.augmentation.synthesis import SceneGenerator
from kiosk.training.data.masks import rasterize_objects
from kiosk.training.data.samples import Sample
from kiosk.training.device import DEVICE, create_autocast
from kiosk.training.networks.normalize import Normalize
from kiosk.vision.geometry import resize_image
from kiosk.vision.images import FloatArray, RgbImage

BACKBONE_NAME = "vit_small_patch14_dinov2.lvd142m"
GRID_SIZE = 16
INPUT_SIZE = 14 * GRID_SIZE
TRAINING_SAMPLE_COUNT = 700
STEP_COUNT = 600
BATCH_SIZE = 4096


class ForegroundProbe:
    """Trained at construction on samples from `scene_generator`, whose polygons are known."""

    def __init__(self, scene_generator: SceneGenerator, rng: np.random.Generator) -> None:
        self._normalize = Normalize()
        self._backbone = timm.create_model(
            BACKBONE_NAME, pretrained=True, img_size=INPUT_SIZE, global_pool=""
        )
        self._backbone.eval().to(DEVICE)
        torch.manual_seed(0)
        samples = [scene_generator.generate_sample(rng) for _ in range(TRAINING_SAMPLE_COUNT)]
        tokens = torch.cat([self._encode_patches(sample.image) for sample in samples])
        coverage = np.stack([_compute_patch_coverage(sample) for sample in samples])
        targets = torch.from_numpy(coverage).view(-1, 1)
        self._probe = nn.Linear(tokens.shape[1], 1)
        optimizer = torch.optim.AdamW(self._probe.parameters(), lr=3e-3, weight_decay=0.05)
        for _ in range(STEP_COUNT):
            indices = torch.randint(len(tokens), (BATCH_SIZE,))
            optimizer.zero_grad()
            logits = self._probe(tokens[indices])
            torch.autograd.backward(nn.BCEWithLogitsLoss()(logits, targets[indices]))
            optimizer.step()

    @torch.no_grad()
    def __call__(self, image: RgbImage) -> FloatArray:
        """Return foreground probabilities with shape (GRID_SIZE, GRID_SIZE)."""
        logits = self._probe(self._encode_patches(image))
        probability_map: FloatArray = logits.sigmoid().view(GRID_SIZE, GRID_SIZE).numpy()
        return probability_map

    @torch.no_grad()
    def _encode_patches(self, image: RgbImage) -> Tensor:
        images = torch.tensor(resize_image(image, INPUT_SIZE, INPUT_SIZE))[None]
        with create_autocast():
            tokens: Tensor = self._backbone(self._normalize(images).to(DEVICE))
        return tokens[0, 1:].float().cpu()


def _compute_patch_coverage(sample: Sample) -> FloatArray:
    mask = rasterize_objects(sample.objects, sample.image).astype(np.float32)
    return np.asarray(cv2.resize(mask, (GRID_SIZE, GRID_SIZE), interpolation=cv2.INTER_AREA))
