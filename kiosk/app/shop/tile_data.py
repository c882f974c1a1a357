"""The kiosk's copy of the product pictures and sales counts. No sale depends on either."""

import json
import time
from collections.abc import Callable, Mapping

from kiosk.app.shop.backend import Backend, BackendRouter
from kiosk.domain.pictures import compute_picture_digest
from kiosk.domain.recognition import SalesCounts
from kiosk.protocol.messages import (
    MAX_PICTURES,
    BestSellersRequest,
    BestSellersResponse,
    PicturesRequest,
    PicturesResponse,
)
from kiosk.storage.local.database import LocalDatabase
from kiosk.util.atomic_file import save_atomically
from kiosk.util.periodic_task import PeriodicTask

PICTURE_DIRECTORY = "pictures"
TILE_DATA_INTERVAL_S = 60
SALES_COUNTS_INTERVAL_S = 3600
STOP_TIMEOUT_S = 2


class TileDataService:
    """Thread-safe. `sales_counts` and `picture_digests` are replaced, and never mutated."""

    def __init__(self, router: BackendRouter, database: LocalDatabase) -> None:
        self._router, self._database = router, database
        self._directory = database.path.with_name(PICTURE_DIRECTORY)
        self._task = PeriodicTask("pictures", self.refresh_data, TILE_DATA_INTERVAL_S)
        self._on_change: Callable[[], object] | None = None
        self._stamp: str | None = None
        self._next_counts_at = 0.0
        self.sales_counts: SalesCounts = json.loads(database.get_metadata("sales_counts") or "{}")
        self.picture_digests: Mapping[str, str] = json.loads(
            database.get_metadata("picture_digests") or "{}"
        )
        """By PLU."""

    def start(self, interval_s: float, on_change: Callable[[], object] | None) -> None:
        """Refresh every `interval_s`, calling `on_change` on the worker thread after a change."""
        self._on_change = on_change
        self._task.start(interval_s)

    def stop(self) -> None:
        self._on_change = None
        self._task.stop(STOP_TIMEOUT_S)

    def read_picture(self, digest: str) -> bytes | None:
        """Return None if the file is missing or damaged; the next refresh then fetches it again."""
        try:
            jpeg = (self._directory / f"{digest}.jpg").read_bytes()
        except OSError:
            jpeg = b""
        if compute_picture_digest(jpeg) == digest:
            return jpeg
        self._stamp = None
        return None

    def refresh_data(self) -> None:
        """Fetch what has changed, on the calling thread. Raises KioskError on failure."""
        backend = self._router.get_sales_backend()
        if time.monotonic() >= self._next_counts_at:
            sales_counts = backend.send_request(BestSellersRequest(), BestSellersResponse).counts
            if sales_counts != self.sales_counts:
                self.sales_counts = sales_counts
                self._publish_change(sales_counts=json.dumps(sales_counts))
            self._next_counts_at = time.monotonic() + SALES_COUNTS_INTERVAL_S
        response = backend.send_request(PicturesRequest(stamp=self._stamp), PicturesResponse)
        if response.digests is not None:
            has_new_files = self._download_pictures(backend, set(response.digests.values()))
            if has_new_files or response.digests != self.picture_digests:
                self.picture_digests = response.digests
                self._publish_change(picture_digests=json.dumps(response.digests))
            self._stamp = response.stamp

    def _download_pictures(self, backend: Backend, digests: set[str]) -> bool:
        """Make the directory hold exactly `digests`, and return whether any was missing."""
        missing_digests = [digest for digest in digests if self.read_picture(digest) is None]
        for offset in range(0, len(missing_digests), MAX_PICTURES):
            request = PicturesRequest(digests=missing_digests[offset : offset + MAX_PICTURES])
            self._directory.mkdir(exist_ok=True)
            for jpeg in backend.send_request(request, PicturesResponse).jpegs:
                save_atomically(self._directory / f"{compute_picture_digest(jpeg)}.jpg", jpeg)
        for path in self._directory.glob("*.jpg"):
            if path.stem not in digests:
                path.unlink()
        return bool(missing_digests)

    def _publish_change(self, **metadata: str) -> None:
        if on_change := self._on_change:
            on_change()
        self._database.set_metadata(**metadata)
