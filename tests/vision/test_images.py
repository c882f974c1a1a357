import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

from kiosk.vision.images import ImageError, list_image_files, read_image

ORIENTATION = 0x0112
PEAK_MEMORY_SCRIPT = """
import re, sys
from pathlib import Path
from kiosk.vision.images import read_image

def get_peak_kib():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

initial_kib = get_peak_kib()
read_image(Path(sys.argv[1]))
print(get_peak_kib() - initial_kib)
"""


def test_read_image_applies_exif_orientation(tmp_path):
    upright_image = Image.new("RGB", (40, 80), "red")
    upright_image.paste("blue", (0, 40, 40, 80))
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    upright_image.rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif)

    image = read_image(tmp_path / "phone.jpg")

    assert image.shape == (80, 40, 3)
    assert image[5, 20].argmax() == 0
    assert image[75, 20].argmax() == 2


@pytest.mark.parametrize(
    ("mode", "color", "expected"),
    [
        ("RGBA", (9, 9, 9, 0), [255, 255, 255]),
        ("RGBA", (200, 10, 30, 255), [200, 10, 30]),
        ("LA", (0, 0), [255, 255, 255]),
        ("L", 90, [90, 90, 90]),
        ("I;16", 90 * 256, [90, 90, 90]),
    ],
)
def test_read_image_converts_png_modes_to_rgb(tmp_path, mode, color, expected):
    Image.new(mode, (8, 6), color).save(tmp_path / "photo.png")

    assert read_image(tmp_path / "photo.png")[3, 4].tolist() == expected


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_read_image_rejects_oversized_image(tmp_path):
    Image.new("1", (12_000, 12_000)).save(tmp_path / "huge.png")

    with pytest.raises(ImageError, match="megapixels"):
        read_image(tmp_path / "huge.png")


def test_read_image_error_names_invalid_file(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "short.jpg")
    (tmp_path / "short.jpg").write_bytes((tmp_path / "short.jpg").read_bytes()[:900])
    (tmp_path / "text.jpg").write_text("a shopping list")

    for name in ("missing.jpg", "short.jpg", "text.jpg"):
        with pytest.raises(ImageError, match=f"cannot read .*{name}"):
            read_image(tmp_path / name)


def test_list_image_files_ignores_case_and_hidden_files(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", "Thumbs.db"):
        (tmp_path / name).touch()

    assert [path.name for path in list_image_files(tmp_path)] == ["a.png", "b.JPG"]


@pytest.mark.parametrize("suffix", ["png", "webp"])
@pytest.mark.parametrize("orientation", range(10))
def test_read_image_preserves_pixel_coordinates(tmp_path, orientation, suffix):
    """The image spans several tiles in both dimensions."""
    pattern = np.random.default_rng(0).integers(256, size=(37, 41, 4), dtype=np.uint8)
    image = Image.fromarray(np.tile(pattern, (15, 14, 1)))
    image.getexif()[ORIENTATION] = orientation
    image.save(path := tmp_path / f"photo.{suffix}", exif=image.getexif(), lossless=True, method=0)
    upright_image = ImageOps.exif_transpose(image)
    expected = Image.alpha_composite(Image.new("RGBA", upright_image.size, "white"), upright_image)

    assert np.array_equal(read_image(path), expected.convert("RGB"))


@pytest.mark.parametrize("side_px", [3000, pytest.param(8000, marks=pytest.mark.soak)])
def test_read_image_peak_memory_is_bounded(tmp_path, side_px):
    image = Image.new("RGBA", (side_px, side_px), (200, 10, 30, 128))
    image.getexif()[ORIENTATION] = 6
    image.save(path := tmp_path / "large.png", exif=image.getexif(), compress_level=1)

    output = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, path])

    # Four bytes a pixel are decoded, and three are returned.
    assert int(output) * 1024 < 7 * side_px**2 + 20 * 10**6
