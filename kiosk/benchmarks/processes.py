"""Start-up time, peak memory and idle CPU of the kiosk, HX711 reader and back office processes."""

import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kiosk.benchmarks.fixtures import KIOSK_COMMAND, STAFF_PIN, ShopFixture, build_environment
from kiosk.benchmarks.results import Measurements, Metric
from kiosk.util.errors import KioskError

KIOSK_STARTUP = Metric("Start to ready to weigh", 2000, is_target=True)
IDLE_CPU = Metric("Idle CPU of kiosk, reader and back office", 2, "%", is_target=True)
PEAK_MEMORY = Metric("Peak memory of kiosk, reader and back office", 400, "MB", is_target=True)
OFFICE_STARTUP = Metric("Start of the back office", 2000)

SALES_PER_ROUND = 3
IDLE_SAMPLE_COUNT = 6
CAMERA_LINGER_S = 1.5


def measure_processes(fixture: ShopFixture, round_count: int, idle_s: float) -> Measurements:
    """Start the processes `round_count` times, and sample CPU for `idle_s` in the last round."""
    measurements: Measurements = defaultdict(
        list, {KIOSK_STARTUP: [], IDLE_CPU: [], PEAK_MEMORY: []}
    )
    office_command = [*KIOSK_COMMAND, "serve"]
    kiosk_command = [
        *(sys.executable, "-m", f"{__package__}.simulated_run", STAFF_PIN),
        *map(str, [fixture.empty_frame_path, *fixture.frame_paths[:SALES_PER_ROUND]]),
    ]
    for round_index in range(round_count):
        with (
            _start_process(fixture, office_command, measurements[OFFICE_STARTUP]) as office_process,
            _start_process(fixture, kiosk_command, measurements[KIOSK_STARTUP]) as kiosk_process,
        ):
            pids = {
                "kiosk": kiosk_process.pid,
                "reader": int(_read_line(kiosk_process)),
                "back office": office_process.pid,
            }
            peaks_mb = {name: _read_peak_rss_mb(pid) for name, pid in pids.items()}
            measurements[PEAK_MEMORY].append(sum(peaks_mb.values()))
            for name, peak_mb in peaks_mb.items():
                measurements[Metric(f"Peak memory of the {name}", unit="MB")].append(peak_mb)
            if round_index == round_count - 1:
                time.sleep(CAMERA_LINGER_S)
                measurements[IDLE_CPU] = [
                    _measure_cpu_percent(list(pids.values()), idle_s / IDLE_SAMPLE_COUNT)
                    for _ in range(IDLE_SAMPLE_COUNT)
                ]
    return measurements


@contextmanager
def _start_process(
    fixture: ShopFixture, command: Sequence[str], startup_times_ms: list[float]
) -> Iterator[subprocess.Popen[str]]:
    """Run `command`, and append the time until its first output line to `startup_times_ms`."""
    started_at = time.monotonic()
    with subprocess.Popen(
        command,
        env=build_environment(fixture.data_directory),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            _read_line(process)
            startup_times_ms.append(1000 * (time.monotonic() - started_at))
            yield process
        finally:
            process.terminate()
            process.wait()


def _read_line(process: subprocess.Popen[str]) -> str:
    if line := process.stdout and process.stdout.readline():
        return str(line)
    raise KioskError(f"benchmarked process {process.pid} exited early; see its output above")


def _read_peak_rss_mb(pid: int) -> float:
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak_kib) * 1024 / 10**6


def _read_cpu_time_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = int(fields[11]), int(fields[12])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def _measure_cpu_percent(pids: list[int], duration_s: float) -> float:
    initial_cpu_time_s = sum(map(_read_cpu_time_s, pids))
    time.sleep(duration_s)
    return 100 * (sum(map(_read_cpu_time_s, pids)) - initial_cpu_time_s) / duration_s
