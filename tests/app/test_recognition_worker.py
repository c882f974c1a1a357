"""Recognition that starts before the exposure has settled, with the shipped model."""

import time
from contextlib import closing

import numpy as np
import pytest

from kiosk.app.camera.worker import CameraWorker
from kiosk.app.recognition.worker import RecognitionWorker
from kiosk.config.schema import CameraSettings
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.camera.validation import FrameTimeouts
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.examples import ExampleStore
from tests.support.recognition import get_sample_image, make_catalogue, make_recognizer
from tests.support.waiting import wait_until


class MockOscillatingCamera(SimulatedCamera):
    """Alternates between two exposure gains."""

    gains = (1, 1)
    read_count = 0

    def read_image(self):
        image = super().read_image()
        self.read_count += 1
        return (image * self.gains[self.read_count % 2]).astype(np.uint8)


@pytest.mark.parametrize(
    ("gains", "final_sample", "expected_kind", "expected_call_count"),
    [
        ((0.9, 0.96), "Bananas", "banana", 1),
        ((0.9, 0.96), "Lemons", "lemon", 2),
        ((0.74, 0.8), "Bananas", "banana", 2),
    ],
)
def test_prefetched_result_needs_same_scene_and_exposure(
    data_directory, gains, final_sample, expected_kind, expected_call_count
):
    camera, events, results = MockOscillatingCamera(get_sample_image("Bananas")), [], []
    camera_worker = CameraWorker(
        data_directory, CameraSettings(), camera, frame_timeouts=FrameTimeouts(exposure_s=60)
    )
    catalogue = make_catalogue("banana", "lemon")
    worker = RecognitionWorker(camera_worker, lambda: catalogue, events.append, timeout_s=60)
    with closing(LocalDatabase(data_directory)) as database, closing(worker):
        worker.start(lambda: make_recognizer(ExampleStore(database)))
        worker.load_finished.wait()
        recognize_image = worker.recognizer.recognize_image

        def record_result(*arguments):
            results.append(recognize_image(*arguments))
            return results[-1]

        worker.recognizer.recognize_image = record_result
        camera.gains = gains
        camera_worker.start()
        camera_worker.request_streaming()
        worker.request_recognition(1, time.monotonic())
        wait_until(lambda: results, timeout_s=60)
        assert not events
        camera.set_image(get_sample_image(final_sample))
        camera.gains = 1, 1
        (event,) = wait_until(lambda: events, timeout_s=60)
        camera_worker.stop()
    assert event.recognition.candidates[0].kind == expected_kind
    assert len(results) == expected_call_count
