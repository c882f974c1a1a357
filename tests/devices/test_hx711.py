"""Tests both HX711 transports against the pin-level mock."""

import importlib
import os
import random
import signal
import time
from functools import partial

import pytest

from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.hx711.driver import Hx711
from kiosk.devices.scale.hx711.process import OUTPUT_TIMEOUT_S, Hx711Process
from kiosk.domain.device_faults import DeviceFault
from kiosk.domain.weighing.adc import Sample
from tests.support.devices import MOCK_PI_DIRECTORY


class DriverHarness:
    def __init__(self, chip, transport):
        self.chip, self.clock = chip, chip.clock
        self.readings = Hx711(transport, chip.clock).stream_readings()

    def collect_readings(self, duration_s):
        """Return the words and fault messages of `duration_s`, asserting that no read hangs."""
        words, fault_messages, deadline = [], [], self.clock.now + duration_s
        while self.clock.now < deadline:
            requested_at = self.clock.now
            reading = next(self.readings)
            assert self.clock.now - requested_at < OUTPUT_TIMEOUT_S
            if isinstance(reading, DeviceFault):
                fault_messages.append(str(reading))
            else:
                words.append(reading.counts)
        return words, fault_messages


@pytest.fixture(params=["gpio", "spi"])
def driver(request):
    return request.param


@pytest.fixture(params=[10, 12, 80, 112])
def harness(request, driver, monkeypatch):
    monkeypatch.syspath_prepend(MOCK_PI_DIRECTORY)
    mock_hx711 = importlib.import_module("mock_hx711")
    chip = mock_hx711.MockHx711(mock_hx711.MockClock(), rate_hz=request.param)
    monkeypatch.setattr(mock_hx711, "chip", chip)
    transport_module = importlib.import_module(f"kiosk.devices.scale.hx711.{driver}")
    if driver == "spi":
        return DriverHarness(chip, transport_module.SpiTransport(0))
    monkeypatch.setattr(importlib.import_module("hx711"), "time", chip.clock)
    return DriverHarness(chip, transport_module.GpioTransport(9, 10, chip.clock))


def test_driver_reads_settled_words_in_order(harness):
    words, fault_messages = harness.collect_readings(3)
    assert not fault_messages
    assert words == harness.chip.valid_words[: len(words)]
    assert len(words) >= 2.4 / harness.chip.period_s


@pytest.mark.parametrize("driver", ["gpio"])
@pytest.mark.parametrize(
    ("bit_s", "is_readable"), [(120e-6, True), (160e-6, True), (190e-6, False), (250e-6, False)]
)
def test_gpio_reads_or_recommends_spi_at_pi_call_times(harness, bit_s, is_readable):
    """rpi-lgpio makes six ioctls a bit, which a Zero 2 W is reported to do in 120 to 250 µs."""
    harness.chip.ioctl_s = bit_s / 6
    words, fault_messages = harness.collect_readings(1)
    assert (bool(words), bool(fault_messages)) == (is_readable, not is_readable)
    assert all("spi" in message for message in fault_messages)
    assert set(words) <= set(harness.chip.valid_words)


@pytest.mark.parametrize("driver", ["gpio"])
@pytest.mark.parametrize("step_count", [18, 40, 58, 74])
def test_gpio_pulse_guard_follows_cpu_frequency(harness, step_count):
    """The governor switches between 14 µs and 36 µs pulses, within a word or between two."""
    chip = harness.chip
    harness.collect_readings(0.6)
    for ioctl_s in (7e-6, 18e-6) * 2:
        chip.scheduled_action = (step_count, partial(setattr, chip, "ioctl_s", ioctl_s))
        words, fault_messages = harness.collect_readings(4 * chip.period_s)
        assert words and not fault_messages


@pytest.mark.parametrize("counts", [0, -1, 100_000, 0x7FFFFF, -0x800000])
def test_driver_reads_words_that_hang_hx711_package(harness, counts):
    harness.chip.counts, harness.chip.noise_counts = counts, 0
    assert set(harness.collect_readings(0.7)[0]) == {counts}


