"""`kiosk db`: create, migrate or repair the databases, and print the shop's schema."""

from typing import Annotated

import typer

app = typer.Typer(name="db", help="Set up the shop's database.", no_args_is_help=True)


@app.command("init")
def initialize_database(
    admin_url: Annotated[
        str | None,
        typer.Option(
            "--url", envvar="KIOSK_ADMIN_URL", help="An administrator's database URL; not saved."
        ),
    ] = None,
    add_sample: Annotated[bool, typer.Option("--sample", help="Add the sample catalogue.")] = False,
) -> None:
    """Create the database and its schema, or migrate them. The command is idempotent."""
    from kiosk.config.paths import get_data_directory
    from kiosk.config.settings import load_settings
    from kiosk.storage.shop.database import ShopDatabase
    from kiosk.storage.shop.seed import load_sample_catalogue

    data_directory = get_data_directory()
    settings = load_settings(data_directory)
    database_settings = settings.database
    if admin_url:
        database_settings = database_settings.model_copy(update={"url": admin_url})
    with ShopDatabase(data_directory, database_settings) as database:
        database.initialize_schema()
        print(f"Ready: {database.name}.")
        if add_sample and load_sample_catalogue(database, settings.shop.currency):
            print("Added the sample catalogue; see it with `kiosk prices list`.")
        elif add_sample:
            print("It already has products, so the sample catalogue was left out.")


@app.command("repair")
def run_repair() -> None:
    """Rebuild a damaged or missing SQLite file from what is intact. It needs no backup."""
    from kiosk.app.backup.repair import repair_databases
    from kiosk.app.startup import hold_instance_lock
    from kiosk.config.paths import get_data_directory

    data_directory = get_data_directory()
    message = None
    with hold_instance_lock(data_directory):
        for message in repair_databases(data_directory):
            print(message, flush=True)
    if message is None:
        print("No damage was found.")


@app.command("schema")
def print_schema() -> None:
    """Print the schema as SQL for MySQL and MariaDB."""
    from kiosk.storage.shop.migrate import generate_schema_sql

    print(generate_schema_sql(), end="")
