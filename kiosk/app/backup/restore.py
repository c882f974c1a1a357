"""Restores a backup into a data directory, preserving records that are newer than the backup."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import yaml

from kiosk.app.backup.archive import DATABASE_FILES, create_backup, extract_backup, has_data
from kiosk.app.backup.keys import decrypt_content, list_keys, save_key
from kiosk.app.backup.model import restore_model
from kiosk.app.backup.repair import repair_databases
from kiosk.app.backup.secrets import SECRETS_FILE, BackupSecrets, merge_secrets, redact_url
from kiosk.app.staff_pin import PIN_FILE
from kiosk.app.startup import hold_instance_lock
from kiosk.config.schema import DatabaseSettings
from kiosk.config.settings import SETTINGS_FILE, load_settings
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.storage.database_file import DatabaseFile
from kiosk.storage.local.database import LOCAL_DATABASE_FILE, LocalDatabase
from kiosk.storage.restore import restore_local_database, restore_shop_database
from kiosk.storage.shop.database import SHOP_DATABASE_FILE, ShopDatabase
from kiosk.storage.shop.sqlite_file import ShopDatabaseFile
from kiosk.storage.sqlite_files import is_corrupt
from kiosk.util.atomic_file import save_atomically
from kiosk.util.errors import KioskError

PRE_RESTORE_DIRECTORY_NAME = "before-restore"
_SQLITE_SETTINGS = DatabaseSettings()
_MISSING_KEY_MESSAGE = (
    "Passwords and pairings were left out, as this machine lacks the backup's key. Restore again "
    "with `--key KEY`. If the key is lost, set those that are missing: the password in "
    "database.url, `kiosk pin`, `kiosk serve --set-password`, and `kiosk pair` on each kiosk."
)


def restore_backup(
    data_directory: Path, backup_path: Path, key: bytes | None = None
) -> Iterator[str]:
    """Restore `backup_path`, yielding progress messages.

    The kiosk's identity is not part of a backup and is left unchanged. If validation fails, raises
    KioskError before restoring anything. The secrets are restored if `key`, or by default one of
    this directory's keys, decrypts them; a `key` that does so becomes this directory's.
    """
    with hold_instance_lock(data_directory), ExitStack() as exit_stack:
        try:
            manifest, source_directory = exit_stack.enter_context(
                extract_backup(backup_path, data_directory)
            )
            for name in DATABASE_FILES:
                if is_corrupt(source_directory / name):
                    raise KioskError(f"its {name} is damaged; try another")
            has_secrets = _decrypt_secrets(source_directory, data_directory, key)
            _check_format_versions(source_directory)
            _check_format_versions(data_directory)
        except (KioskError, OSError) as error:
            raise KioskError(f"nothing was restored from {backup_path}: {error}") from error

        if key:
            save_key(data_directory, key)
        yield from _preserve_current_data(data_directory)
        # Settings come first, so that restored prices are never read in a different currency.
        _restore_settings(source_directory, data_directory)
        _restore_databases(source_directory, data_directory)
        if (source_directory / PIN_FILE).exists() and not (data_directory / PIN_FILE).exists():
            save_atomically(data_directory / PIN_FILE, (source_directory / PIN_FILE).read_bytes())
        calibration_message = _restore_calibration(
            source_directory, data_directory, manifest.is_from_this_machine
        )
        yield f"Restored the backup of {manifest.created_at.astimezone():%Y-%m-%d %H:%M}."
        yield calibration_message
        yield from restore_model(source_directory, data_directory)
        if not has_secrets:
            yield _MISSING_KEY_MESSAGE


def _decrypt_secrets(source_directory: Path, data_directory: Path, key: bytes | None) -> bool:
    """Return False if the backup has encrypted secrets and no key for them is known."""
    if not (source_directory / SECRETS_FILE).exists():  # The first release did not encrypt them.
        return True
    ciphertext = (source_directory / SECRETS_FILE).read_bytes()
    if content := decrypt_content(ciphertext, [key] if key else list_keys(data_directory)):
        merge_secrets(BackupSecrets.model_validate_json(content), source_directory)
    elif key:
        raise KioskError("that is not its backup key; check it, or restore without one")
    return content is not None


def _check_format_versions(directory: Path) -> None:
    """Open each file in `directory`; its reader raises KioskError for a newer format version."""
    CalibrationLog(directory).read_history_or_empty()
    if _is_readable_database(directory / LOCAL_DATABASE_FILE):
        LocalDatabase(directory).close()
    if _is_readable_database(directory / SHOP_DATABASE_FILE):
        _initialize_shop_database(directory)


def _initialize_shop_database(directory: Path) -> None:
    with ShopDatabase(directory, _SQLITE_SETTINGS) as database:
        database.initialize_schema()


def _is_readable_database(path: Path) -> bool:
    file = DatabaseFile(path)
    return not file.is_empty and not file.is_damaged(check_indexes=False)


def _preserve_current_data(data_directory: Path) -> Iterator[str]:
    yield from repair_databases(data_directory)
    if has_data(data_directory):
        backup_directory = data_directory / PRE_RESTORE_DIRECTORY_NAME
        backup_directory.mkdir(mode=0o700, exist_ok=True)
        yield f"What was here is backed up in {create_backup(data_directory, backup_directory)}."


def _restore_settings(source_directory: Path, data_directory: Path) -> None:
    """Keep a configured `database` section: the backup's URL or password may be out of date."""
    source_path = source_directory / SETTINGS_FILE
    content = source_path.read_bytes() if source_path.exists() else b""
    with suppress(KioskError):  # If either file is invalid, the backup's is restored verbatim.
        database_settings = load_settings(data_directory).database
        source_settings = load_settings(source_directory).database
        # An earlier restore without the key will have left the backup's URL without its password.
        is_configured = database_settings.url not in (None, "", redact_url(source_settings.url))
        if is_configured and database_settings != source_settings:
            overrides = {"database": database_settings.model_dump(mode="json", exclude_none=True)}
            document = (yaml.safe_load(content) or {}) | overrides
            content = yaml.safe_dump(document, allow_unicode=True, sort_keys=False).encode()
    save_atomically(data_directory / SETTINGS_FILE, content)


