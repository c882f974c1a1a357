"""Schemathesis generates valid and invalid requests from the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

import pytest

from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.storage.shop.seed import load_sample_catalogue
from tests.support.api import ORDER_CODE, create_secret, store_order

CONFIG = f"""
rate-limit = "{{rate_limit}}"

# The schema cannot express every rule of a price, nor which cursors exist.
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "404", "409", "410", "422"]

[dictionaries.codes]
values = ["{ORDER_CODE}"]

[parameters]
"path.code" = {{{{ dictionary = "codes", probability = 0.5 }}}}
"""


def run_schemathesis(data_directory, settings, rate_limit, *options):
    with run_local_backoffice(data_directory, settings) as office:
        load_sample_catalogue(office.database)
        store_order(office.database)
        (data_directory / "schemathesis.toml").write_text(CONFIG.format(rate_limit=rate_limit))
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run"),
            *(f"{office.page_url}api/openapi.json", "--checks=all", "--seed=1", "--no-color"),
            f"--header=Authorization: Bearer {create_secret(office.database)}",
            *("--request-timeout=60", "--suppress-health-check=all", *options),
        ]
        result = subprocess.run(command, cwd=data_directory, capture_output=True, text=True)
    print(result.stdout)
    assert result.returncode == 0, result.stderr


def test_api_conforms_to_schema(data_directory):
    options = ("--phases=examples,fuzzing", "--max-examples=12")
    run_schemathesis(data_directory, Settings(), "200/s", *options)


@pytest.mark.soak
def test_api_conforms_to_schema_in_every_phase(data_directory, backend_settings):
    run_schemathesis(data_directory, backend_settings, "20/s", "--max-examples=200")
