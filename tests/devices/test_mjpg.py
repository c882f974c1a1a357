"""Torn MJPG frames never reach the recogniser."""

import random
import re

import cv2
import numpy as np
import pytest

from kiosk.config.schema import CameraSettings
from kiosk.devices.camera.base import CameraError
from kiosk.devices.camera.mjpg import decode_frame
from kiosk.devices.camera.usb import UsbCamera
from tests.support.devices import MockVideoCapture

PACKET_BYTES = 1012


def encode_frame(restart_interval=0):
    noise = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)
    options = [cv2.IMWRITE_JPEG_RST_INTERVAL, restart_interval]
    return cv2.imencode(".jpg", cv2.resize(noise, (320, 240)), options)[1].tobytes()


def remove_huffman_tables(frame):
    return frame[: frame.index(b"\xff\xc4")] + frame[frame.index(b"\xff\xda") :]


FRAMES = {
    "plain": encode_frame(),
    "no end marker": encode_frame()[:-2],
    "trailing zeros": encode_frame() + bytes(100),
    "no Huffman tables": remove_huffman_tables(encode_frame()),
    "padded restarts": re.sub(rb"(?=\xff[\xd0-\xd7])", b"\0" * 16, encode_frame(5)),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_only_intact_frames_decode(frame):
    assert np.array_equal(decode_frame(frame), decode_frame(FRAMES["plain"]))
    rng = random.Random(0)
    for _ in range(40):
        index = rng.randrange(700, len(frame) - 2 * PACKET_BYTES)
        assert decode_frame(frame[:index]) is None
        assert decode_frame(frame[:index] + frame[index + PACKET_BYTES :]) is None


def test_camera_skips_torn_frames_and_reports_persistent_tearing():
    capture = MockVideoCapture((200, 30, 30))
    camera = UsbCamera(CameraSettings(device=0), capture_factory=capture)
    camera.open()
    capture.torn_frame_count = 4
    red, green, _ = camera.read_image()[-1, -1]
    assert capture.torn_frame_count == 0 and red > 3 * int(green)
    capture.torn_frame_count = 1000
    with pytest.raises(CameraError, match="damaged"):
        camera.read_image()
