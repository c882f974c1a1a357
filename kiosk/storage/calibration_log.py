"""The numbered log of calibrations, whose latest entries are the active calibration.

One file holds both, so a power cut cannot leave an active calibration that is not in the log.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kiosk import __version__
from kiosk.config.schema import ScaleSettings
from kiosk.config.settings import CALIBRATION_FILE, SETTINGS_FILE, load_settings
from kiosk.config.template import render_settings
from kiosk.domain.weighing.calibration import Region, ScaleCalibration
from kiosk.domain.weighing.limits import Units, WeighingLimits
from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError
from kiosk.util.file_lock import lock_file
from kiosk.util.machine_id import compute_machine_hash, is_other_machine
from kiosk.util.message import Message

ZERO_FILE = "zero.json"
FORMAT_VERSION = 1


class CorruptLogError(KioskError):
    pass


class CalibrationEntry(BaseModel):
    """One log entry. Each field is stored under its alias if it has one, else under its name."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    number: int
    created_at: datetime = Field(alias="at")
    software_version: str = Field(alias="software")
    scale: ScaleCalibration | None = None
    region: Region | None = None
    units: Units | None = None
    note: str = ""
    is_other_hardware: bool | None = Field(default=None, alias="other_hardware")
    """True if the earlier entries came from another machine and must not be used for weighing."""


class _VersionedDocument(BaseModel):
    version: int = FORMAT_VERSION


class CalibrationHistory(_VersionedDocument):
    entries: list[CalibrationEntry]
    machine: str | None = None
    """Hash of the machine that last wrote the log; None in a file from before it was recorded."""

    @property
    def is_from_other_machine(self) -> bool:
        return self.latest_scale is not None and is_other_machine(self.machine)

    @property
    def scale_entry(self) -> CalibrationEntry | None:
        """The entry of the active scale calibration; None if absent or if `needs_check`."""
        return None if self.needs_check else self._latest_scale_change

    @property
    def needs_check(self) -> bool:
        """Whether the scale calibration came from other hardware and has had no check weighing."""
        change = self._latest_scale_change
        return bool(change and change.is_other_hardware) or self.is_from_other_machine

    @property
    def _latest_scale_change(self) -> CalibrationEntry | None:
        changes = (
            entry for entry in reversed(self.entries) if entry.scale or entry.is_other_hardware
        )
        return next(changes, None)

    @property
    def scale(self) -> ScaleCalibration | None:
        return self.scale_entry.scale if self.scale_entry else None

    @property
    def latest_scale(self) -> ScaleCalibration | None:
        """The most recent scale calibration, even if it still needs a check weighing."""
        return next((entry.scale for entry in reversed(self.entries) if entry.scale), None)

    @property
    def region(self) -> Region:
        return next((entry.region for entry in reversed(self.entries) if entry.region), Region())

    @property
    def units(self) -> Units:
        return next((entry.units for entry in reversed(self.entries) if entry.units), "kg")

    def get_limits(self, settings: ScaleSettings) -> WeighingLimits:
        """Return the calibrated Max and e (by default, those of `settings`) in `settings.units`."""
        if settings.is_certified or not (scale := self.latest_scale):
            return settings.limits
        return WeighingLimits.create(settings.units, scale.max_g, scale.interval_g)


class _ZeroRecord(_VersionedDocument):
    model_config = ConfigDict(allow_inf_nan=False)

    calibrated_at: datetime
    zero_g: float


