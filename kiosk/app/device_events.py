"""Handles the callbacks of the scale and the camera, on those devices' own threads."""

import time
from collections.abc import Callable

from kiosk.app.camera.worker import CameraWorker
from kiosk.app.controller import CheckoutController
from kiosk.devices.camera.validation import Frame
from kiosk.devices.scale.base import Scale
from kiosk.domain.checkout.events import Recalibrated
from kiosk.domain.weighing.events import ScaleEvent

PREVIEW_INTERVAL_S = 0.06
"""Minimum interval between redraws caused by camera frames."""
ONSET_STREAMING_S = 1.0
"""Camera streaming time after a load onset, which may turn out to be a noise spike."""


class DeviceEventHandler:
    def __init__(
        self,
        controller: CheckoutController,
        scale: Scale,
        camera: CameraWorker,
        on_change: Callable[[], None],
    ) -> None:
        self._controller, self._scale, self._camera = controller, scale, camera
        self._on_change = on_change
        self._posted_limits = controller.state.config.pricing.limits
        self._last_preview_at = 0.0

    def handle_scale_event(self, event: ScaleEvent) -> None:
        """Post `event`, preceded by `Recalibrated` if the scale's limits have changed."""
        if (limits := self._scale.limits) != self._posted_limits:
            self._posted_limits = limits
            self._controller.post_event(Recalibrated(limits))
        self._controller.post_event(event)

    def handle_load_onset(self) -> None:
        if self._controller.state.config.wake_on_load:
            self._camera.request_streaming(ONSET_STREAMING_S)

    def handle_frame(self, frame: Frame) -> None:
        now = time.monotonic()
        is_preview_due = now - self._last_preview_at >= PREVIEW_INTERVAL_S
        if is_preview_due and self._controller.state.needs_camera:
            self._last_preview_at = now
            self._on_change()
