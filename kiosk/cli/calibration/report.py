"""Prints calibration log entries as text or JSON."""

from dataclasses import asdict

from kiosk.cli.calibration.target import CalibrationTarget
from kiosk.cli.output import print_result
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.storage.calibration_log import CalibrationEntry


def print_log(target: CalibrationTarget, as_json: bool) -> None:
    entries = target.log.read_history().entries
    for entry in entries:
        print_result(as_json, _format_entry(entry), **_serialize_entry(entry))
    if not entries and not as_json:
        print("This kiosk has never been calibrated; run `kiosk calibrate`.")


def print_saved_entry(target: CalibrationTarget, entry: CalibrationEntry, as_json: bool) -> None:
    message = (
        f"That was practice: it is kept in {target.data_directory}, and the kiosk is untouched."
        if target.is_simulated
        else "Saved. A running kiosk takes it up by itself, once the platter is empty."
    )
    print_result(as_json, f"{_format_entry(entry)}\n{message}", **_serialize_entry(entry))


def _format_entry(entry: CalibrationEntry) -> str:
    parts = []
    if scale := entry.scale:
        limits = WeighingLimits.create(entry.units or "kg", scale.max_g, scale.interval_g)
        parts.append(f"zero {scale.zero_counts:.0f} counts, {scale.counts_per_gram:.3f} counts/g")
        parts.append(
            f"Max {limits.format_weight(limits.max_g)}, e {limits.format_weight(limits.interval_g)}"
        )
    elif entry.units:
        parts.append(f"weights in {entry.units}")
    if entry.region:
        parts.append(f"platter region {entry.region}")
    if entry.note:
        parts.append(entry.note)
    timestamp = f"{entry.created_at.astimezone():%Y-%m-%d %H:%M}"
    heading = f"Calibration {entry.number}, {timestamp}, version {entry.software_version}"
    return f"{heading}: {'; '.join(parts)}"


def _serialize_entry(entry: CalibrationEntry) -> dict[str, object]:
    return {
        "number": entry.number,
        "at": entry.created_at.isoformat(),
        "software": entry.software_version,
        **(asdict(entry.scale) if entry.scale else {}),
        "units": entry.units,
        "region": asdict(entry.region) if entry.region else None,
        "note": entry.note,
    }
