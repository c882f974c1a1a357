"""Responses written out from the protocol descriptions, independently of the simulators."""

import os
import termios
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kiosk.config.schema import ScaleSettings
from kiosk.devices.scale.certified import hid_device, serial_device
from kiosk.devices.scale.certified.hid_report import STANDARD_LAYOUT, parse_descriptor
from kiosk.devices.scale.certified.protocols import BUSY, SERIAL_PROTOCOLS
from kiosk.devices.scale.certified.simulator import HID_DESCRIPTOR, ScaleSimulator
from kiosk.domain.weighing.certified import INTERNAL_ERROR, MOTION, NEEDS_ZERO, OVERLOAD, Weight
from tests.support.waiting import wait_until


def create_weight(text, is_net=False):
    value, unit = text.split()
    return Weight(Decimal(value), unit, is_net)


def parse_response(driver, response):
    if driver == "usb-hid":
        return STANDARD_LAYOUT.parse_report(response)
    match = SERIAL_PROTOCOLS[driver].response_pattern.fullmatch(response)
    return match and SERIAL_PROTOCOLS[driver].parse_response(match)


CAS_RESPONSE = b"\x01\x02S  1.234kg\x75\x03\x04"
RESPONSES = [
    ("toledo-8217", b"\x0201.234\r", create_weight("1.234 kg")),
    ("toledo-8217", b"\x0212.34N\r", create_weight("12.34 lb", is_net=True)),
    ("toledo-8217", b"\x02?\xc1\r", MOTION),
    ("toledo-8217", b"\x02?\r\r", MOTION),
    ("toledo-8217", b"\x02?\x43\r", OVERLOAD),
    ("toledo-8217", b"\x02?\x04\r", NEEDS_ZERO),
    ("toledo-8217", b"\x02?\x48\r", NEEDS_ZERO),
    ("toledo-8217", b"\x02?\x50\r", create_weight("0 g")),
    ("toledo-8217", b"\x0201234\r", None),
    ("toledo-8217", b"\x0201.2\x004\r", None),
    ("nci", b"\n001.34LB\r\nS00\r\x03", create_weight("1.34 lb")),
    ("nci", b"\n  1.235kg\r\n0p4\r\x03", create_weight("1.235 kg", is_net=True)),
    ("nci", b"\n  1.235kg\r\n10\r\x03", MOTION),
    ("nci", b"\nS10\r\x03", MOTION),
    ("nci", b"\nS00\r\x03", NEEDS_ZERO),
    ("nci", b"\n^^^^^^^kg\r\n02\r\x03", OVERLOAD),
    ("nci", b"\n  1.235kg\r\n0p8\r\x03", NEEDS_ZERO),
    ("nci", b"\n  1.235kg\r\n40\r\x03", INTERNAL_ERROR),
    ("nci", b"\n  1.235kg\r\n08\r\x03", INTERNAL_ERROR),
    ("nci", b"\n  1.235kg\r\n0p\r\x03", None),
    ("nci", b"\n1lb 5.2oz\r\n00\r\x03", None),
    ("nci", b"\n?\r\x03", None),
    ("cas", CAS_RESPONSE, create_weight("1.234 kg")),
    ("cas", b"\x01\x02U  1.234kg\x73\x03\x04", MOTION),
    ("cas", b"\x01\x02S- 1.234kg\x78\x03\x04", create_weight("-1.234 kg")),
    ("cas", b"\x01\x02SFFFFFFFkg\x19\x03\x04", OVERLOAD),
    ("mt-sics", b"S S     100.00 g\r\n", create_weight("100 g")),
    ("mt-sics", b"S S     -0.010 kg\r\n", create_weight("-0.01 kg")),
    ("mt-sics", b"S D      1.234 kg\r\n", MOTION),
    ("mt-sics", b"S I\r\n", BUSY),
    ("mt-sics", b"S +\r\n", OVERLOAD),
    ("mt-sics", b"S -\r\n", NEEDS_ZERO),
    ("mt-sics", b"S S       12.0 ct\r\n", None),
    ("mt-sics", b"ES\r\n", None),
    ("usb-hid", bytes([3, 4, 2, 0, 0xD2, 0x04]), create_weight("1234 g")),
    ("usb-hid", bytes([3, 4, 11, 0xFF, 53, 0]), create_weight("5.3 oz")),
    ("usb-hid", bytes([3, 2, 12, 0xFE, 0, 0]), create_weight("0 g")),
    ("usb-hid", bytes([3, 5, 2, 0, 10, 0]), NEEDS_ZERO),
    ("usb-hid", bytes([3, 7, 2, 0, 10, 0]), INTERNAL_ERROR),
    ("usb-hid", bytes([3, 4, 4, 0, 10, 0]), None),
    ("usb-hid", bytes([4, 4, 2, 0, 10, 0]), None),
]


