"""Shared by the generator and the tests, so it imports only names that every release has."""

import base64
import csv
import hashlib
import json
import shutil
import socket
import ssl
from contextlib import contextmanager
from pathlib import Path

import typer.main
from typer.testing import CliRunner

from kiosk.cli.main import build_app

V1_DIRECTORY = Path(__file__).parent / "v1"
STAFF_PIN = "2580"
WEB_PASSWORD = "golden fixture password"
REPORT_COMMAND = "report --from 2026-03-09 --to 2026-03-11"
FORECAST_FIELDS = ("tomorrow_kilograms", "tomorrow_pieces")


def read_golden_json(name):
    return json.loads((V1_DIRECTORY / name).read_text())


def read_csv_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def copy_inputs(fixture_directory, target_directory):
    shutil.copytree(fixture_directory / "inputs", target_directory)


def run_command(command_line, stdin=None):
    """Run `kiosk` in this process, which saves its start-up time, and return its stdout."""
    arguments = command_line.split()
    result = CliRunner().invoke(build_app(arguments), arguments, stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_json_command(command_line):
    return [json.loads(line) for line in run_command(f"{command_line} --json").splitlines()]


def describe_commands():
    """Return the arguments and options of every command, keyed by its full name."""
    return dict(_iter_commands("kiosk", typer.main.get_command(build_app([]))))


def _iter_commands(name, command):
    arguments, options = [], {}
    for parameter in command.params:
        description = _describe_parameter(parameter)
        if parameter.param_type_name == "argument":
            arguments.append(description)
        else:
            options |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], description)
    yield name, {"arguments": arguments, "options": options}
    for subcommand_name, subcommand in getattr(command, "commands", {}).items():
        yield from _iter_commands(f"{name} {subcommand_name}", subcommand)


def _describe_parameter(parameter):
    default = parameter.default
    return {
        "required": parameter.required,
        "is_flag": getattr(parameter, "is_flag", False),
        "is_repeatable": parameter.multiple or parameter.nargs == -1,
        "default": str(default) if isinstance(default, Path) else default,
        "envvar": parameter.envvar,
    }


def get_pairing_secret(pairing_code):
    """Decode the secret as docs/protocol.md specifies."""
    return base64.b32decode(pairing_code.rpartition("/")[2].replace("-", ""))[15:].hex()


class ProtocolClient:
    """A minimal client that shares no code with `kiosk.protocol`."""

    def __init__(self, tls_socket, stream):
        self.fingerprint = hashlib.sha256(tls_socket.getpeercert(True)).hexdigest()
        self._stream = stream

    def send_request(self, request):
        self._stream.write(json.dumps(request).encode() + b"\n")
        self._stream.flush()
        return json.loads(self._stream.readline())


@contextmanager
def connect_client(port):
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    ssl_context.check_hostname, ssl_context.verify_mode = False, ssl.CERT_NONE
    with (
        socket.create_connection(("127.0.0.1", port), timeout=30) as tcp_socket,
        ssl_context.wrap_socket(tcp_socket) as tls_socket,
        tls_socket.makefile("rwb") as stream,
    ):
        yield ProtocolClient(tls_socket, stream)
