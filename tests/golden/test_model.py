"""Released models load, and keep the checksums that sales and embeddings refer to."""

import pytest

from kiosk.vision.manifest import Manifest, Thresholds
from tests.golden.support import V1_DIRECTORY, read_golden_json, run_command, run_json_command

CHECKSUMS = read_golden_json("manifest_checksums.json")


class ExtendedThresholds(Thresholds):
    added_threshold: float = 0.5


class ExtendedManifest(Manifest):
    added_field: tuple[str, ...] = ()
    thresholds: ExtendedThresholds = ExtendedThresholds()


@pytest.mark.parametrize("path", CHECKSUMS)
def test_checksum_matches_release(path):
    manifest = Manifest.model_validate_json((V1_DIRECTORY / path).read_bytes())
    assert manifest.checksum == CHECKSUMS[path]


@pytest.mark.parametrize("path", CHECKSUMS)
def test_checksum_ignores_added_fields(path):
    manifest = ExtendedManifest.model_validate_json((V1_DIRECTORY / path).read_bytes())
    assert manifest.checksum == CHECKSUMS[path]


def test_checksum_covers_stored_fields():
    text = (V1_DIRECTORY / "shipped_manifest.json").read_text()
    manifest = Manifest.model_validate_json(text.replace('"certain": 0.96', '"certain": 0.97'))
    assert manifest.checksum != CHECKSUMS["shipped_manifest.json"]


@pytest.mark.parametrize("name", ["model", "detector_only_model"])
def test_model_installs_and_recognizes(name):
    assert CHECKSUMS[f"inputs/{name}/manifest.json"] in run_command(f"model install {name}")

    rows = run_json_command("recognize dataset/banana/0.jpg dataset/tomato/0.jpg")

    assert [(row["verdict"], row["candidates"][0]["kind"]) for row in rows] == [
        ("certain", "banana"),
        ("certain", "tomato"),
    ]
