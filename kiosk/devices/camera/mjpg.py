"""Decodes MJPG frames, and rejects those that lost USB packets.

uvcvideo can deliver such a frame, and OpenCV would fill in the missing part without an error.
"""

import re
from contextlib import suppress

from simplejpeg import decode_jpeg

from kiosk.devices.camera.base import CameraImage

_END_MARKER = b"\xff\xd9"
_START_OF_SCAN_MARKER = b"\xff\xda"
_RESTART_MARKER_PATTERN = re.compile(rb"\xff([\xd0-\xd7])")


def decode_frame(data: bytes) -> CameraImage | None:
    """Return the RGB image, or None if `data` is not an intact JPEG."""
    image: CameraImage | None = None
    try:
        image = decode_jpeg(data + _END_MARKER, strict=True)  # Some cameras omit the marker.
    except ValueError as error:
        # Some cameras pad every frame. libjpeg reports only that first warning, which hides a tear.
        if "extraneous bytes" in str(error) and _has_all_markers(data):
            with suppress(ValueError):
                image = decode_jpeg(data, strict=False)
    return image


def _has_all_markers(data: bytes) -> bool:
    """Return whether the scan has its end marker, and restart markers in an unbroken cycle."""
    scan, end_marker, _ = data.rpartition(_START_OF_SCAN_MARKER)[2].partition(_END_MARKER)
    markers = _RESTART_MARKER_PATTERN.findall(scan)
    return bool(end_marker) and all(
        marker[0] % 8 == index % 8 for index, marker in enumerate(markers)
    )
