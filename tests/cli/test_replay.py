import json

import pytest
from PIL import Image

from kiosk.app.scale.replay import Replay
from kiosk.benchmarks.scale import Scenario
from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.recording import read_recording, write_recording
from kiosk.util.errors import KioskError


@pytest.fixture
def replay_arguments(tmp_path):
    """The path of a recording with two loads and an outage, then its calibration options."""
    scenario = Scenario(1).set_load(2, 578).set_load(4, 0).set_load(6, 30).set_load(8, 0)
    samples, _ = scenario.generate_recording(16)
    path = tmp_path / "trace.csv"
    write_recording(path, [sample for sample in samples if not 10 < sample.seconds < 15])
    return path, "--zero-counts", -30200, "--counts-per-gram", scenario.counts_per_gram


def test_replay_prints_events_and_plot(kiosk, replay_arguments, tmp_path):
    events = kiosk.run_json("replay", *replay_arguments, "--plot", tmp_path / "plot.png")
    settled_states = [
        (event["event"], event.get("grams") or event.get("reason"))
        for event in events
        if event["event"] != "loaded"
    ]
    assert settled_states == [
        ("empty", None),
        ("stable", 578),
        ("empty", None),
        ("below-min", 30),
        ("empty", None),
        ("fault", "no-signal"),
        ("empty", None),
    ]
    assert events[-2]["seconds"] == pytest.approx(11, abs=0.2)
    pixel_row = Image.open(tmp_path / "plot.png").crop((0, 99, 1400, 100))
    assert {(205, 236, 205), (249, 210, 208)} <= {color for _, color in pixel_row.getcolors()}


def test_replay_defaults_to_saved_calibration(kiosk, replay_arguments):
    path, *calibration_options = replay_arguments
    assert "--zero-counts" in kiosk.run_expecting_error("replay", path)
    kiosk.run_json("calibrate", *calibration_options)
    assert "0.578 kg" in kiosk("replay", path).stdout


def test_replay_matches_reference_recordings(data_directory, dataset_directory):
    traces_directory = dataset_directory.parent / "traces"
    delays_s = []
    for name, expected in json.loads((traces_directory / "answers.json").read_text()).items():
        replay = Replay(data_directory, ScaleSettings(), -30200, expected["counts_per_gram"])
        events = replay.compute_events(read_recording(traces_directory / f"{name}.csv"))
        assert any(event.name == "fault" for event in events) == expected["fault"], name
        stable_events = [event for event in events if event.name == "stable"]
        for (seconds, _, event), weighing in zip(stable_events, expected["weighings"], strict=True):
            assert abs(event.grams - weighing["grams"]) <= 2, name
            delays_s.append(seconds - weighing["settled_s"])
    assert max(delays_s) <= 0.5
    assert sorted(delays_s)[len(delays_s) // 2] <= 0.35


@pytest.mark.parametrize(
    "content",
    [
        b"seconds,counts\n0.1,-30200\n0.2,5\n",
        b"\xef\xbb\xbfTill 2\r\n\r\nSeconds;Counts\r\n0,1;-30200\r\n;\r\n0,2;5\r\n",
        '"counts"\t"seconds"\n"-30200"\t"0.1"\n5.0\t0.2'.encode("utf-16"),
    ],
)
def test_read_recording_detects_encoding_and_delimiter(tmp_path, content):
    (tmp_path / "trace.csv").write_bytes(content)
    assert read_recording(tmp_path / "trace.csv") == [(0.1, -30200), (0.2, 5)]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"\x89PNG\x00\xff", "not text"),
        (b"seconds,counts\n", "no samples"),
        (b"seconds,counts\n0.1,7\n0.2,many\n", "line 3"),
        (b"seconds,counts\nnan,7\n", "line 2"),
        (b"seconds,counts\n0,1,7\n", "line 2"),
        (b"seconds;counts\n0,1;30.200\n", "thousands"),
        (b"seconds,counts\n0.2,7\n0.1,8\n", "backwards"),
    ],
)
def test_read_recording_rejects_invalid_content(tmp_path, content, expected_message):
    (tmp_path / "trace.csv").write_bytes(content)
    with pytest.raises(KioskError, match=expected_message):
        read_recording(tmp_path / "trace.csv")
