"""Captures images directly, for a command that borrows the camera from the kiosk."""

import io
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from kiosk.devices.camera.base import Camera, CameraError, CameraImage
from kiosk.devices.camera.validation import FrameValidator
from kiosk.devices.device_lock import DeviceLock
from kiosk.domain.device_faults import FaultCode
from kiosk.domain.weighing.calibration import Region
from kiosk.storage.calibration_log import CalibrationLog
from kiosk.util.atomic_file import save_atomically

CAPTURE_TIMEOUT_S = 10.0


class CameraProbe:
    def __init__(self, camera: Camera, region: Region) -> None:
        self._camera = camera
        self._validator = FrameValidator(camera.lag_frames, region)
        self.frames_per_second = 0.0
        """Frame rate during the last `capture_image`."""

    def capture_image(self) -> CameraImage:
        """Return an image with settled exposure, captured after this call began.

        Raises CameraError on a camera fault, or after `CAPTURE_TIMEOUT_S`.
        """
        started_at, frame_count = time.monotonic(), 0
        while (requested_at := time.monotonic()) - started_at < CAPTURE_TIMEOUT_S:
            image = self._camera.read_image()
            frame_count += 1
            now = time.monotonic()
            frame = self._validator.validate_image(image, requested_at, now)
            if frame and frame.is_settled and frame.captured_after >= started_at:
                self.frames_per_second = frame_count / (now - started_at)
                return frame.image
        raise CameraError(FaultCode.CAMERA_EXPOSURE_UNSTABLE)


@contextmanager
def borrow_camera(
    data_directory: Path, camera: Camera, region: Region | None = None
) -> Iterator[CameraProbe]:
    """Take the camera's device lock from a running kiosk, and open `camera`.

    Images are cropped to `region`, which defaults to the calibrated platter region.
    """
    with DeviceLock(data_directory, "camera").borrow(), closing(camera):
        camera.open()
        yield CameraProbe(camera, region or CalibrationLog(data_directory).read_history().region)


def save_preview(path: Path, image: CameraImage, region: Region) -> None:
    """Write `image` to `path` as a JPEG with a percentage grid, dimmed outside `region`."""
    source = Image.fromarray(image)
    box = region.to_pixels(*source.size)
    preview = ImageEnhance.Brightness(source).enhance(0.45)
    preview.paste(source.crop(box), box)
    draw = ImageDraw.Draw(preview, "RGBA")
    font = ImageFont.load_default(max(source.height // 32, 10))
    for percent in range(10, 100, 10):
        x, y = source.width * percent / 100, source.height * percent / 100
        for line in ((x, 0, x, source.height), (0, y, source.width, y)):
            draw.line(line, fill=(0, 140, 255, 130))
        for position, anchor in (((x, 3), "mt"), ((3, y), "lm")):
            draw.text(
                position, str(percent), "white", font, anchor, stroke_width=2, stroke_fill="black"
            )
    draw.rectangle(box, outline=(255, 200, 0), width=3)
    buffer = io.BytesIO()
    preview.save(buffer, "JPEG", quality=90)
    save_atomically(path, buffer.getvalue())
