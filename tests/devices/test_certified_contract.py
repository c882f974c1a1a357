"""One contract for every certified-scale driver, against its simulator on a pseudo-terminal."""

import json
import subprocess
import sys
from decimal import Decimal
from typing import get_args

import pytest

from kiosk.app.diagnostics.certified_scale import check_certified_scale
from kiosk.app.scale.certified_scale import CertifiedScale
from kiosk.app.scale.single_weighing import weigh_on_certified_scale
from kiosk.config.schema import HX711_DRIVERS, ScaleDriver, ScaleSettings
from kiosk.devices.scale.certified.hid_device import HidDevice
from kiosk.devices.scale.certified.serial_device import SerialDevice
from kiosk.devices.scale.certified.simulator import Condition, ScaleSimulator
from kiosk.domain.weighing.certified import MOTION, Weight
from kiosk.domain.weighing.events import Empty, FaultReason, Loaded, Stable
from kiosk.util.errors import KioskError
from tests.support.scale_harness import ScaleHarness
from tests.support.shop import write_settings
from tests.support.waiting import wait_until

DRIVERS = [driver for driver in get_args(ScaleDriver) if driver not in HX711_DRIVERS]


@pytest.fixture(params=DRIVERS)
def driver(request):
    return request.param


@pytest.fixture
def units():
    return "kg"


@pytest.fixture
def simulator(driver, units, tmp_path):
    simulator = ScaleSimulator(driver, tmp_path / "port", units)
    simulator.connect()
    yield simulator
    simulator.disconnect()


@pytest.fixture
def settings(driver, units, simulator):
    return ScaleSettings(driver=driver, port=simulator.port, units=units, max_g=15000, interval_g=5)


@pytest.fixture
def device(settings):
    device_type = HidDevice if settings.driver == "usb-hid" else SerialDevice
    device = device_type(settings, timeout_s=0.12)
    device.poll_interval_s = 0.01
    yield device
    device.close()


@pytest.fixture
def harness(data_directory, settings, device):
    harness = ScaleHarness(CertifiedScale(data_directory, settings.limits, device))
    harness.scale.start(harness.events.append)
    harness.wait_for_state(Empty())
    yield harness
    harness.scale.stop()


def list_weights(harness):
    return {event.grams for event in harness.events if isinstance(event, Stable)}


@pytest.mark.parametrize(
    ("units", "grams"), [("kg", Decimal(1232)), ("lb", Decimal("1.34") * Decimal("453.59237"))]
)
def test_weight_and_stability_are_unaltered(harness, simulator, grams):
    simulator.set_load(grams, Condition.MOTION)
    harness.wait_for_state(Loaded())
    assert not list_weights(harness)
    simulator.set_load(grams)
    harness.wait_for_state(Stable(grams))
    simulator.set_load(0)
    harness.wait_for_state(Empty())
    assert list_weights(harness) == {grams}


@pytest.mark.parametrize(
    ("condition", "expected_code"),
    [
        (Condition.OVERLOAD, "certified_overload"),
        (Condition.CORRUPT, "certified_invalid_response"),
        (Condition.PARTIAL, "certified_invalid_response"),
        (Condition.SILENT, "certified_no_response"),
    ],
)
def test_fault_gives_no_weight_and_recovers(device, simulator, condition, expected_code):
    def has_expected_fault():
        report = device.read_report()
        assert not (isinstance(report, Weight) and report.grams)
        return (
            report != MOTION
            and not isinstance(report, Weight)
            and (report.cause.code == expected_code)
        )

    simulator.set_load(1235, condition)
    for _ in range(2):
        wait_until(has_expected_fault)
    simulator.set_load(640)
    wait_until(lambda: device.read_report() == Weight(Decimal("0.640"), "kg"))


def test_unplugging_withdraws_weight_and_recovers(harness, simulator):
    simulator.set_load(500)
    harness.wait_for_state(Stable(500))
    simulator.disconnect()
    harness.wait_for_state(FaultReason.NO_SIGNAL)
    simulator.set_load(750)
    simulator.connect()
    harness.wait_for_state(Stable(750))
    assert list_weights(harness) == {500, 750}


def test_negative_weight_needs_zeroing(harness, simulator, driver):
    simulator.set_load(-20)
    harness.wait_for_state(FaultReason.NEEDS_ZERO)
    if driver == "cas":
        with pytest.raises(KioskError, match="its own zero key"):
            harness.scale.set_zero()
        return
    harness.scale.set_zero(timeout_s=60)
    simulator.set_load(480)
    harness.wait_for_state(Stable(500))


@pytest.mark.parametrize("driver", ["nci"])
def test_refused_zeroing_is_reported(harness, simulator):
    simulator.set_load(2000)
    harness.wait_for_state(Stable(2000))
    with pytest.raises(KioskError, match="did not zero"):
        harness.scale.set_zero(timeout_s=0.2)


def test_command_borrows_scale_from_running_kiosk(harness, simulator, data_directory, settings):
    simulator.set_load(500)
    harness.wait_for_state(Stable(500))
    assert weigh_on_certified_scale(data_directory, settings, 60).grams == 500
    harness.wait_for_state(FaultReason.CLEAR_PLATTER)
    simulator.set_load(0)
    harness.wait_for_state(Empty())


@pytest.mark.parametrize("driver", ["cas"])
@pytest.mark.parametrize(
    ("grams", "condition", "expected_message"),
    [
        (500, Condition.MOTION, "moving"),
        (500, Condition.OVERLOAD, "overloaded"),
        (15050, Condition.STABLE, "scale.max_g"),
        (-10, Condition.STABLE, "below zero"),
    ],
)
def test_weigh_names_cause(data_directory, settings, simulator, grams, condition, expected_message):
    simulator.set_load(grams, condition)
    with pytest.raises(KioskError, match=expected_message):
        weigh_on_certified_scale(data_directory, settings, 0.01)


@pytest.mark.parametrize("driver", ["cas"])
def test_doctor_checks_link_settings_and_reading(data_directory, settings, simulator):
    def run_checks(settings):
        return list(check_certified_scale(data_directory, settings, 0.01))

    assert [result.status for result in run_checks(settings)] == ["ok"] * 3
    simulator.set_load(1235)
    _, plate, reading = run_checks(ScaleSettings(driver="cas", port=simulator.port, units="lb"))
    assert (plate.status, reading.status) == ("warning", "failed")
    assert "scale.units" in reading.message
    simulator.disconnect()
    [result] = run_checks(settings)
    assert result.status == "failed" and "No such file" in result.message


def test_weigh_command_reads_simulator_command(kiosk, data_directory, tmp_path):
    port = tmp_path / "port"
    write_settings(data_directory, scale={"driver": "toledo-8217", "port": str(port)})
    command = [sys.executable, "-m", "kiosk", "simulate-scale", "toledo-8217", port]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"1.235 kg\n")
        process.stdin.flush()
        process.stdout.readline()
        assert json.loads(kiosk("weigh", "--json", "--timeout", 60).stdout) == {"grams": 1235}
    result = kiosk("weigh", "--json", "--timeout", 0.1)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"cannot use the scale on {port}" in result.stderr
