import json
import os

import pytest

from kiosk.domain.weighing.calibration import Region, ScaleCalibration
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError

OLD_CALIBRATION, NEW_CALIBRATION = ScaleCalibration(-30200, 429), ScaleCalibration(81000, -215.5)

VERSION_1_LOG = """{"version": 1, "entries": [{
  "number": 7, "at": "2027-01-02T16:00:00Z", "software": "0.1.0", "units": "kg", "note": "",
  "scale": {"zero_counts": -30200.0, "counts_per_gram": 429.0, "max_g": "5000", "interval_g": "2"},
  "region": {"left": 10.0, "top": 5.0, "right": 90.0, "bottom": 95.0}}]}"""


@pytest.fixture
def log(data_directory):
    log = CalibrationLog(data_directory)
    log.path.write_text(VERSION_1_LOG)
    return log


def test_append_increments_number_and_keeps_region(log):
    old_history = log.read_history()
    assert (old_history.scale, old_history.region) == (OLD_CALIBRATION, Region(10, 5, 90, 95))
    assert log.append_entry(scale=NEW_CALIBRATION).number == 8
    new_history = log.read_history()
    assert (new_history.scale, new_history.region) == (NEW_CALIBRATION, old_history.region)
    assert new_history.entries[:1] == old_history.entries


def test_log_writes_version_1_field_names(log, tmp_path):
    restored_log = CalibrationLog(tmp_path)
    restored_log.restore_entries(log.read_history(), is_same_machine=False)
    first_entry, second_entry = json.loads(restored_log.path.read_text())["entries"]
    assert first_entry == json.loads(VERSION_1_LOG)["entries"][0]
    assert list(second_entry) == ["number", "at", "software", "note", "other_hardware"]


def test_ensure_calibration_appends_only_on_change(log):
    for calibration in (OLD_CALIBRATION, NEW_CALIBRATION, NEW_CALIBRATION):
        log.ensure_scale_calibration(calibration)
    calibrations = [entry.scale for entry in log.read_history().entries]
    assert calibrations == [OLD_CALIBRATION, NEW_CALIBRATION]


def test_failed_save_keeps_old_log(log, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        log.append_entry(scale=NEW_CALIBRATION)
    assert log.path.read_text() == VERSION_1_LOG


def test_newer_format_is_rejected_and_unchanged(log):
    content = json.dumps({"version": 2, "chain": []})
    log.path.write_text(content)
    with pytest.raises(KioskError, match="newer release"):
        log.append_entry(scale=NEW_CALIBRATION)
    assert log.path.read_text() == content


@pytest.mark.parametrize(
    "content",
    [
        "",
        VERSION_1_LOG[:90],
        VERSION_1_LOG.replace("429.0", "0"),
        VERSION_1_LOG.replace("429.0", "NaN"),
    ],
)
def test_corrupt_log_is_copied_on_append(data_directory, log, content):
    log.path.write_text(content)
    with pytest.raises(KioskError, match="damaged"):
        log.read_history()
    log.append_entry(scale=NEW_CALIBRATION)
    assert log.read_history().scale == NEW_CALIBRATION
    assert [path.read_text() for path in data_directory.glob("calibration-damaged-*")] == [content]


def test_saved_zero_applies_to_one_calibration(log):
    entry = log.read_history().scale_entry
    log.save_zero(entry, 12.5)
    assert log.read_last_zero_g(entry) == 12.5
    assert log.read_last_zero_g(log.append_entry(scale=NEW_CALIBRATION)) == 0
