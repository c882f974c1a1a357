import pytest

from kiosk.config.paths import get_resource_directory


@pytest.mark.soak
@pytest.mark.timeout(400)
def test_bench_all_reports_every_target(kiosk, data_directory):
    baseline_path = get_resource_directory("models") / "namer.onnx"
    size_options = ["--size", 0.02, "--sales", 1, "--rounds", 1, "--idle-s", 1]

    rows = kiosk.run_json("bench", "all", "--against", baseline_path, *size_options)

    targets = [row for row in rows if row["is_target"]]
    assert [row["aim"] for row in targets[3:]] == [1000, 1200, 1800, 30, 2000, 2, 400, 250, 1000]
    assert targets[1]["aim"] == pytest.approx(targets[0]["median"] / 2, abs=0.1)
    assert {"Staff: unlock", "kiosk backup backup.zip"} <= {row["name"] for row in rows}
    assert all(row.keys() >= {"name", "aim", "unit", "is_target", "median", "p95"} for row in rows)
    assert not any(data_directory.iterdir())
