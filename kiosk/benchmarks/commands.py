"""Wall-clock time of CLI commands, including interpreter start-up."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator

from kiosk.benchmarks.fixtures import (
    FIRST_SYNTHETIC_PLU,
    KIOSK_COMMAND,
    ShopFixture,
    build_environment,
)
from kiosk.benchmarks.results import BATCH_JOB_BUDGET_MS, COMMAND_BUDGET_MS, Measurements, Metric
from kiosk.benchmarks.scale import Scenario
from kiosk.devices.scale.recording import write_recording
from kiosk.util.errors import KioskError

HELP_LATENCY = Metric("kiosk --help", 250, is_target=True)
PRICE_LATENCY = Metric("kiosk price PHOTO", 1000, is_target=True)

_INTERACTIVE_COMMANDS = (
    "recognize frames/000.jpg",
    "label --plu 4011 --grams 250 --out label.png",
    "prices list",
    "prices history 4011",
    "prices export prices.csv",
    "prices export prices.xlsx",
    "prices import prices.csv",
    "prices import prices.xlsx",
    "report",
    "report --days 365",
    "pair --list",
    "db init",
    "doctor model database disk",
    "replay minute.csv",
)
_BATCH_COMMANDS = ("report --days 30 --csv sales.csv", "backup backup.zip", "restore backup.zip")


def measure_commands(fixture: ShopFixture, round_count: int) -> Measurements:
    """Run each command `round_count` times; raise `KioskError` if one exits non-zero."""
    data_directory = fixture.data_directory
    samples, _ = Scenario(0).set_load(3, 500).set_load(8, 0).generate_recording(60)
    write_recording(data_directory / "minute.csv", samples)
    environment = build_environment(data_directory)
    measurements: Measurements = defaultdict(list)
    for round_index in range(round_count):
        (data_directory / "backup.zip").unlink(missing_ok=True)
        for metric, arguments in _iter_commands(fixture, round_index):
            command, started_at = [*KIOSK_COMMAND, *arguments], time.monotonic()
            result = subprocess.run(
                command, cwd=data_directory, env=environment, capture_output=True
            )
            measurements[metric].append(1000 * (time.monotonic() - started_at))
            if result.returncode:
                raise KioskError(f"`{metric.name}` failed: {result.stderr.decode().strip()}")
    return measurements


def _iter_commands(fixture: ShopFixture, round_index: int) -> Iterator[tuple[Metric, list[str]]]:
    frame_paths = [str(path) for path in fixture.frame_paths]
    plu, price = str(FIRST_SYNTHETIC_PLU), f"3.{round_index:02}"
    yield HELP_LATENCY, ["--help"]
    yield PRICE_LATENCY, ["price", frame_paths[round_index % len(frame_paths)], "--grams", "250"]
    for name, arguments in (
        ("kiosk teach PLU, five photos", ["teach", plu, *frame_paths[:5]]),
        ("kiosk teach PLU --undo", ["teach", plu, "--undo"]),
        ("kiosk prices set PLU PRICE", ["prices", "set", plu, price]),
    ):
        yield Metric(name, COMMAND_BUDGET_MS), arguments
    for command in _INTERACTIVE_COMMANDS:
        yield Metric(f"kiosk {command}", COMMAND_BUDGET_MS), command.split()
    for command in _BATCH_COMMANDS:
        yield Metric(f"kiosk {command}", BATCH_JOB_BUDGET_MS), command.split()
    # The first report after a restore resends the journal; keep that out of the next round.
    yield Metric("kiosk report, after a restore", BATCH_JOB_BUDGET_MS), ["report"]
