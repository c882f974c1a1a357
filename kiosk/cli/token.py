"""`kiosk token`: create, list and revoke the tokens of the HTTP API."""

from datetime import datetime
from typing import Annotated

import typer

from kiosk.cli.output import JsonFlag, print_json_line, print_result, print_table
from kiosk.domain.api_access import ApiAccess
from kiosk.util.errors import KioskError

app = typer.Typer(name="token", help="Manage the API's tokens.", no_args_is_help=True)

_ACCESS_HELP = (
    "read: products, orders and sales. till: read products and orders, and mark orders paid. "
    "full: all of these, and change products."
)


@app.command("create")
def create_token(
    name: Annotated[str, typer.Argument(help="What will use it, such as 'Till 1'.")],
    access: Annotated[ApiAccess, typer.Option(help=_ACCESS_HELP)] = ApiAccess.READ,
    as_json: JsonFlag = False,
) -> None:
    """Create a token, and print it. It cannot be shown again."""
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop import api_tokens

    with open_database_context() as context:
        token, secret = api_tokens.create_token(
            context.database, name, access, context.formatter.get_now()
        )
    text = (
        f"{token.name} has {access} access. Copy its token now; it is not stored:\n\n  {secret}\n"
    )
    print_result(as_json, text, id=token.id, name=token.name, access=access, token=secret)


@app.command("list")
def print_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens, and when each was last used."""
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop.api_tokens import list_tokens

    with open_database_context() as context, context.database.connect() as connection:
        tokens = list_tokens(connection)

    def format_time(moment: datetime | None) -> str:
        return f"{moment.astimezone(context.formatter.zone):%F %R}" if moment else "never"

    if as_json:
        for token in tokens:
            print_json_line(
                id=token.id,
                name=token.name,
                access=token.access,
                created_at=token.created_at.isoformat(),
                used_at=token.used_at and token.used_at.isoformat(),
                revoked=token.is_revoked,
            )
        return
    rows = [
        (
            *(token.id, token.name, "revoked" if token.is_revoked else token.access),
            *(format_time(token.created_at), format_time(token.used_at)),
        )
        for token in tokens
    ]
    print_table(("Id", "Name", "Access", "Created", "Last used"), rows)


@app.command("revoke")
def revoke_token(
    name_or_id: Annotated[str, typer.Argument(metavar="TOKEN", help="A token's name or id.")],
    as_json: JsonFlag = False,
) -> None:
    """Revoke a token. Every server refuses it from the next request."""
    from kiosk.cli.database_context import open_database_context
    from kiosk.storage.shop import api_tokens

    with open_database_context() as context:
        with context.database.connect() as connection:
            matches = [
                token
                for token in api_tokens.list_tokens(connection)
                if name_or_id == token.id or (name_or_id == token.name and not token.is_revoked)
            ]
        if len(matches) != 1:
            raise KioskError(
                f"{name_or_id!r} matches {len(matches)} active tokens; "
                "use an id from `kiosk token list`"
            )
        [token] = matches
        api_tokens.revoke_token(context.database, token.id)
    print_result(as_json, f"Revoked {token.name}.", id=token.id)
