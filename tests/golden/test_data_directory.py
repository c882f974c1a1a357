"""A released data directory, and its backup, open with their contents intact."""

import re
import subprocess
from contextlib import ExitStack

import httpx
import pytest
import yaml

from kiosk.app.staff_pin import StaffPin
from kiosk.config.settings import load_settings
from tests.golden.matching import assert_contains_rows, is_superset
from tests.golden.support import (
    REPORT_COMMAND,
    STAFF_PIN,
    V1_DIRECTORY,
    WEB_PASSWORD,
    read_csv_rows,
    read_golden_json,
    run_command,
    run_json_command,
)
from tests.support.shop import start_python

RELEASED_OUTPUTS = read_golden_json("json_outputs.json")


def assert_output_matches(command_line):
    expected = RELEASED_OUTPUTS[command_line]
    rows = run_json_command(command_line)
    assert_contains_rows(rows, expected["rows"], expected["volatile_fields"])


@pytest.fixture(params=["in_place", "restored"])
def upgraded_directory(request, data_directory):
    """KIOSK_HOME with the released data, either copied in place or restored from the backup."""
    if request.param == "in_place":
        return request.getfixturevalue("released_directory")
    run_command("restore backup.zip")
    run_command("model install model")
    return data_directory


def test_settings_keep_keys_and_values(upgraded_directory):
    expected = yaml.safe_load((V1_DIRECTORY / "data_directory/settings.yaml").read_text())
    actual = load_settings(upgraded_directory).model_dump(mode="json", by_alias=True)
    assert is_superset(actual, expected)


def test_pin_verifies(upgraded_directory):
    assert not StaffPin(upgraded_directory).verify_pin("2581")
    assert StaffPin(upgraded_directory).verify_pin(STAFF_PIN)


def test_sales_include_voids_flags_and_unsent(upgraded_directory):
    expected_rows = read_csv_rows(V1_DIRECTORY / "sales_export.csv")

    run_command(f"{REPORT_COMMAND} --csv sales.csv")

    rows = read_csv_rows("sales.csv")
    assert len(rows) == len(expected_rows)
    assert_contains_rows(rows, expected_rows)
    assert_output_matches(REPORT_COMMAND)


def test_prices_keep_values_and_history(upgraded_directory):
    run_command("prices export export.csv")

    expected_rows = read_csv_rows(V1_DIRECTORY / "prices_export.csv")
    assert_contains_rows(read_csv_rows("export.csv"), expected_rows)
    assert_output_matches("prices history 4011")


def test_taught_product_is_recognized(upgraded_directory):
    assert_output_matches("price dataset/quince/0.jpg --grams 454")
    assert_output_matches("model taught taught")


def test_restore_keeps_calibration_but_requires_check(kiosk):
    assert "kiosk calibrate check" in kiosk("restore", "backup.zip").stdout

    calibration = {"zero_counts": -30200, "counts_per_gram": 429, "max_g": 5000, "interval_g": 2}
    rows = run_json_command("calibrate --log")
    assert_contains_rows(rows, [calibration])
    assert_contains_rows(
        rows, [{"region": RELEASED_OUTPUTS["calibrate --log"]["rows"][1]["region"]}]
    )


def test_replay_uses_stored_calibration(released_directory):
    rows = run_json_command("replay trace.csv")
    assert [row["grams"] for row in rows if row["event"] == "stable"] == [500]


def test_web_password_opens_review_queue(released_directory):
    with (
        start_python(
            released_directory,
            *("-m", "kiosk", "serve", "--port", "0", "--web-port", "0"),
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
        ExitStack() as stack,
    ):
        stack.callback(process.kill)
        url = next(match[0] for line in process.stdout if (match := re.search(r"http://\S+", line)))
        client = stack.enter_context(httpx.Client(base_url=url, trust_env=False))
        hidden_fields = re.findall(r'name="(\w+)" value="(\w+)"', client.get("/sign-in").text)
        client.post("/sign-in", data={**dict(hidden_fields), "password": WEB_PASSWORD})
        page = client.get("/review").text

    assert "chose the cheaper Banana where the camera saw Orange" in page
    assert "chose Quince where the camera saw Orange" in page
    assert "chose Tomato where the camera saw more than one kind" in page
