"""The udev rule that keeps cage from drawing a pointer for a Pi's HDMI-CEC inputs."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

RULES_PATH = Path(__file__).parents[1] / "deploy/files/udev.rules"


@pytest.mark.parametrize(
    ("device_name", "is_ignored"),
    [("vc4-hdmi", True), ("vc4-hdmi-1", True), ("Goodix Capacitive TouchScreen", False)],
)
def test_libinput_ignores_only_hdmi_inputs(device_name, is_ignored):
    device = {"SUBSYSTEM": "input", "KERNEL": "event3", "ATTRS{name}": device_name}
    lines = RULES_PATH.read_text().splitlines()
    (rule,) = (line for line in lines if line.endswith('ENV{LIBINPUT_IGNORE_DEVICE}="1"'))

    conditions = re.findall(r'([\w{}]+)=="([^"]*)"', rule)

    assert all(fnmatchcase(device[key], pattern) for key, pattern in conditions) == is_ignored
