"""For check-qemu's guest: creates kernel devices that qemu does not emulate.

They are a touch screen, which taps each `X Y` line written to TOUCH_PATH; an input named like a
Pi's HDMI-CEC; a HID scale with a load of 1.235 kg; and a HID device that is not a scale.
"""

import os
import select
import struct
import time
from decimal import Decimal

from evdev import AbsInfo, UInput, ecodes

from kiosk.devices.scale.certified.simulator import HID_DESCRIPTOR, Condition, encode_hid_report

TOUCH_PATH = "/run/touch-screen"
AXIS = AbsInfo(value=0, min=0, max=4095, fuzz=0, flat=0, resolution=20)
UHID_CREATE2, UHID_INPUT2 = 11, 12


def create_hid_device(name: bytes, descriptor: bytes) -> int:
    file_descriptor = os.open("/dev/uhid", os.O_RDWR)
    header = struct.pack("=I256sHH16x", UHID_CREATE2, name, len(descriptor), ecodes.BUS_USB)
    os.write(file_descriptor, header + descriptor)
    return file_descriptor


def send_tap(touch_screen: UInput, x_fraction: float, y_fraction: float) -> None:
    touch_screen.write(ecodes.EV_ABS, ecodes.ABS_X, round(x_fraction * AXIS.max))
    touch_screen.write(ecodes.EV_ABS, ecodes.ABS_Y, round(y_fraction * AXIS.max))
    for is_down in (1, 0):
        touch_screen.write(ecodes.EV_KEY, ecodes.BTN_TOUCH, is_down)
        touch_screen.syn()
        time.sleep(0.1)


def main() -> None:
    touch_screen = UInput(
        {
            ecodes.EV_KEY: [ecodes.BTN_TOUCH],
            ecodes.EV_ABS: [(ecodes.ABS_X, AXIS), (ecodes.ABS_Y, AXIS)],
        },
        "touch screen",
        input_props=[ecodes.INPUT_PROP_DIRECT],
    )
    cec_input = UInput({ecodes.EV_REL: [ecodes.REL_X, ecodes.REL_Y]}, "vc4-hdmi-0")
    scale_fd = create_hid_device(b"scale", HID_DESCRIPTOR)
    create_hid_device(b"other", b"\x06\x00\xff" + HID_DESCRIPTOR[2:])
    report = encode_hid_report(Decimal("1.235"), "kg", Condition.STABLE)
    os.mkfifo(TOUCH_PATH)
    fifo_fd = os.open(TOUCH_PATH, os.O_RDWR)
    with touch_screen, cec_input:
        while True:
            os.write(scale_fd, struct.pack("=IH", UHID_INPUT2, len(report)) + report)
            if select.select([fifo_fd], [], [], 0.5)[0]:
                send_tap(touch_screen, *map(float, os.read(fifo_fd, 64).split()))


main()
