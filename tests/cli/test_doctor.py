import json
import os
import re
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kiosk.app.bootstrap import seed_sample_catalogue
from kiosk.app.diagnostics import devices, services, system
from kiosk.config.paths import get_resource_directory
from kiosk.config.schema import LabelSettings, ScaleSettings
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.domain.weighing.adc import Sample
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError
from kiosk.vision.manifest import INSTALLED_MODEL_LINK
from tests.support.devices import MOCK_PI_DIRECTORY, MockLoadCell


def parse_report(process):
    """Return the set of checked parts, and the message of each failed part."""
    assert "Traceback" not in process.stderr
    rows = [json.loads(line) for line in process.stdout.splitlines()]
    failures = {row["part"]: row["message"] for row in rows if row["status"] == "failed"}
    return {row["part"] for row in rows}, failures


def format_failures(results):
    return " | ".join(f"{status}: {message}" for status, message in results if status != "ok")


def write_calibration(data_directory):
    CalibrationLog(data_directory).ensure_scale_calibration(SIMULATED_CALIBRATION)


def test_doctor_passes_healthy_kiosk(kiosk, data_directory):
    seed_sample_catalogue(data_directory, Settings())
    (data_directory / "practice").mkdir()
    write_calibration(data_directory / "practice")
    process = kiosk("doctor", "--simulate", "--seconds", 2, "--json")
    parts, failures = parse_report(process)
    assert (len(parts), failures, process.returncode) == (8, {}, 0)


def test_doctor_reports_each_failure_with_hint(kiosk, data_directory, tmp_path):
    shutil.copytree(get_resource_directory("models"), tmp_path / "models")
    for onnx_path in (tmp_path / "models").glob("*.onnx"):
        onnx_path.write_bytes(b"damaged")
    (data_directory / INSTALLED_MODEL_LINK).symlink_to(tmp_path / "models")
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        _, closed_port = reserved_socket.getsockname()
        settings = {
            "camera": {"device": str(tmp_path / "camera")},
            "database": {"url": f"mysql://kiosk:secret@127.0.0.1:{closed_port}/shop"},
            "label": {"printer": "escpos", "address": str(tmp_path / "printer")},
        }
        (data_directory / "settings.yaml").write_text(json.dumps(settings))
        process = kiosk("doctor", "--json")
    _, failures = parse_report(process)
    assert set(failures) == {"scale", "camera", "model", "database", "printer"}
    assert all("; " in message for message in failures.values())
    assert process.returncode == 1
    assert "secret" not in process.stdout


def test_doctor_recording_can_be_replayed(kiosk, tmp_path, monkeypatch):
    (tmp_path / "chip").write_text("-30200")
    monkeypatch.setenv("PYTHONPATH", str(MOCK_PI_DIRECTORY))
    monkeypatch.setenv("MOCK_HX711", str(tmp_path / "chip"))
    recording_path = tmp_path / "recording.csv"
    kiosk.run_json("calibrate", "--zero-counts", -30200, "--counts-per-gram", 429)
    assert "recorded" in kiosk("doctor", "--record", recording_path, "--seconds", 3).stdout
    assert "empty" in [event["event"] for event in kiosk.run_json("replay", recording_path)]


class CorruptWordLoadCell(MockLoadCell):
    """Returns -1 as every tenth word."""

    word_count = 0

    def read_sample(self, timeout_s):
        sample = super().read_sample(timeout_s)
        self.word_count += 1
        return sample if self.word_count % 10 else Sample(sample.seconds, -1)


@pytest.mark.parametrize(
    ("load_cell", "grams", "expected_pattern"),
    [
        (MockLoadCell(), 0, "^$"),
        (MockLoadCell(rate_hz=5), 0, "failed: 5.0 samples"),
        (MockLoadCell(noise_g=2), 0, "failed: noise"),
        (CorruptWordLoadCell(), 0, "warning: (9|10) of 10. words rejected"),
        (MockLoadCell(), 120, "warning: it reads 1[12]"),
    ],
)
def test_check_scale_reports_signal_faults(data_directory, load_cell, grams, expected_pattern):
    write_calibration(data_directory)
    load_cell.set_load(grams)
    results = devices.check_scale(data_directory, ScaleSettings(), load_cell, 10)
    assert re.search(expected_pattern, format_failures(results))


def test_check_scale_warns_on_max_mismatch(data_directory):
    write_calibration(data_directory)
    results = devices.check_scale(data_directory, ScaleSettings(max_g=10_000), MockLoadCell(), 2)
    assert "another Max" in format_failures(results)


def test_check_scale_accepts_interval_rounded_to_pounds(data_directory):
    write_calibration(data_directory)
    settings = ScaleSettings(units="lb", interval_g=2.1)
    results = devices.check_scale(data_directory, settings, MockLoadCell(), 2)
    assert "another Max" not in format_failures(results)


def test_check_office_contacts_back_office(data_directory):
    with run_local_backoffice(data_directory, Settings(), serve_web=False):
        assert "answers" in list(services.check_office(data_directory, Settings()))[-1].message
    with pytest.raises(KioskError, match="kiosk serve"):
        list(services.check_office(data_directory, Settings()))


def run_printer_check(status_response):
    """Check a mock printer that sends `status_response`; return (failures, received bytes)."""

    def handle_connection():
        with server.accept()[0] as connection:
            connection.sendall(status_response)
            return connection.makefile("rb").read()

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as executor:
        future = executor.submit(handle_connection)
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        results = services.check_printer(LabelSettings(printer="escpos", address=address))
        return format_failures(results), future.result()


def test_check_printer_only_queries_status():
    assert run_printer_check(b"\x12") == ("", b"\x10\x04\x02")
    with pytest.raises(KioskError, match="out of paper"):
        run_printer_check(b"\x32")


def test_check_disk_fails_when_full(data_directory, monkeypatch):
    usage = shutil.disk_usage(data_directory)._replace(free=10**7)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "failed: 10 MB free" in format_failures(system.check_disk(data_directory))


def test_check_clock_fails_after_rollback(data_directory):
    assert "failed" not in format_failures(system.check_clock(data_directory, None))
    os.utime(data_directory, (0, time.time() + 86400))
    assert "failed" in format_failures(system.check_clock(data_directory, None))
