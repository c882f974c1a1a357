"""`kiosk pin`: set the PIN of the staff panel."""

import sys

import typer

app = typer.Typer()


@app.command("pin")
def set_staff_pin() -> None:
    """Set the staff PIN from a prompt or standard input, and clear any lockout."""
    from kiosk.app.staff_pin import StaffPin
    from kiosk.config.paths import get_data_directory

    if sys.stdin.isatty():
        pin = typer.prompt("New staff PIN", hide_input=True, confirmation_prompt=True)
    else:
        pin = sys.stdin.readline(100)
    StaffPin(get_data_directory()).set_pin(pin.strip())
    print("The staff PIN is set. Tap the padlock on the kiosk's screen to use it.")
