import signal
import subprocess
import sys

import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from kiosk.demo.items import list_image_items, list_sample_items
from kiosk.demo.shop import open_demo
from kiosk.demo.ui_driver import UiDriver
from kiosk.domain.checkout.state import Idle

EXIF_ORIENTATION_TAG = 0x0112


def save_phone_image(path):
    """Save the banana sample as a large JPEG that needs its EXIF rotation applied."""
    image = Image.fromarray(list_sample_items()[0].load_image())
    exif = Image.Exif()
    exif[EXIF_ORIENTATION_TAG] = 6
    image.resize((2000, 1500)).rotate(90, expand=True).save(path, exif=exif)


def drop_file(window, path):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path)])
    input_state = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, mime_data, *input_state))


@pytest.fixture
def headless_environment(tmp_path, monkeypatch):
    for variable in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("headless_environment")
def test_headless_demo_sells_and_saves_screenshot(kiosk, data_directory, tmp_path):
    data_directory.rmdir()

    result = kiosk("demo")

    assert (result.returncode, result.stderr) == (0, "")
    assert "a shop of 120 products" in result.stdout
    assert "asks instead of guessing: Banana $0.87, Organic banana $1.21" in result.stdout
    assert "1 tap: Banana, 0.486 kg × $1.79/kg = $0.87" in result.stdout
    assert "stored by the back office as sale 3" in result.stdout
    assert "is declared paid" in result.stdout
    assert Image.open(tmp_path / "kiosk-demo.png").width > 1000
    assert not data_directory.exists()


@pytest.mark.usefixtures("headless_environment")
def test_demo_ignores_data_directory(kiosk, data_directory):
    """Reading any of these invalid entries would stop the demo or its recognition."""
    for name in ("settings.yaml", "calibration.json", "identity.json", "kiosk.db", "shop.db"):
        (data_directory / name).write_text("[invalid")
    (data_directory / "model").symlink_to("missing")
    initial_paths = set(data_directory.iterdir())

    result = kiosk("demo")

    assert (result.returncode, result.stderr) == (0, "")
    assert "1 tap: Banana" in result.stdout
    assert set(data_directory.iterdir()) == initial_paths


def test_control_panel_weighs_samples_and_dropped_images(qapp, tmp_path):
    save_phone_image(image_path := tmp_path / "from my phone.jpg")
    (invalid_path := tmp_path / "invalid.jpg").write_text("plain text")
    with open_demo(list_sample_items(), None, serve_web=False) as demo:
        demo.window.show()
        kiosk_driver, panel_driver = UiDriver(demo.kiosk_window), UiDriver(demo.control_panel)
        kiosk_driver.wait_until(
            lambda: isinstance(demo.kiosk_window.snapshot.state.phase, Idle), "the scale"
        )
        panel_driver.tap_buttons("Bananas", "+50 g")
        kiosk_driver.wait_for_texts("0.536", "$0.96")
        kiosk_driver.tap_buttons("Banana")
        panel_driver.wait_for_texts("1. Banana, 0.536 kg", "$0.96")

        drop_file(demo.window, image_path)
        kiosk_driver.wait_for_texts("Banana", "0.500", "$0.90")
        drop_file(demo.window, invalid_path)
        panel_driver.wait_until(
            lambda: any("not a picture" in text for text in panel_driver.get_texts()),
            "the error message",
        )
        demo.window.hide()


def test_image_items_include_subdirectories_and_skip_hidden_files(tmp_path):
    (tmp_path / "day 1").mkdir()
    save_phone_image(tmp_path / "day 1/IMG_1.JPG")
    (tmp_path / "._IMG_1.JPG").write_text("AppleDouble metadata")
    (item,) = list_image_items(tmp_path)
    assert (item.name, item.load_image().shape) == ("IMG_1", (480, 640, 3))


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--photos", "missing"], "no JPEG or PNG images"),
        (["--camera", "63"], "camera"),
        (["--camera", "0", "--photos", "."], "pass only one of them"),
    ],
)
def test_demo_rejects_invalid_options(kiosk, arguments, expected_message):
    assert expected_message in kiosk.run_expecting_error("demo", *arguments)


@pytest.mark.usefixtures("headless_environment")
def test_run_requires_display(kiosk):
    result = kiosk("run")
    assert (result.returncode, "no display" in result.stderr) == (1, True)


def test_run_reports_missing_devices_until_stopped():
    command = [sys.executable, "-m", "kiosk", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("kiosk calibrate" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0
