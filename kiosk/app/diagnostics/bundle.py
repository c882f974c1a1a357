"""The ZIP file for a bug report. It is built from a list, so no photo, sale or key can enter it."""

import io
import json
import platform
import re
import subprocess
import zipfile
from collections.abc import Iterable, Mapping
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

from kiosk import __version__
from kiosk.config.settings import Settings, load_settings
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.errors import KioskError

REDACTED = "(redacted)"
_JOURNAL_COMMAND = ("journalctl", "--no-pager", "--lines=2000", "--unit=kiosk*")
_JOURNAL_TIMEOUT_S = 20
_PUBLIC_SECTIONS = ("shop", "office", "scale", "camera", "recognition", "screen", "label")
_PUBLIC_KEYS = ("database.ca", "payment.methods")
"""Every other value is redacted, so that a new section is private until it is listed."""
_URL_CREDENTIALS_PATTERN = re.compile(r"(?<=://)\S+(?=@)")


def build_bundle(data_directory: Path, check_results: Iterable[Mapping[str, str]]) -> bytes:
    """`check_results` are the rows of `kiosk doctor --json`."""
    try:
        settings_text, secrets = _redact_settings(load_settings(data_directory))
    except KioskError:
        # The error can quote the file, and the log has it too.
        settings_text, secrets = "# The settings are invalid; `kiosk doctor` says why.\n", None
    files = {
        "doctor.json": json.dumps(list(check_results), indent=1, ensure_ascii=False),
        "settings.yaml": settings_text,
        "system.txt": _describe_system(),
        "calibration.json": _read_calibration_log(data_directory),
        "files.txt": _list_files(data_directory),
    }
    if secrets is not None:
        files["journal.txt"] = _read_journal()
    zip_buffer = io.BytesIO()
    with zipfile.ZipFile(zip_buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, _redact_text(text, secrets or []))
    return zip_buffer.getvalue()


def _redact_settings(settings: Settings) -> tuple[str, list[str]]:
    """Return the settings as YAML, and the secrets that were removed from them."""
    sections, secrets = settings.model_dump(mode="json"), []
    for section_name, values in sections.items():
        for key, value in values.items():
            is_public = section_name in _PUBLIC_SECTIONS or f"{section_name}.{key}" in _PUBLIC_KEYS
            if value and not is_public:
                secrets.append(str(value))
                values[key] = REDACTED
    if password := urlsplit(settings.database.url or "").password:
        secrets += [password, unquote(password)]
    return yaml.safe_dump(sections, allow_unicode=True, sort_keys=False), secrets


def _redact_text(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", REDACTED, text)
    return _URL_CREDENTIALS_PATTERN.sub(REDACTED, text)


def _describe_system() -> str:
    model_path = Path("/proc/device-tree/model")
    lines = [
        f"kiosk {__version__}, Python {platform.python_version()}, {platform.platform()}",
        platform.freedesktop_os_release().get("PRETTY_NAME", ""),
        model_path.read_text().strip("\0") if model_path.exists() else "not a Raspberry Pi",
        *sorted({f"{package.name}=={package.version}" for package in distributions()}),
    ]
    return "\n".join(lines) + "\n"


def _read_calibration_log(data_directory: Path) -> str:
    try:
        history = CalibrationLog(data_directory).read_history()
    except KioskError as error:
        return json.dumps({"error": str(error)})
    return history.model_dump_json(indent=1, by_alias=True, exclude={"machine"})


def _list_files(data_directory: Path) -> str:
    paths = sorted(data_directory.iterdir())
    return "".join(f"{path.lstat().st_size:>12} {path.name}\n" for path in paths)


def _read_journal() -> str:
    try:
        result = subprocess.run(
            _JOURNAL_COMMAND, capture_output=True, timeout=_JOURNAL_TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"cannot read the journal: {error}\n"
    return (result.stdout + result.stderr).decode(errors="replace")
