import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="`make test-training` installs torch")

from torchvision.ops import deform_conv2d

from kiosk.training.baselines import build_untrained_detector
from kiosk.training.data.annotations import ObjectAnnotation
from kiosk.training.data.samples import Sample
from kiosk.training.networks.blocks import DeformableConv
from kiosk.training.networks.cornernet import apply_corner_pooling
from kiosk.training.networks.cornernet_loss import compute_embedding_loss, compute_gaussian_radius
from kiosk.training.networks.fcos_loss import FcosCollator
from kiosk.training.networks.losses import sum_cell_losses
from kiosk.training.networks.pruning import prune_channels
from kiosk.training.onnx_import import PretrainedModel
from kiosk.training.recipe import read_recipe
from kiosk.util.errors import KioskError
from kiosk.vision.architecture import Architecture

pytestmark = pytest.mark.training


@pytest.mark.parametrize("stride", [1, 2])
def test_deformable_convolution_matches_torchvision(stride):
    torch.manual_seed(0)
    layer = DeformableConv(torch.nn.Conv2d(4, 6, 3, stride, 1, bias=False))
    torch.nn.init.normal_(layer.offset_conv.weight, std=0.3)
    features = torch.randn(2, 4, 6, 10)

    row_offsets, column_offsets, logits = layer.offset_conv(features).chunk(3, dim=1)
    offsets = torch.stack([row_offsets, column_offsets], dim=2).flatten(1, 2)
    expected = deform_conv2d(
        features, offsets, layer.weight, stride=stride, padding=1, mask=2 * logits.sigmoid()
    )
    torch.testing.assert_close(layer(features), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dim", [2, 3])
def test_corner_pooling_is_a_cumulative_maximum(dim):
    features = torch.randn(1, 2, 37, 256, generator=torch.Generator().manual_seed(0))

    assert torch.equal(apply_corner_pooling(features, dim, False), features.cummax(dim).values)
    expected = features.flip(dim).cummax(dim).values.flip(dim)
    assert torch.equal(apply_corner_pooling(features, dim, True), expected)


def test_corners_moved_by_the_gaussian_radius_keep_the_minimum_iou():
    sizes = torch.tensor([[10.0, 10.0], [40.0, 8.0]])

    shrunk_sizes = sizes - 2 * compute_gaussian_radius(sizes)[:, None]

    assert (shrunk_sizes.prod(dim=1) / sizes.prod(dim=1)).tolist() == pytest.approx([0.3, 0.3])


@pytest.mark.parametrize(
    ("top_left", "bottom_right", "image_indices", "expected_loss"),
    [
        ([0.0, 1.0], [0.0, 1.0], [0, 0], 0),
        ([0.0, 0.25], [0.0, 0.25], [0, 0], 0.75),
        ([0.0, 0.25], [0.0, 0.25], [0, 1], 0),
        ([0.0], [2.0], [0], 2),
    ],
)
def test_embedding_loss_pulls_and_pushes(top_left, bottom_right, image_indices, expected_loss):
    loss = compute_embedding_loss(*map(torch.tensor, (top_left, bottom_right, image_indices)))

    assert loss.item() == pytest.approx(expected_loss)


def test_fcos_assigns_objects_to_levels_by_size():
    boxes = [(10, 10, 34, 34), (100, 20, 190, 110), (0, 0, 190, 190)]
    objects = tuple(ObjectAnnotation.from_box("apple", *box) for box in boxes)
    sample = Sample(np.zeros((192, 192, 3), np.uint8), objects)

    batch = FcosCollator(["apple"], (8, 16, 32), 4)([sample], np.random.default_rng(0))

    best_assignments = [
        batch["assignments"][(batch["centerness"] * (batch["assignments"][:, 1] == index)).argmax()]
        for index in range(len(boxes))
    ]
    assert [assignment[:2].tolist() for assignment in best_assignments] == [[0, 0], [1, 1], [2, 2]]


@pytest.mark.parametrize(("ohem_ratio", "expected_sum"), [(None, 15.5), (2, 12.5), (9, 15.5)])
def test_hard_example_mining_keeps_positives_and_the_hardest_negatives(ohem_ratio, expected_sum):
    losses = torch.tensor([0.5, 1.0, 8.0, 2.0, 4.0])

    assert sum_cell_losses(losses, losses == 0.5, ohem_ratio).item() == expected_sum


def test_pruning_removes_the_channels_that_nothing_reads():
    recipe = read_recipe(None)
    model = PretrainedModel(recipe.pretrained_model_path, recipe)
    network = model.load_detector(model.manifest.kinds).eval().requires_grad_(False)
    for name, weight in network.named_parameters():
        if name.endswith("conv_pwl.weight"):
            weight[:, ::2] = 0
    images = torch.randint(256, (1, 96, 96, 3), generator=torch.Generator().manual_seed(0))
    expected_outputs = network(images)

    prune_channels(network, 0.5)

    torch.testing.assert_close(network(images), expected_outputs, atol=1e-3, rtol=1e-3)
    pruned_network = build_untrained_detector(Architecture(pruning=0.5), len(model.manifest.kinds))
    pruned_network.load_state_dict(network.state_dict())


def test_pruning_a_network_without_inverted_residuals_is_refused():
    with pytest.raises(KioskError, match=r"design\.pruning=0\.5"):
        build_untrained_detector(Architecture(network="yolov3-tiny", pruning=0.5))