@pytest.mark.parametrize(("driver", "response", "expected_report"), RESPONSES)
def test_response_is_parsed(driver, response, expected_report):
    assert parse_response(driver, response) == expected_report
    assert not any(parse_response(driver, response[:end]) for end in range(len(response)))


def test_cas_rejects_every_single_bit_error():
    bits = int.from_bytes(CAS_RESPONSE)
    for bit_index in range(8 * len(CAS_RESPONSE)):
        assert not parse_response("cas", (bits ^ 1 << bit_index).to_bytes(len(CAS_RESPONSE)))


@given(st.sampled_from(RESPONSES), st.integers(0, 20), st.integers(0, 3), st.binary(max_size=4))
def test_parsers_never_raise(case, index, deleted_count, inserted):
    driver, response, _ = case
    parse_response(driver, response[:index] + inserted + response[index + deleted_count :])
    parse_descriptor(HID_DESCRIPTOR[: 3 * index] + inserted + HID_DESCRIPTOR[4 * index :])


def test_descriptor_gives_report_layout():
    assert parse_descriptor(HID_DESCRIPTOR) == STANDARD_LAYOUT
    # Report 5: a 24-bit weight, a padding byte, then scaling, unit and status.
    layout = parse_descriptor(
        bytes.fromhex(
            "058d 0920 a101 8505 0940 7518 9501 8102 7508 8101 0941 0950 0970 9503 8102 c0"
        )
    )
    report = bytes([5, 0xA0, 0x86, 0x01, 0, 0xFF, 2, 4])
    assert layout.parse_report(report) == create_weight("10000 g")


def test_hid_scale_is_selected_by_descriptor(tmp_path, monkeypatch):
    monkeypatch.setattr(hid_device, "SYSFS_DIRECTORY", tmp_path / "sys")
    for name, descriptor in {"mock0": b"\x05\x0d\x09\x04", "mock1": HID_DESCRIPTOR}.items():
        (tmp_path / "sys" / name / "device").mkdir(parents=True)
        (tmp_path / "sys" / name / "device/report_descriptor").write_bytes(descriptor)
    device = hid_device.HidDevice(ScaleSettings(driver="usb-hid"))
    assert "/dev/mock1" in device.read_report().detail
    device = hid_device.HidDevice(ScaleSettings(driver="usb-hid", port=tmp_path / "mock0"))
    assert "not a HID scale" in device.read_report().detail


def test_only_serial_adapter_is_selected(tmp_path, monkeypatch):
    (port_directory := tmp_path / "by-id").mkdir()
    monkeypatch.setattr(serial_device, "PORT_DIRECTORY", port_directory)
    device = serial_device.SerialDevice(ScaleSettings(driver="nci", baud_rate=2400))
    assert "plug it in" in device.read_report().detail
    simulator = ScaleSimulator("nci", port_directory / "first")
    simulator.connect()
    simulator.set_load(500)
    # Without a checksum, a weight counts only when a second response repeats it.
    assert wait_until(lambda: device.read_report() == MOTION)
    assert wait_until(lambda: device.read_report() == create_weight("0.5 kg"))
    file_descriptor = os.open(simulator.port, os.O_RDONLY | os.O_NOCTTY)
    input_flags, *_, output_speed, _ = termios.tcgetattr(file_descriptor)
    os.close(file_descriptor)
    assert input_flags & termios.INPCK and output_speed == termios.B2400
    device.close()
    (port_directory / "second").touch()
    assert "set scale.port to" in device.read_report().detail
    simulator.disconnect()
