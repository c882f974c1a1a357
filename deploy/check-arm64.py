"""The Python steps of `check-arm64`, run on the host or the emulated Pi: `STEP ARGUMENT...`."""

import json
import platform
import random
import sys
from collections import Counter
from pathlib import Path

SOURCE_DIRECTORY_NAMES = ("grocery", "market", "platter", "web-fruit", "other")
SCORE_TOLERANCE = 0.02
EMULATION_TIMEOUT_S = 600


def check_versions(expected_qt_version: str) -> None:
    from PySide6.QtCore import qVersion

    import kiosk
    from kiosk.vision.session import onnxruntime

    print(platform.machine(), *platform.libc_ver(), "Python", platform.python_version(), end=", ")
    print(f"Qt {qVersion()}, onnxruntime {onnxruntime.__version__}, {Path(kiosk.__file__).parent}")
    if platform.machine() != "aarch64" or not expected_qt_version.startswith(qVersion()):
        sys.exit(f"expected aarch64 with PySide6 {expected_qt_version}; see the versions above")


def sample_images(train_directory: str, image_count: str) -> None:
    """Print `image_count` image paths, in equal numbers from each source directory."""
    rng, count_per_source = random.Random(0), int(image_count) // len(SOURCE_DIRECTORY_NAMES)
    for name in SOURCE_DIRECTORY_NAMES:
        image_paths = sorted(Path(train_directory, name).rglob("*.jpg"))
        print(*rng.sample(image_paths, count_per_source), sep="\n")


def seed_catalogue() -> None:
    from kiosk.app.bootstrap import seed_sample_catalogue
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import Settings

    seed_sample_catalogue(get_data_directory(), Settings())


def compare_results(host_path: str, arm64_path: str, image_count: str) -> None:
    """Compare two outputs of `kiosk recognize --json`, and exit non-zero if they disagree."""

    def read_rows(path: str) -> list[dict]:
        return [json.loads(line) for line in Path(path).read_text().splitlines()]

    def get_decision(row: dict) -> list:
        top_kinds = [candidate["kind"] for candidate in row["candidates"][:1]]
        return [row["verdict"], top_kinds, row["count"], row["hand"], row["unsold"]]

    pairs = list(zip(read_rows(host_path), read_rows(arm64_path), strict=True))
    mismatches = [pair for pair in pairs if get_decision(pair[0]) != get_decision(pair[1])]
    for host_row, arm64_row in mismatches:
        print(
            f"{host_row['photo']}: {get_decision(host_row)} on the host, "
            f"but {get_decision(arm64_row)} on arm64"
        )
    max_score_error = max(
        abs(host_candidate["score"] - arm64_candidate["score"])
        for host_row, arm64_row in pairs
        for host_candidate, arm64_candidate in zip(
            host_row["candidates"], arm64_row["candidates"], strict=False
        )
    )
    verdict_counts = dict(Counter(host_row["verdict"] for host_row, _ in pairs))
    print(
        f"{len(pairs) - len(mismatches)} of {image_count} agree {verdict_counts}; "
        f"scores within {max_score_error:.4f}"
    )
    if mismatches or len(pairs) != int(image_count) or max_score_error > SCORE_TOLERANCE:
        sys.exit(f"the host and arm64 results differ (SCORE_TOLERANCE={SCORE_TOLERANCE})")


def render_sale(screenshot_path: str) -> None:
    """Make one sale through the demo's window, and check that it is in the journal."""
    from kiosk.ui.application import start_qt

    start_qt()

    from kiosk.demo.items import list_sample_items
    from kiosk.demo.script import run_script
    from kiosk.demo.shop import DEMO_SETTINGS, open_demo

    # Emulation is tens of times slower than a Pi.
    screen_settings = DEMO_SETTINGS.screen.model_copy(
        update={"look_s": 120, "abandon_s": 600, "handover_s": 600}
    )
    settings = DEMO_SETTINGS.model_copy(update={"screen": screen_settings})
    items = list_sample_items()[:1]
    with open_demo(items, None, serve_web=False, settings=settings) as demo:
        run_script(demo, items, Path(screenshot_path), EMULATION_TIMEOUT_S)
        if not demo.application.shop.sales.list_today_sales():
            sys.exit("no sale was recorded in the journal")


if __name__ == "__main__":
    steps = (check_versions, sample_images, seed_catalogue, compare_results, render_sale)
    {step.__name__: step for step in steps}[sys.argv[1]](*sys.argv[2:])
