"""Load-cell recordings: CSV files of `seconds,counts`."""

import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path

from kiosk.domain.weighing.adc import Sample
from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError
from kiosk.util.text_encoding import DecodingError, decode_text

MAX_MEGABYTES = 64
"""Enough for over ten hours at 80 Hz."""

_HEADER_PATTERN = re.compile(r"\b(?:seconds|counts)\b[\"' ]*([,;\t|])", re.IGNORECASE)


def write_recording(path: Path, samples: Iterable[Sample]) -> None:
    rows = "".join(f"{seconds:.4f},{counts}\n" for seconds, counts in samples)
    save_atomically(path, f"seconds,counts\n{rows}".encode())


def read_recording(path: Path) -> list[Sample]:
    """Read a recording, detecting its encoding and delimiter; raise KioskError if it is invalid."""
    lines = _read_text(path).splitlines()
    for line_number, line in enumerate(lines[:100], start=1):
        if match := _HEADER_PATTERN.search(line):
            delimiter = match[1]
            column_names = [name.strip("\"' ").lower() for name in line.split(delimiter)]
            if {"seconds", "counts"} <= set(column_names):
                rows = csv.reader(lines[line_number:], delimiter=delimiter, skipinitialspace=True)
                return _parse_samples(path, enumerate(rows, start=line_number + 1), column_names)
    raise KioskError(
        f"{path} has no `seconds,counts` header; make one with `kiosk doctor --record`"
    )


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_MEGABYTES * 2**20 + 1)
    except OSError as error:
        raise KioskError(f"cannot read {path}: {error.strerror}; give a recording") from error
    if len(content) > MAX_MEGABYTES * 2**20:
        raise KioskError(f"{path} is over {MAX_MEGABYTES} MB; extract the relevant rows")
    try:
        return decode_text(content)
    except DecodingError as error:
        raise KioskError(f"cannot read {path}: {error}; give a recording") from error


def _parse_samples(
    path: Path, numbered_rows: Iterable[tuple[int, list[str]]], column_names: list[str]
) -> list[Sample]:
    seconds_index, counts_index = column_names.index("seconds"), column_names.index("counts")
    samples: list[Sample] = []
    line_number = 0
    try:
        for line_number, row in numbered_rows:
            if not "".join(row).strip():
                continue
            if any(value.strip() for value in row[len(column_names) :]):
                raise ValueError
            seconds = float(row[seconds_index].replace(",", ".").replace("−", "-"))
            counts = int(re.sub(r"\.0{1,2}$", "", row[counts_index].replace("−", "-").strip()))
            if not math.isfinite(seconds) or abs(counts) >= 2**32:
                raise ValueError
            if samples and seconds < samples[-1].seconds:
                raise KioskError(
                    f"{path}, line {line_number}: seconds goes backwards from "
                    f"{samples[-1].seconds} to {seconds}; sort the rows by seconds"
                )
            samples.append(Sample(seconds, counts))
    except (ValueError, IndexError, csv.Error):
        raise KioskError(
            f"{path}, line {line_number}: expected seconds and an integer number of counts, with "
            "no thousands separator; correct or remove the line"
        ) from None
    if not samples:
        raise KioskError(f"{path} has no samples; record again with `kiosk doctor --record`")
    return samples
