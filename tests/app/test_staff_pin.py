import pytest

from kiosk.app import staff_pin
from kiosk.app.staff_pin import PIN_FILE, StaffPin
from kiosk.app.system_command import run_system_command
from kiosk.util.errors import KioskError


class MockClock:
    now = 0.0

    def __call__(self):
        return self.now


def test_pin_command_stores_private_hash(kiosk, data_directory):
    assert not StaffPin(data_directory).is_set
    assert kiosk("pin", input="258013\r\n").returncode == 0
    assert "258013" not in (data_directory / PIN_FILE).read_text()
    assert (data_directory / PIN_FILE).stat().st_mode & 0o077 == 0
    assert StaffPin(data_directory).verify_pin("258013")


@pytest.mark.parametrize("pin", ["", "258", "25a0", "1234", "0000", "8765", "２５８０", "25" * 7])  # noqa: RUF001
def test_set_pin_rejects_weak_or_malformed_pin(data_directory, pin):
    with pytest.raises(KioskError, match="choose another"):
        StaffPin(data_directory).set_pin(pin)


def test_lockout_doubles_persists_and_resets(data_directory):
    pin = StaffPin(data_directory, clock := MockClock())
    pin.set_pin("2580")
    assert not any(pin.verify_pin("1379") for _ in range(5))
    assert (pin.get_lockout_s(), pin.verify_pin("2580")) == (60, False)
    clock.now += 60
    assert not pin.verify_pin("1379")

    reloaded_pin = StaffPin(data_directory, clock)
    assert (reloaded_pin.get_lockout_s(), reloaded_pin.verify_pin("2580")) == (120, False)
    clock.now += 120
    assert reloaded_pin.verify_pin("2580")
    assert (reloaded_pin.verify_pin("1379"), reloaded_pin.get_lockout_s()) == (False, 0)


def test_verify_pin_is_rate_limited_on_full_disk(data_directory, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    pin = StaffPin(data_directory, MockClock())
    pin.set_pin("2580")
    monkeypatch.setattr(staff_pin, "save_atomically", raise_disk_full)
    assert not pin.verify_pin("1379") and pin.verify_pin("2580")
    assert not any(pin.verify_pin("1379") for _ in range(5))
    assert pin.get_lockout_s() == 60


def test_verify_pin_rejects_newer_file_version(data_directory):
    (data_directory / PIN_FILE).write_text(content := '{"version": 2, "hash": "x"}')
    with pytest.raises(KioskError, match="newer version"):
        StaffPin(data_directory).verify_pin("2580")
    assert (data_directory / PIN_FILE).read_text() == content


def test_system_command_failure_includes_stderr():
    with pytest.raises(KioskError, match="Access denied; allow"):
        run_system_command(["sh", "-c", "echo Access denied >&2; exit 1"])