def _restore_databases(source_directory: Path, data_directory: Path) -> None:
    if (source_directory / SHOP_DATABASE_FILE).exists():
        with (
            ShopDatabase(source_directory, _SQLITE_SETTINGS) as source_shop_database,
            ShopDatabase(data_directory, _SQLITE_SETTINGS) as target_shop_database,
        ):
            restore_shop_database(source_shop_database, target_shop_database)
    elif not ShopDatabaseFile(data_directory).is_lost():
        # Otherwise the restored price cache would be taken as evidence of a lost shop database.
        _initialize_shop_database(data_directory)
    with (
        closing(LocalDatabase(source_directory)) as source_database,
        closing(LocalDatabase(data_directory)) as target_database,
    ):
        restore_local_database(source_database, target_database)


def _restore_calibration(
    source_directory: Path, data_directory: Path, is_same_machine: bool
) -> str:
    """Merge the calibration logs, and return a message that says which calibration applies."""
    log = CalibrationLog(data_directory)
    previous_calibration = log.read_history_or_empty().scale
    log.restore_entries(CalibrationLog(source_directory).read_history_or_empty(), is_same_machine)
    history = log.read_history_or_empty()
    if history.needs_check:
        return (
            "The calibration comes from other hardware, so this scale needs a check weighing: "
            "it shows no weight until you run `kiosk calibrate check`."
        )
    if not history.scale:
        return "The backup has no calibration that can be used; run `kiosk calibrate`."
    if history.scale == previous_calibration:
        return "This scale keeps the calibration that it had."
    return "The calibration is the backup's; if the load cell has changed, run `kiosk calibrate`."