@pytest.mark.parametrize("fault", ["high", "low", "unplugged"])
def test_driver_reports_dout_fault_and_recovers(harness, fault):
    harness.collect_readings(0.6)
    harness.chip.fault = fault
    words, fault_messages = harness.collect_readings(2)
    assert not words
    assert "DOUT on GPIO9" in fault_messages[-1]
    harness.chip.fault, harness.chip.counts = None, 500_000
    words, _ = harness.collect_readings(1.5)
    assert words and all(abs(word - 500_000) < 500 for word in words)


@pytest.mark.parametrize("delay_s", [45e-6, 1e-3, 0.011, 0.12])
def test_preemption_never_corrupts_word(harness, driver, delay_s):
    chip = harness.chip
    chip.ioctl_s = 10e-6
    harness.collect_readings(0.6)
    for step_count in range(1, 75) if driver == "gpio" else [50]:
        chip.scheduled_action = (step_count, lambda: harness.clock.sleep(delay_s))
        words, _ = harness.collect_readings(9 * chip.period_s + delay_s)
        assert chip.scheduled_action is None
        assert set(words) <= set(chip.valid_words)
    assert not harness.collect_readings(1)[1]


@pytest.mark.parametrize("fault", ["high", "low", "unplugged"])
def test_mid_word_disconnection_never_corrupts_word(harness, fault):
    chip = harness.chip
    chip.counts, chip.noise_counts = 0x0AAAA0, 0
    for step_count in random.Random(1).sample(range(1, 50), 12):
        chip.fault = None
        while not isinstance(next(harness.readings), Sample):
            pass
        chip.scheduled_action = (step_count, lambda: setattr(chip, "fault", fault))
        words, fault_messages = harness.collect_readings(0.3)
        assert fault_messages
        # Only the last four bits can be wrong undetected: 0.03 g, far below the noise.
        assert all(abs(word - chip.counts) < 16 for word in words)


@pytest.fixture
def control_file(tmp_path):
    path = tmp_path / "chip"
    path.write_text("100000")
    return path


@pytest.fixture
def load_cell(data_directory, control_file, monkeypatch, driver):
    monkeypatch.setenv("PYTHONPATH", str(MOCK_PI_DIRECTORY), prepend=os.pathsep)
    monkeypatch.setenv("MOCK_HX711", str(control_file))
    load_cell = Hx711Process(data_directory, ScaleSettings(driver=driver))
    load_cell.open()
    yield load_cell
    load_cell.close()


def read_until(load_cell, predicate):
    deadline = time.monotonic() + 60
    while not predicate(load_cell.read_sample(0.1)):
        assert time.monotonic() < deadline, load_cell.fault


def is_near(sample, expected_counts):
    return sample is not None and abs(sample.counts - expected_counts) < 500


def test_reader_reports_disconnection_and_recovery(load_cell, control_file):
    read_until(load_cell, lambda sample: is_near(sample, 100_000))
    control_file.write_text("unplugged")
    read_until(load_cell, lambda _: "DOUT on GPIO9" in str(load_cell.fault))
    control_file.write_text("-200000")
    read_until(load_cell, lambda sample: is_near(sample, -200_000))
    assert load_cell.fault is None


@pytest.mark.parametrize(
    ("driver", "signal_number"),
    [("gpio", signal.SIGKILL), ("spi", signal.SIGSTOP)],
    ids=["killed", "hung"],
)
def test_reader_restarts_after_exit_or_hang(load_cell, control_file, signal_number):
    read_until(load_cell, lambda sample: is_near(sample, 100_000))
    old_process = load_cell.reader_process
    old_process.send_signal(signal_number)
    control_file.write_text("300000")
    read_until(
        load_cell,
        lambda sample: load_cell.reader_process is not old_process and is_near(sample, 300_000),
    )
    assert old_process.poll() is not None


@pytest.mark.parametrize("driver", ["gpio"])
def test_reader_exits_when_pipe_closes(load_cell):
    load_cell.reader_process.stdout.close()
    assert load_cell.reader_process.wait(timeout=60) == -signal.SIGPIPE


def test_reader_reports_missing_spi_bus(data_directory, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(MOCK_PI_DIRECTORY), prepend=os.pathsep)
    load_cell = Hx711Process(data_directory, ScaleSettings(driver="spi", spi_bus=7))
    load_cell.open()
    read_until(load_cell, lambda _: load_cell.fault)
    load_cell.close()
    assert "switch SPI on" in str(load_cell.fault)