class CalibrationLog:
    def __init__(self, data_directory: Path) -> None:
        self.path = data_directory / CALIBRATION_FILE
        self._zero_path = data_directory / ZERO_FILE

    def get_version(self) -> tuple[int, int] | None:
        """Return the file's inode and mtime, for polling for changes; None if `stat` fails."""
        try:
            file_status = self.path.stat()
        except OSError:
            return None
        return file_status.st_ino, file_status.st_mtime_ns

    def read_history(self) -> CalibrationHistory:
        """Read the log; a missing file gives an empty history.

        Raises CorruptLogError if the file is invalid, and KioskError if it is unreadable or has a
        newer format version.
        """
        try:
            content = self.path.read_bytes()
            if _VersionedDocument.model_validate_json(content).version > FORMAT_VERSION:
                raise KioskError(
                    Message("{path} is from a newer release; upgrade the kiosk").format(
                        path=self.path
                    )
                )
            return CalibrationHistory.model_validate_json(content)
        except FileNotFoundError:
            return CalibrationHistory(entries=[])
        except OSError as error:
            raise KioskError(
                Message("cannot read {path}: {reason}; check its owner").format(
                    path=self.path, reason=error.strerror
                )
            ) from error
        except ValidationError as error:
            raise CorruptLogError(
                Message("{path} is damaged; run `kiosk calibrate`").format(path=self.path)
            ) from error

    def read_history_or_empty(self) -> CalibrationHistory:
        """Read the log, treating a corrupt one as empty, for the commands that replace it."""
        try:
            return self.read_history()
        except CorruptLogError:
            return CalibrationHistory(entries=[])

    def append_entry(
        self,
        scale: ScaleCalibration | None = None,
        region: Region | None = None,
        units: Units | None = None,
        note: str = "",
    ) -> CalibrationEntry:
        if not (settings_path := self.path.with_name(SETTINGS_FILE)).exists():
            # `load_settings` selects another default driver once the log exists.
            save_atomically(
                settings_path, render_settings(load_settings(self.path.parent)).encode()
            )
        with self._edit_entries() as (entries, recovery_note):
            note = f"{note} {recovery_note}".strip()
            entry = _create_entry(entries, scale=scale, region=region, units=units, note=note)
            entries.append(entry)
        return entry

    def bind_to_machine(self) -> None:
        """Record this machine in a log that names none. Does nothing if it cannot be written."""
        history = self.read_history()
        if history.entries and history.machine is None and compute_machine_hash():
            with suppress(OSError), lock_file(self.path.with_suffix(".lock")):
                self._save_entries(self.read_history().entries)

    def ensure_scale_calibration(self, calibration: ScaleCalibration) -> None:
        """Append `calibration` unless it is already the active scale calibration."""
        if self.read_history().scale != calibration:
            self.append_entry(scale=calibration)

    def restore_entries(self, backup_history: CalibrationHistory, is_same_machine: bool) -> None:
        """Merge in a backup's entries. Local entries are kept, and newer ones remain active.

        Entries from another machine are ignored if the scale is calibrated; otherwise they are
        marked as needing a check weighing.
        """
        is_same_machine = is_same_machine and not backup_history.is_from_other_machine
        with self._edit_entries() as (entries, _):
            local_times = {entry.created_at for entry in entries}
            missing_entries = [
                entry for entry in backup_history.entries if entry.created_at not in local_times
            ]
            if not missing_entries:
                return
            if not is_same_machine and CalibrationHistory(entries=entries).scale:
                return
            # Merge by position, because the timestamps are wrong if the clock was.
            backup_times = {entry.created_at for entry in backup_history.entries}
            common_indices = [
                index for index, entry in enumerate(entries) if entry.created_at in backup_times
            ]
            insert_index = max(common_indices, default=-1) + 1
            entries[insert_index:insert_index] = missing_entries
            for previous_entry, entry in pairwise(entries):
                entry.number = max(entry.number, previous_entry.number + 1)
            if not is_same_machine:
                note = "restored from other hardware, and needs a check weighing"
                entries.append(_create_entry(entries, other_hardware=True, note=note))

    @contextmanager
    def _edit_entries(self) -> Iterator[tuple[list[CalibrationEntry], str]]:
        """Lock the log, yield its entries, and save them if any were added.

        A corrupt log is copied to another file first. The second value yielded is a note that
        names the copy, or an empty string. Saving binds the log to this machine, so a log from
        another one first gets an entry that deactivates its scale calibration.
        """
        with lock_file(self.path.with_suffix(".lock")):
            try:
                history = self.read_history()
                entries, recovery_note = history.entries, ""
                if history.is_from_other_machine:
                    note = "the SD card is from another machine, and needs a check weighing"
                    entries.append(_create_entry(entries, other_hardware=True, note=note))
            except CorruptLogError:
                copy_name = f"calibration-damaged-{datetime.now(UTC):%Y%m%d-%H%M%S}.json"
                save_atomically(self.path.with_name(copy_name), self.path.read_bytes())
                entries, recovery_note = [], f"(the damaged log is kept as {copy_name})"
            initial_count = len(entries)
            yield entries, recovery_note
            if len(entries) > initial_count:
                self._save_entries(entries)

    def _save_entries(self, entries: list[CalibrationEntry]) -> None:
        history = CalibrationHistory(entries=entries, machine=compute_machine_hash())
        text = history.model_dump_json(indent=1, exclude_none=True, by_alias=True)
        save_atomically(self.path, text.encode())

    def read_last_zero_g(self, entry: CalibrationEntry) -> float:
        """Return the zero offset last saved for `entry`'s calibration, or 0.0 if there is none."""
        record = self._read_zero_record()
        if record and record.version == FORMAT_VERSION and record.calibrated_at == entry.created_at:
            return record.zero_g
        return 0.0

    def save_zero(self, entry: CalibrationEntry, zero_g: float) -> None:
        """Save `zero_g` for `entry`'s calibration, unless the file has a newer format version."""
        previous_record = self._read_zero_record()
        if previous_record is None or previous_record.version <= FORMAT_VERSION:
            record = _ZeroRecord(calibrated_at=entry.created_at, zero_g=zero_g)
            save_atomically(self._zero_path, record.model_dump_json().encode())

    def _read_zero_record(self) -> _ZeroRecord | None:
        try:
            return _ZeroRecord.model_validate_json(self._zero_path.read_bytes())
        except (OSError, ValidationError):
            return None


def _create_entry(entries: list[CalibrationEntry], **fields: Any) -> CalibrationEntry:
    number = entries[-1].number + 1 if entries else 1
    return CalibrationEntry(number=number, at=datetime.now(UTC), software=__version__, **fields)


def load_weighing_limits(data_directory: Path, settings: ScaleSettings) -> WeighingLimits:
    """Return the limits from the calibration log in `data_directory`, in `settings.units`."""
    return CalibrationLog(data_directory).read_history().get_limits(settings)
