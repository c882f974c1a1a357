"""`kiosk restore`: restores a backup into the data directory."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("restore")
def run_restore(
    file: Annotated[Path, typer.Argument(help="One that `kiosk backup` made.")],
    key_text: Annotated[
        str | None,
        typer.Option(
            "--key",
            envvar="KIOSK_BACKUP_KEY",
            help="On a new card: the backup key, which opens its passwords and pairings.",
        ),
    ] = None,
) -> None:
    """Go back to a backup's prices and settings. Newer sales, photos and calibration stay."""
    from kiosk.app.backup.keys import parse_key
    from kiosk.app.backup.restore import restore_backup
    from kiosk.app.backup.scope import describe_excluded_data, get_pairing_hint
    from kiosk.config.paths import get_data_directory

    data_directory = get_data_directory()
    key = parse_key(key_text) if key_text else None
    for message in restore_backup(data_directory, file, key):
        print(message, flush=True)
    for notice in (describe_excluded_data(data_directory), get_pairing_hint(data_directory)):
        if notice:
            print(notice)
