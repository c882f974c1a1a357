"""`kiosk doctor --bundle`."""

import json
import os
import zipfile

from kiosk.app.staff_pin import StaffPin
from tests.support.shop import write_settings

PASSWORD, IBAN = "s3cr@t-sesame", "DE89370400440532013000"
DATABASE_URL = f"mysql://grocer:{PASSWORD.replace('@', '%40')}@db.test/shop"


def read_bundle(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_bundle_has_diagnostics_and_no_secret_or_photo(
    kiosk, data_directory, tmp_path, monkeypatch
):
    payment = {"methods": ["epc"], "payee": "Erika Muster", "iban": IBAN}
    write_settings(
        data_directory, shop={"currency": "EUR"}, database={"url": DATABASE_URL}, payment=payment
    )
    StaffPin(data_directory).set_pin("2580")
    (data_directory / "merchant.cnf").write_text("password=merchant-sesame")
    (data_directory / "platter.jpg").write_text("JFIF customer")
    (journalctl := tmp_path / "journalctl").write_text(
        f"#!/bin/sh\necho 'scale: overload; {PASSWORD} {IBAN} mysql://old:former-sesame@db.test/'"
    )
    journalctl.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    result = kiosk("doctor", "disk", "--bundle", tmp_path / "report.zip")

    files = read_bundle(tmp_path / "report.zip")
    assert "report.zip" in result.stderr
    assert json.loads(files["doctor.json"])[0]["part"] == "disk"
    assert "currency: EUR" in files["settings.yaml"] and "onnxruntime==" in files["system.txt"]
    assert "scale: overload" in files["journal.txt"]
    for secret in ("sesame", IBAN, "Muster", "argon2id", "JFIF"):
        assert secret not in "".join(files.values())


def test_bundle_is_saved_when_settings_are_invalid(kiosk, data_directory, tmp_path):
    (data_directory / "settings.yaml").write_text(f"database: {{url: {DATABASE_URL}\n")

    message = kiosk.run_expecting_error("doctor", "--bundle", tmp_path / "report.zip")

    files = read_bundle(tmp_path / "report.zip")
    assert "not valid YAML" in message and "invalid" in files["settings.yaml"]
    assert "sesame" not in "".join(files.values())
