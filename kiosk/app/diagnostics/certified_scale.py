"""The diagnostic check of a certified scale."""

from collections.abc import Iterator
from pathlib import Path

from kiosk.app.diagnostics.result import CheckResult, Status, build_result
from kiosk.app.scale.certified_probe import borrow_certified_scale, stream_reports
from kiosk.app.scale.single_weighing import MOTION_MESSAGE
from kiosk.config.schema import ScaleSettings
from kiosk.domain.weighing.certified import Weight, check_saleable
from kiosk.domain.weighing.events import Fault, FaultReason


def check_certified_scale(
    data_directory: Path, settings: ScaleSettings, duration_s: float
) -> Iterator[CheckResult]:
    """Poll the scale for `duration_s`, then check the link, the settings and the last reading."""
    with borrow_certified_scale(data_directory, settings) as device:
        reports = list(stream_reports(device, duration_s))
    link_faults = [
        report
        for report in reports
        if isinstance(report, Fault) and report.reason is FaultReason.NO_SIGNAL
    ]
    responses = [report for report in reports if report not in link_faults]
    if not responses:
        yield CheckResult(Status.FAILED, link_faults[-1].detail)
        return
    summary = f"{settings.driver} on {device.port}: {len(responses)} of {len(reports)} reads valid"
    severity = Status.FAILED if len(link_faults) > len(reports) / 5 else Status.WARNING
    hint = link_faults[-1].detail if link_faults else ""
    yield build_result(summary, not link_faults, severity, hint)

    limits = settings.limits
    yield build_result(
        f"Max {limits.format_weight(limits.max_g)}, e {limits.format_weight(limits.interval_g)}",
        {"max_g", "interval_g"} <= settings.model_fields_set,
        Status.WARNING,
        "copy scale.max_g and scale.interval_g from the scale's plate",
    )

    response = responses[-1]
    if isinstance(response, Weight):
        response = check_saleable(response, limits) or response
    if isinstance(response, Weight):
        hint = "if the platter is empty, press the scale's zero key"
        yield build_result(f"it reads {response}", not response.value, Status.WARNING, hint)
    elif isinstance(response, Fault):
        yield CheckResult(Status.FAILED, response.detail)
    else:
        yield CheckResult(Status.WARNING, MOTION_MESSAGE)
