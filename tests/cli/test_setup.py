import re
import socket
import subprocess
import sys

import httpx
import pytest
import yaml

from kiosk.app.setup.draft import SettingsDraft
from kiosk.app.setup.questions import QUESTIONS
from kiosk.app.shop.pairing import create_pairing_code
from kiosk.app.staff_pin import StaffPin
from kiosk.cli.setup_wizard import SetupOptions, run_setup_wizard
from kiosk.config.settings import Settings, load_settings
from kiosk.config.template import render_settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.protocol.identity import load_identity
from tests.support.shop import write_settings

SHOP_INPUTS = ["青菜: #1", "gbp", "en-gb.UTF-8", "LB", "london", "zh", "uk-price"]
OFFICE_INPUTS = ["y", "2580", "a long password", "y"]


def run_setup(kiosk, input_lines, *options):
    return kiosk("setup", *options, input="".join(f"{line}\n" for line in input_lines))


def test_setup_saves_inputs_and_rerun_keeps_them(kiosk, data_directory):
    (data_directory / "merchant.cnf").write_text("[client]\nuser=grocer\npassword=sesame\n")

    result = run_setup(kiosk, SHOP_INPUTS + OFFICE_INPUTS)

    assert result.returncode == 0, result.stderr
    settings = load_settings(data_directory)
    assert (settings.shop.name, settings.shop.currency) == ("青菜: #1", "GBP")
    assert (settings.scale.units, settings.screen.language) == ("lb", "zh")
    assert (settings.shop.timezone, settings.label.barcode) == ("Europe/London", "uk-price")
    assert re.search(r"https://\S+:7451/.*password=sesame", result.stdout, re.DOTALL)
    assert "£1,234.50" in result.stdout
    assert "4011" in kiosk("prices", "list").stdout

    settings_path = data_directory / "settings.yaml"
    edited_yaml = settings_path.read_text() + "# A user's comment.\n"
    settings_path.write_text(edited_yaml)
    assert run_setup(kiosk, [""] * 10).returncode == 0
    assert settings_path.read_text() == edited_yaml
    assert StaffPin(data_directory).verify_pin("2580")


@pytest.mark.parametrize(
    ("index", "input_text", "expected_message"),
    [(1, "£", "currency code"), (2, "uk", "en_GB"), (3, "oz", "'kg'"), (4, "EST", "a city")],
)
def test_setup_saves_nothing_after_invalid_piped_input(
    kiosk, data_directory, index, input_text, expected_message
):
    input_lines = [*SHOP_INPUTS[:index], input_text, *SHOP_INPUTS[index:], *OFFICE_INPUTS]

    result = run_setup(kiosk, input_lines)

    assert result.returncode != 0
    assert expected_message in result.stderr
    assert not (data_directory / "settings.yaml").exists()


def test_setup_reads_bom_and_crlf_and_rejects_padded_password(kiosk, data_directory):
    input_lines = [*SHOP_INPUTS, "n", "2580", "a password "]

    result = kiosk("setup", input="\ufeff" + "\r\n".join(input_lines))

    assert load_settings(data_directory).shop.name == SHOP_INPUTS[0]
    assert "ends with a space" in result.stderr


def test_setup_rejects_unreachable_database_before_prompting(kiosk, data_directory):
    # A socket that is bound but not listening refuses connections.
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        database_url = f"mysql://nobody@127.0.0.1:{bound_socket.getsockname()[1]}/shop"

        result = run_setup(kiosk, SHOP_INPUTS, "--join", "--database", database_url)

    assert "cannot use the database" in result.stderr
    assert (result.stdout, list(data_directory.iterdir())) == ("", [])


def test_setup_join_pairs_with_back_office(kiosk, data_directory, tmp_path):
    (office_directory := tmp_path / "office").mkdir()
    with run_local_backoffice(office_directory, Settings(), serve_web=False) as office:
        code = create_pairing_code(office.database, "127.0.0.1", office.port)

        result = run_setup(kiosk, [*[""] * 7, "2580", code], "--join")

    assert result.returncode == 0, result.stderr
    assert load_identity(data_directory).office.address == code.address


def test_settings_template_comments_match_defaults():
    template_yaml = render_settings(Settings())
    uncommented_yaml = template_yaml.replace("\n  # ", "\n  ")

    for text in (template_yaml, uncommented_yaml):
        assert Settings.model_validate(yaml.safe_load(text)) == Settings()


def test_setup_on_screen_saves_options_without_prompts(kiosk, data_directory):
    assignments = ["label.printer=ZPL", "label.address=printer.test", "label.dpi=300"]

    result = kiosk("setup", "--on-screen", *(f"--set={text}" for text in assignments), input="")

    assert result.returncode == 0, result.stderr
    label = load_settings(data_directory).label
    assert (label.printer, label.tcp_address, label.dpi) == ("zpl", ("printer.test", 9100), 300)
    assert not StaffPin(data_directory).is_set
    assert "203 or 300" in kiosk.run_expecting_error("setup", "--set=label.dpi=600")


def test_setup_on_terminal_asks_remaining_questions(data_directory, monkeypatch):
    answers = {"Which scale": "cas", "The scale's capacity": "15 kg", "The scale's interval": "5 g"}
    answers |= {"Staff PIN": "2580", "Password": "a long password"}

    def answer_prompt(prompt, default, **_):
        return next((text for start, text in answers.items() if prompt.startswith(start)), default)

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", answer_prompt)
    monkeypatch.setattr("typer.confirm", lambda prompt, default: default)

    run_setup_wizard(data_directory, SetupOptions(False, None, None, [], False))

    scale = load_settings(data_directory).scale
    assert (scale.driver, scale.max_g, scale.interval_g) == ("cas", 15_000, 5)


@pytest.mark.parametrize("question", [q for q in QUESTIONS if q.list_choices], ids=lambda q: q.key)
def test_every_offered_choice_is_accepted(question):
    draft = SettingsDraft(Settings())
    for answer in question.list_choices(draft):
        question.apply_answer(draft, answer)


def test_running_back_office_applies_new_settings(data_directory):
    command = [sys.executable, "-m", "kiosk", "serve", "--port", "0", "--web-port", "0"]

    def read_sign_in_page():
        line = next(line for line in process.stdout if line.startswith("The web page is at"))
        return httpx.get(f"{line.split()[-1]}sign-in", timeout=60, trust_env=False).text

    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert "Corner Greens" not in read_sign_in_page()
            write_settings(data_directory, shop={"name": "Corner Greens"})
            assert "Corner Greens" in read_sign_in_page()
        finally:
            process.terminate()
