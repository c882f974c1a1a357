"""Diagnostic checks of the disk and the system clock."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from kiosk.app.diagnostics.result import CheckResult, Status, build_result
from kiosk.app.shop.host_clock import HostClock
from kiosk.app.startup import probe_disk_write

WARNING_FREE_MB, FAILURE_FREE_MB = 500, 50
MAX_CLOCK_SKEW = timedelta(minutes=5)


def check_disk(data_directory: Path) -> Iterator[CheckResult]:
    free_mb = shutil.disk_usage(data_directory).free // 10**6
    severity = Status.FAILED if free_mb < FAILURE_FREE_MB else Status.WARNING
    hint = "a full disk stops sales, so delete old logs or fit a larger card"
    summary = f"{free_mb} MB free in {data_directory}"
    yield build_result(summary, free_mb >= WARNING_FREE_MB, severity, hint)
    if error_message := probe_disk_write(data_directory):
        hint = "check its owner; a card that has turned read-only is worn out"
        yield CheckResult(
            Status.FAILED, f"cannot write to {data_directory}: {error_message}; {hint}"
        )


def check_clock(data_directory: Path, zone: tzinfo | None) -> Iterator[CheckResult]:
    now = datetime.now(UTC)
    summary = f"it is {now.astimezone(zone):%Y-%m-%d %H:%M %Z}"
    hint = "connect the network, set it in the staff panel, or fit a clock with a battery"
    # A Pi without an RTC can boot with a time earlier than the mtime of its own files.
    mtimes = (path.lstat().st_mtime for path in (data_directory, *data_directory.iterdir()))
    last_modified_at = datetime.fromtimestamp(max(mtimes), UTC)
    if last_modified_at > now + MAX_CLOCK_SKEW:
        yield CheckResult(
            Status.FAILED,
            f"{summary}, but {data_directory} was modified on "
            f"{last_modified_at.astimezone(zone):%Y-%m-%d %H:%M}; {hint}",
        )
    else:
        hint = f"the clock is not synchronised, so if that is wrong, {hint}"
        yield build_result(summary, HostClock().get_source() is not None, Status.WARNING, hint)
