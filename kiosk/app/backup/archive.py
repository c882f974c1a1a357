"""The backup format: a zip archive of the data directory's files, with a versioned manifest."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from kiosk import __version__
from kiosk.app.backup.keys import encrypt_content, generate_key, get_or_create_key
from kiosk.app.backup.model import add_model, is_model_member
from kiosk.app.backup.repair import verify_databases
from kiosk.app.backup.scope import has_remote_back_office
from kiosk.app.backup.secrets import SECRET_TABLES, SECRETS_FILE, read_secrets, redact_settings
from kiosk.app.staff_pin import PIN_FILE
from kiosk.config.settings import CALIBRATION_FILE, SETTINGS_FILE
from kiosk.storage.local.database import LOCAL_DATABASE_FILE
from kiosk.storage.shop.database import SHOP_DATABASE_FILE
from kiosk.storage.sqlite_files import copy_database
from kiosk.util.atomic_file import create_staging_directory, fsync_path
from kiosk.util.errors import KioskError
from kiosk.util.machine_id import compute_machine_hash

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
MAX_MANIFEST_BYTES = 10_000
# The shop database is copied first, so that the journal's copy contains each of its local sales.
DATABASE_FILES = (SHOP_DATABASE_FILE, LOCAL_DATABASE_FILE)
PLAIN_FILES = (SETTINGS_FILE, CALIBRATION_FILE, PIN_FILE)


class _ManifestHeader(BaseModel):
    format_version: int = Field(alias="format")


class BackupManifest(_ManifestHeader):
    """The aliases are the keys in manifest.json."""

    software_version: str = Field(alias="software")
    created_at: datetime = Field(alias="made_at")
    machine_hash: str | None = Field(alias="machine")

    @property
    def is_from_this_machine(self) -> bool:
        return self.machine_hash is not None and self.machine_hash == compute_machine_hash()


def has_data(data_directory: Path) -> bool:
    return any((data_directory / name).exists() for name in (*DATABASE_FILES, *PLAIN_FILES))


def create_backup(data_directory: Path, destination: Path) -> Path:
    """Write a backup atomically, and return its path.

    `destination` is a new file, or an existing directory in which to create a timestamped file.
    """
    now = datetime.now(UTC)
    if not has_data(data_directory):
        raise KioskError(f"{data_directory} has no data to back up; check KIOSK_HOME")
    verify_databases(data_directory, check_indexes=False)
    if destination.is_dir():
        destination = _find_unused_path(destination, now)
    elif destination.exists():
        raise KioskError(f"{destination} already exists; name a new file, or a directory")
    manifest = BackupManifest(
        format=FORMAT_VERSION, software=__version__, made_at=now, machine=compute_machine_hash()
    )
    try:
        with create_staging_directory(destination.parent) as staging_directory:
            _write_archive(data_directory, manifest, staging_directory).replace(destination)
        fsync_path(destination.parent)
    except OSError as error:
        raise KioskError(
            f"cannot back up to {destination}: {error.strerror}; "
            "choose an existing, writable directory with free space"
        ) from error
    return destination


@contextmanager
def extract_backup(
    backup_path: Path, data_directory: Path
) -> Iterator[tuple[BackupManifest, Path]]:
    """Yield the manifest and a temporary directory with the layout of a data directory.

    That directory is created inside `data_directory`, because /tmp may be a tmpfs.
    """
    if not backup_path.is_file():
        raise KioskError("there is no such file; name one that `kiosk backup` made")
    with create_staging_directory(data_directory) as staging_directory:
        try:
            manifest = _extract_archive(backup_path, staging_directory)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError) as error:
            raise KioskError(
                "the archive is damaged, or is not from `kiosk backup`; try another"
            ) from error
        yield manifest, staging_directory


def _find_unused_path(directory: Path, now: datetime) -> Path:
    stem, suffix_number = f"kiosk-{now.astimezone():%Y%m%d-%H%M%S}", 1
    path = directory / f"{stem}.zip"
    while path.exists():
        suffix_number += 1
        path = directory / f"{stem}-{suffix_number}.zip"
    return path


def _write_archive(data_directory: Path, manifest: BackupManifest, staging_directory: Path) -> Path:
    archive_path = staging_directory / "backup.zip"
    archive_path.touch(mode=0o600)
    # A paired kiosk's shop database is stale, and an unpaired restore target would sell from it.
    has_shop_database = (data_directory / SHOP_DATABASE_FILE).exists() and (
        not has_remote_back_office(data_directory)
    )
    backup_secrets = read_secrets(data_directory, has_shop_database)
    # Zip timestamps start in 1980, and a Pi without an RTC may report an earlier date.
    with zipfile.ZipFile(
        archive_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        manifest_json = manifest.model_dump_json(indent=2, by_alias=True)
        archive.writestr(zipfile.ZipInfo(MANIFEST_FILE), manifest_json)
        for name in DATABASE_FILES if has_shop_database else (LOCAL_DATABASE_FILE,):
            if (data_directory / name).exists():
                # The staging directory is on the backup's drive, where a deleted file is readable.
                emptied_tables = SECRET_TABLES if name == SHOP_DATABASE_FILE else ()
                copy_database(data_directory / name, staging_directory / name, emptied_tables)
                archive.write(staging_directory / name, name)
                (staging_directory / name).unlink()
        if (data_directory / CALIBRATION_FILE).exists():
            archive.write(data_directory / CALIBRATION_FILE, CALIBRATION_FILE)
        if settings_content := backup_secrets.files.get(SETTINGS_FILE):
            archive.writestr(zipfile.ZipInfo(SETTINGS_FILE), redact_settings(settings_content))
        add_model(archive, data_directory)
        key = generate_key()
        # If the disk is too full to store a key, only the secrets are lost from this backup.
        with suppress(OSError):
            key = get_or_create_key(data_directory)
        ciphertext = encrypt_content(backup_secrets.model_dump_json().encode(), key)
        archive.writestr(zipfile.ZipInfo(SECRETS_FILE), ciphertext)
    fsync_path(archive_path)
    return archive_path


def _extract_archive(backup_path: Path, output_directory: Path) -> BackupManifest:
    with zipfile.ZipFile(backup_path) as archive:
        with archive.open(MANIFEST_FILE) as file:
            manifest_json = file.read(MAX_MANIFEST_BYTES)
        format_version = _ManifestHeader.model_validate_json(manifest_json).format_version
        if format_version > FORMAT_VERSION:
            raise KioskError(
                f"its format={format_version} is from a newer release; upgrade this kiosk"
            )
        manifest = BackupManifest.model_validate_json(manifest_json)
        allowed_names = (*DATABASE_FILES, *PLAIN_FILES, SECRETS_FILE)
        members = [
            member
            for member in archive.infolist()
            if member.filename in allowed_names or is_model_member(member.filename)
        ]
        # One copy is extracted, and a second is written to the data directory.
        required_bytes = 2 * sum(member.file_size for member in members)
        if required_bytes > shutil.disk_usage(output_directory).free:
            raise KioskError(f"it needs {required_bytes // 10**6 + 1} MB free; free up disk space")
        for member in members:
            archive.extract(member, output_directory)
    return manifest
