"""The prompts of `kiosk setup`. Scripts pipe answers in, so the order of prompts is fixed."""

import socket
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TypeVar

import typer

from kiosk.app.bootstrap import open_shop_database
from kiosk.app.setup.draft import SettingsDraft, save_settings
from kiosk.app.setup.office import build_office_url, set_office_exposed
from kiosk.app.setup.questions import QUESTIONS_BY_KEY, Question, Topic, iter_questions
from kiosk.app.shop.pairing import pair_kiosk
from kiosk.app.staff_pin import StaffPin
from kiosk.backoffice.password import has_password, set_password
from kiosk.config.schema import ShopSettings, is_loopback
from kiosk.config.settings import SETTINGS_FILE, Settings, load_settings
from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.language import Language
from kiosk.domain.money import describe_currency_mismatch
from kiosk.i18n.formatting import format_money
from kiosk.protocol.identity import PairingCode, load_identity
from kiosk.storage.shop.currency import resolve_currency
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.products import list_products
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util.errors import KioskError

MERCHANT_LOGIN_FILE = "merchant.cnf"
"""Written by the installer, in the format of `mysql --defaults-file`."""

_FIXED_PROMPTS = {
    "shop.name": "The shop's name",
    "shop.currency": "Currency (such as USD, GBP, EUR or CNY)",
    "shop.locale": "How numbers are written (such as en_US, en_GB, de_DE or zh_CN)",
    "scale.units": "Units (kg or lb)",
    "shop.timezone": "Time zone (such as Europe/London)",
    "screen.language": f"Language ({', '.join(Language)})",
    "label.barcode": f"Barcode layout ({', '.join(BarcodeLayout)})",
}
"""The questions that piped input answers, in order. The others are asked only on a terminal."""

InputT = TypeVar("InputT")
ResultT = TypeVar("ResultT")


@dataclass(frozen=True, slots=True)
class SetupOptions:
    should_pair: bool
    database_url: str | None
    ca_path: Path | None
    assignments: Sequence[str]
    """Answers given as `key=answer`. They become the defaults of the prompts."""
    is_on_screen: bool
    """Whether to save only the options, and leave the questions to the kiosk's screen."""


def run_setup_wizard(data_directory: Path, options: SetupOptions) -> None:
    """Prompt for the settings and the staff PIN, and save them in `data_directory`.

    If `options.should_pair` is true, pair with a remote back office. Otherwise configure the local
    back office, unless this kiosk is already paired.
    """
    draft = SettingsDraft(load_settings(data_directory))
    has_local_office = not options.should_pair and not load_identity(data_directory).office
    _apply_options(data_directory, draft, options)
    if options.is_on_screen:
        settings = _save_draft(data_directory, draft)
        if options.should_pair:
            _pair_with_office(data_directory, settings)
        print("To go on, tap “Set up this kiosk” on the kiosk's screen.")
        _print_merchant_login(data_directory)
        return
    for key, prompt in _FIXED_PROMPTS.items():
        _prompt_for_answer(draft, QUESTIONS_BY_KEY[key], prompt)
    _print_format_preview(draft.build_settings().shop)
    if has_local_office:
        prompt = "Open the back office to the shop's network (phones, PCs and other kiosks)?"
        is_exposed = not is_loopback(draft.get_value("office.listen"))
        set_office_exposed(draft, typer.confirm(prompt, default=is_exposed))
    settings = _save_draft(data_directory, draft)

    staff_pin = StaffPin(data_directory)
    _prompt_for_secret(
        "Staff PIN (4 to 12 digits)",
        staff_pin.is_set,
        lambda input_text: staff_pin.set_pin(input_text.strip()),
    )
    if options.should_pair:
        _pair_with_office(data_directory, settings)
    elif has_local_office:
        _configure_local_office(data_directory, settings)
    if sys.stdin.isatty():
        print("\nThe remaining questions; Enter keeps a value.")
        for topic in Topic:
            settings = _prompt_until_valid(
                partial(_prompt_for_topic, settings, topic), partial(_save_draft, data_directory)
            )
    print(f"\nThe settings are in {data_directory / SETTINGS_FILE}.")
    print("A running kiosk needs a restart.")
    if not settings.scale.is_certified:
        print("A new load cell needs `kiosk calibrate`, or Set-up on the screen, before it sells.")


def _apply_options(data_directory: Path, draft: SettingsDraft, options: SetupOptions) -> None:
    for assignment in options.assignments:
        key, separator, answer = assignment.partition("=")
        if not separator or key not in QUESTIONS_BY_KEY:
            raise KioskError(
                f"--set {assignment} is not KEY=ANSWER with one of the keys "
                + ", ".join(QUESTIONS_BY_KEY)
            )
        try:
            QUESTIONS_BY_KEY[key].apply_answer(draft, answer)
        except KioskError as error:
            raise KioskError(f"--set {assignment}: {error}") from error
    if options.ca_path:
        draft.set_value("database.ca", str(options.ca_path.resolve()))
    if options.database_url:
        draft.set_value("database.url", options.database_url.strip())
        # Query before the first prompt, so that an unusable URL fails early and is not saved.
        with ShopDatabase(data_directory, draft.build_settings().database) as database:
            _has_products(database)


