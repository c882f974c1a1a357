"""For check-qemu: a client of qemu's monitor (QMP) and of the guest agent.

control.py SOCKET exec COMMAND...      run COMMAND in the guest, with this standard input
control.py SOCKET qmp COMMAND [JSON]   send one monitor command
control.py SOCKET tap X Y              click the tablet at fractions of the screen's size
"""

import base64
import json
import os
import socket
import sys
import time
from typing import Any

TABLET_RANGE = 0x7FFF
RESPONSE_TIMEOUT_S = 900
MAX_POLL_INTERVAL_S = 5.0


class Connection:
    def __init__(self, socket_path: str) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(RESPONSE_TIMEOUT_S)
        connection.connect(socket_path)
        self._stream = connection.makefile("rw")

    def send_command(self, command: str, arguments: dict[str, Any]) -> Any:
        """Return the result of `command`, skipping events and an earlier client's responses."""
        request = {"execute": command, "arguments": arguments, "id": os.getpid()}
        print(json.dumps(request), file=self._stream, flush=True)
        for response in map(json.loads, self._stream):
            if response.get("id") == request["id"]:
                if "error" in response:
                    sys.exit(f"{command}: {response['error']['desc']}")
                return response["return"]
        sys.exit(f"qemu closed the connection during {command}")


def run_command(agent: Connection, program: str, *arguments: str) -> int:
    input_data = base64.b64encode(sys.stdin.buffer.read()).decode()
    request = {"path": program, "arg": arguments, "input-data": input_data, "capture-output": True}
    process = agent.send_command("guest-exec", request)
    poll_interval_s = 0.2
    while not (status := agent.send_command("guest-exec-status", process))["exited"]:
        time.sleep(poll_interval_s)
        poll_interval_s = min(1.5 * poll_interval_s, MAX_POLL_INTERVAL_S)
    sys.stdout.buffer.write(base64.b64decode(status.get("out-data", "")))
    sys.stderr.buffer.write(base64.b64decode(status.get("err-data", "")))
    return int(status.get("exitcode", 1))


def click_tablet(monitor: Connection, x_fraction: float, y_fraction: float) -> None:
    events = [
        {"type": "abs", "data": {"axis": "x", "value": round(x_fraction * TABLET_RANGE)}},
        {"type": "abs", "data": {"axis": "y", "value": round(y_fraction * TABLET_RANGE)}},
        {"type": "btn", "data": {"button": "left", "down": True}},
        {"type": "btn", "data": {"button": "left", "down": False}},
    ]
    for event in events:
        monitor.send_command("input-send-event", {"events": [event]})
        time.sleep(0.3)


def main(socket_path: str, action: str, *arguments: str) -> None:
    connection = Connection(socket_path)
    if action == "exec":
        sys.exit(run_command(connection, *arguments))
    connection.send_command("qmp_capabilities", {})
    if action == "tap":
        click_tablet(connection, *map(float, arguments))
    else:
        connection.send_command(arguments[0], json.loads(arguments[1]) if arguments[1:] else {})


if __name__ == "__main__":
    main(*sys.argv[1:])
