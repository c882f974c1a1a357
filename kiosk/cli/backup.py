"""`kiosk backup`: archives the data directory."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("backup")
def run_backup(
    destination: Annotated[
        Path, typer.Argument(help="A new file, or a directory for a timestamped file.")
    ] = Path(),
    should_show_key: Annotated[
        bool, typer.Option("--show-key", help="Print the backup key, and make no backup.")
    ] = False,
) -> None:
    """Save sales, prices, calibration, settings and taught photos. Selling can go on."""
    from kiosk.app.backup.archive import create_backup
    from kiosk.app.backup.keys import format_key, get_or_create_key
    from kiosk.app.backup.scope import describe_excluded_data
    from kiosk.config.paths import get_data_directory

    data_directory = get_data_directory()
    if should_show_key:
        print(format_key(get_or_create_key(data_directory)))
        return
    backup_path = create_backup(data_directory, destination)
    print(f"Saved {backup_path} ({backup_path.stat().st_size / 10**6:.1f} MB).")
    # A script's output may be logged, or be redirected to the backup's own drive.
    is_terminal = sys.stdout.isatty()
    key = (
        format_key(get_or_create_key(data_directory))
        if is_terminal
        else "`kiosk backup --show-key`"
    )
    print(f"Its passwords are encrypted. Keep the backup key on paper, for a new card: {key}")
    if notice := describe_excluded_data(data_directory):
        print(notice)
