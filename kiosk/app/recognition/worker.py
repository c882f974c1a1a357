"""Runs recognition on its own thread, starting before the weight and the exposure are stable."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from kiosk.app.camera.worker import CameraWorker
from kiosk.devices.camera.validation import Frame, is_same_scene
from kiosk.domain.catalogue import Catalogue
from kiosk.domain.checkout.events import Recognized
from kiosk.domain.recognition import Recognition
from kiosk.util.errors import KioskError
from kiosk.util.message import Message
from kiosk.util.serial_executor import SerialExecutor
from kiosk.vision.images import RgbImage

if TYPE_CHECKING:
    from kiosk.app.recognition.recognizer import Recognizer

PREFETCH_TIMEOUT_S = 5.0
MAX_EXPOSURE_GAIN = 1.15
"""Brightness ratio between two frames above which a cached result is discarded."""
FRAME_POLL_TIMEOUT_S = 0.05

logger = logging.getLogger(__name__)


class _CachedResult(NamedTuple):
    image: RgbImage
    catalogue: Catalogue
    recognition: Recognition


class RecognitionWorker:
    """Each request cancels the previous one, and no request blocks the caller."""

    def __init__(
        self,
        camera: CameraWorker,
        get_catalogue: Callable[[], Catalogue],
        post_event: Callable[[Recognized], object],
        timeout_s: float,
    ) -> None:
        self._camera, self._get_catalogue, self._post_event = camera, get_catalogue, post_event
        self._timeout_s = timeout_s
        self._executor = SerialExecutor("recognition")
        self._request_id = 0
        self._cached_result: _CachedResult | None = None
        self._previous_image: RgbImage | None = None
        self._last_weighing: tuple[int, RgbImage] | None = None
        self.recognizer: Recognizer | None = None
        self.error_message: str | None = Message("the model is loading").format()
        self.load_finished = threading.Event()

    @property
    def is_alive(self) -> bool:
        return self._executor.is_alive

    def start(self, create_recognizer: Callable[[], "Recognizer"]) -> None:
        """Load the model in the background. Until it loads, or if it fails, results are None."""
        self._executor.submit(self._load_recognizer, create_recognizer)

    def close(self) -> None:
        self.cancel_request()
        self._executor.close()

    def cancel_request(self) -> None:
        self._request_id += 1
        self._cached_result = self._previous_image = None

    def start_prefetch(self) -> None:
        self.cancel_request()
        self._executor.submit(self._run_prefetch, self._request_id, time.monotonic())

    def request_recognition(self, weighing_id: int, captured_after: float | None) -> None:
        self._request_id += 1
        # This also interrupts a prefetch that is waiting for its next frame.
        self._camera.request_streaming(FRAME_POLL_TIMEOUT_S)
        self._executor.submit(
            self._run_request, self._request_id, weighing_id, captured_after or time.monotonic()
        )

    def get_image(self, weighing_id: int) -> RgbImage | None:
        """Return the image recognised for `weighing_id`, if that is the latest weighing."""
        last_weighing = self._last_weighing
        return last_weighing[1] if last_weighing and last_weighing[0] == weighing_id else None

    def _load_recognizer(self, create_recognizer: Callable[[], "Recognizer"]) -> None:
        try:
            self.recognizer, self.error_message = create_recognizer(), None
        except Exception as error:
            self.error_message = str(error)
            logger.warning("model: %s", error, exc_info=not isinstance(error, KioskError))
        finally:
            self.load_finished.set()

    def _run_prefetch(self, request_id: int, captured_after: float) -> None:
        for frame in self._iter_frames(request_id, captured_after, PREFETCH_TIMEOUT_S):
            self._prefetch_result(frame.image)

    def _run_request(self, request_id: int, weighing_id: int, captured_after: float) -> None:
        recognition = None
        try:
            for frame in self._iter_frames(request_id, captured_after, self._timeout_s):
                if self.recognizer and frame.is_settled:
                    recognition = self._recognize_image(self.recognizer, frame.image)
                    self._last_weighing = weighing_id, frame.image
                    break
                self._prefetch_result(frame.image)
        finally:
            if request_id == self._request_id:
                self._post_event(Recognized(weighing_id, recognition))

    def _prefetch_result(self, image: RgbImage) -> None:
        previous_image, self._previous_image = self._previous_image, image
        # The result for a moving scene would be discarded, and would delay the real request.
        if self.recognizer and previous_image is not None and is_same_scene(previous_image, image):
            self._recognize_image(self.recognizer, image)

    def _recognize_image(self, recognizer: "Recognizer", image: RgbImage) -> Recognition:
        """Reuse the cached result only for the same catalogue, scene and exposure."""
        result, catalogue = self._cached_result, self._get_catalogue()
        if not (
            result
            and result.catalogue is catalogue
            and is_same_scene(result.image, image, MAX_EXPOSURE_GAIN)
        ):
            recognition = recognizer.recognize_image(image, catalogue)
            result = self._cached_result = _CachedResult(image, catalogue, recognition)
        return result.recognition

    def _iter_frames(
        self, request_id: int, captured_after: float, timeout_s: float
    ) -> Iterator[Frame]:
        def is_cancelled() -> bool:
            return request_id != self._request_id

        deadline = time.monotonic() + timeout_s
        while self.recognizer and not is_cancelled() and time.monotonic() < deadline:
            frame = self._camera.wait_for_frame(captured_after, FRAME_POLL_TIMEOUT_S, is_cancelled)
            if frame:
                yield frame
                captured_after = frame.captured_after + 1e-6
            elif self._camera.get_status().fault:
                return
