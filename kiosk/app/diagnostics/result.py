"""The result type of a diagnostic check."""

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class CheckResult(NamedTuple):
    status: Status
    message: str
    """Ends with a corrective action unless `status` is OK."""


def build_result(summary: str, is_ok: bool, failure_status: Status, hint: str) -> CheckResult:
    """Return an OK result if `is_ok`; otherwise `failure_status`, with `hint` appended."""
    if is_ok:
        return CheckResult(Status.OK, summary)
    return CheckResult(failure_status, f"{summary}; {hint}")
