"""Mock load cells, and a mock of OpenCV's video capture."""

import itertools
import time
from collections import deque
from pathlib import Path

import cv2
import numpy as np

from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION, SimulatedLoadCell
from kiosk.domain.weighing.adc import Sample

MOCK_PI_DIRECTORY = Path(__file__).parent / "mock_pi"


class MockLoadCell(SimulatedLoadCell):
    """Returns samples without waiting, on its own clock. Load changes have no transient."""

    def set_load(self, grams):
        self.set_static_load(grams)

    def read_sample(self, timeout_s):
        if not self.is_connected:
            time.sleep(0.01)
            return None
        self._next_sample_at = max(self._next_sample_at, time.monotonic())
        return self._generate_sample()


class RecordedLoadCell(SimulatedLoadCell):
    """Plays `samples` in real time, then repeats the last five at 10 Hz."""

    def __init__(self, samples, calibration=SIMULATED_CALIBRATION):
        super().__init__(calibration)
        self._samples = samples

    def open(self):
        self._sample_iterator = self._iterate_samples(time.monotonic() - self._samples[0].seconds)
        self._advance_playback()

    def _generate_sample(self):
        sample = self._next_sample
        self._advance_playback()
        return sample

    def _advance_playback(self):
        self._next_sample = next(self._sample_iterator)
        self._next_sample_at = self._next_sample.seconds

    def _iterate_samples(self, offset_s):
        for seconds, counts in self._samples:
            yield Sample(offset_s + seconds, counts)
        end_s = offset_s + self._samples[-1].seconds
        for index, sample in enumerate(itertools.cycle(self._samples[-5:]), start=1):
            yield Sample(end_s + index / 10, sample.counts)


class MockVideoCapture:
    """Mocks `cv2.VideoCapture` on V4L2: four queued frames and a slow auto-exposure ramp.

    An instance is its own factory: pass it to `UsbCamera` as `capture_factory`.
    """

    RAMP_FRAME_COUNT = 25

    def __init__(self, rgb):
        self.rgb = rgb
        self.fault = None
        """None, "unplugged", "frozen" or "dark"."""
        self.supports_mjpg = True
        self.torn_frame_count = 0
        self.open_calls = []
        self.is_open = False
        self.properties = {}
        self._rng = np.random.default_rng(0)

    def __call__(self, device, backend):
        self.open_calls.append((device, backend))
        self.is_open, self._frame_count = self.fault != "unplugged", 0
        self._queue = deque([self._generate_image((90, 90, 90)) for _ in range(4)])
        return self

    def isOpened(self):  # noqa: N802
        return self.is_open

    def set(self, name, value):
        cv2.VideoCapture().set(name, value)  # The real binding checks the argument types.
        if name != cv2.CAP_PROP_FOURCC or self.supports_mjpg:
            self.properties[name] = value

    def get(self, name):
        return float(self.properties.get(name, 0))

    def read(self):
        time.sleep(0.01)
        if self.fault == "unplugged":
            return False, None
        if self.fault == "frozen":
            return True, self._retrieve_frame(self._queue[0].copy())
        self._frame_count += 1
        ramp_gain = min(0.2 + 0.8 * self._frame_count / self.RAMP_FRAME_COUNT, 1)
        gain = 0.02 if self.fault == "dark" else ramp_gain
        self._queue.append(self._generate_image(np.multiply(self.rgb[::-1], gain)))
        return True, self._retrieve_frame(self._queue.popleft())

    def release(self):
        self.is_open = False

    def _retrieve_frame(self, bgr_image):
        if self.properties.get(cv2.CAP_PROP_CONVERT_RGB, True):
            return bgr_image
        data = cv2.imencode(".jpg", bgr_image, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].reshape(1, -1)
        if self.torn_frame_count:
            self.torn_frame_count -= 1
            return data[:, : data.size // 2]
        return data

    def _generate_image(self, bgr):
        return (self._rng.integers(0, 3, (60, 80, 3)) + bgr).astype(np.uint8)
