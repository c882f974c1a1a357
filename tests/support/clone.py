"""Simulates an SD card that is cloned for, or moved to, another machine."""

import json
import secrets
import shutil

from kiosk.config.settings import CALIBRATION_FILE
from kiosk.protocol.identity import IDENTITY_FILE


def move_card(data_directory):
    """Make `data_directory` appear to have been written on another machine.

    Changing the stored hash, not the machine's, lets one process run the original and the clone.
    """
    machine_hash = secrets.token_hex(32)
    for path in (data_directory / IDENTITY_FILE, data_directory / CALIBRATION_FILE):
        if path.exists() and (document := json.loads(path.read_text())).get("machine"):
            path.write_text(json.dumps(document | {"machine": machine_hash}))


def clone_card(source_directory, target_directory):
    """Copy the closed `source_directory` to a new machine, and return `target_directory`."""
    shutil.copytree(source_directory, target_directory, symlinks=True)
    move_card(target_directory)
    return target_directory