def _save_draft(data_directory: Path, draft: SettingsDraft) -> Settings:
    save_settings(data_directory, settings := draft.build_settings())
    return settings


def _has_products(database: ShopDatabase) -> bool:
    with database.connect() as connection:
        return bool(list_products(connection, limit=1))


def _prompt_until_valid(
    read_input: Callable[[], InputT], handle_input: Callable[[InputT], ResultT]
) -> ResultT:
    """Call `handle_input(read_input())` until it raises no KioskError, and return its result.

    Piped input is not retried, because each later line would answer the wrong prompt.
    """
    while True:
        try:
            return handle_input(read_input())
        except KioskError as error:
            print(f"  {error}", file=sys.stderr)
            if not sys.stdin.isatty():
                raise KioskError(
                    "invalid answer on standard input; correct it and run `kiosk setup` again"
                ) from error


def _prompt_for_topic(settings: Settings, topic: Topic) -> SettingsDraft:
    draft = SettingsDraft(settings)
    for question in iter_questions(topic, draft):
        if question.key not in _FIXED_PROMPTS:
            prompt = question.title.msgid
            if question.list_choices:
                quantifier = "any of " if question.is_multiple_choice else ""
                prompt += f" ({quantifier}{', '.join(question.list_choices(draft))})"
            _prompt_for_answer(draft, question, prompt)
    return draft


def _prompt_for_answer(draft: SettingsDraft, question: Question, prompt: str) -> None:
    default_text = question.get_answer(draft)

    def read_input() -> str:
        return str(typer.prompt(prompt, default_text, show_default=bool(default_text))).strip()

    def apply_input(input_text: str) -> None:
        if input_text != default_text:
            question.apply_answer(draft, input_text)

    _prompt_until_valid(read_input, apply_input)


def _print_format_preview(shop_settings: ShopSettings) -> None:
    currency = shop_settings.currency_spec
    minor_units = int(Decimal("1234.5").scaleb(currency.digits))
    price_text = format_money(minor_units, currency, shop_settings.locale)
    now = datetime.now(shop_settings.zone_info)
    print(f"  Prices will look like {price_text}, and it is {now:%H:%M} there now.")


def _prompt_for_secret(prompt: str, is_set: bool, save_secret: Callable[[str], None]) -> None:
    """Read a secret without echo and save it. If `is_set`, empty input keeps the current one."""
    prompt += ", or Enter to keep it" if is_set else ""

    def read_secret() -> str:
        if sys.stdin.isatty():
            return str(
                typer.prompt(
                    prompt, "", hide_input=True, confirmation_prompt=True, show_default=False
                )
            )
        print(prompt)
        return sys.stdin.readline(1000).rstrip("\r\n")

    def handle_secret(secret: str) -> None:
        if secret or not is_set:
            save_secret(secret)

    _prompt_until_valid(read_secret, handle_secret)


def _save_password(database: ShopDatabase, password: str) -> None:
    if password != password.strip():
        raise KioskError("the password starts or ends with a space; remove the space")
    set_password(database, password)


def _pair_with_office(data_directory: Path, settings: Settings) -> None:
    def submit_code(code_text: str) -> None:
        code = PairingCode.parse(code_text)
        pair_kiosk(data_directory, settings.shop, code, socket.gethostname()[:100])
        print(f"\nPaired with the back office at {code.address}.")

    prompt = "The code from `kiosk pair --new` at the office"
    _prompt_until_valid(lambda: typer.prompt(prompt), submit_code)


def _configure_local_office(data_directory: Path, settings: Settings) -> None:
    currency_code = settings.shop.currency
    with open_shop_database(data_directory, settings) as database:
        _prompt_for_secret(
            "Password for the back office's web page",
            has_password(database),
            lambda password: _save_password(database, password),
        )
        prompt = "Start with the sample catalogue? Its prices are made up"
        if not _has_products(database) and typer.confirm(prompt, default=False):
            load_sample_catalogue(database, currency_code)
        if (price_currency := resolve_currency(database, currency_code)) != currency_code:
            print(f"\nWarning: {describe_currency_mismatch(price_currency, currency_code)}.")
    print(f"\nThe back office: {build_office_url(settings.office)}")
    _print_merchant_login(data_directory)


def _print_merchant_login(data_directory: Path) -> None:
    if (login_path := data_directory / MERCHANT_LOGIN_FILE).exists():
        print("The merchant's MySQL login, on this machine or through SSH:")
        option_lines = [line for line in login_path.read_text().splitlines() if "=" in line]
        print(*(f"  {line}" for line in option_lines), sep="\n")
