"""Runs the commands that request privileged operations: powering off and setting the clock."""

import subprocess
from collections.abc import Sequence

from kiosk.util.errors import KioskError
from kiosk.util.message import Message

COMMAND_TIMEOUT_S = 20


def run_system_command(command: Sequence[str]) -> None:
    """Run `command`; raise KioskError with its stderr if it fails or times out."""
    try:
        subprocess.run(
            command, check=True, capture_output=True, text=True, timeout=COMMAND_TIMEOUT_S
        )
    except (OSError, subprocess.SubprocessError) as error:
        error_message = str(getattr(error, "stderr", None) or error).strip()
        raise KioskError(
            Message("`{command}` failed: {error_message}; allow the kiosk's user to run it").format(
                command=" ".join(command), error_message=error_message
            )
        ) from error
