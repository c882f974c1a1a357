"""Caches one JPEG per product for its tile, loading it off the UI thread."""

from collections.abc import Callable, Mapping

from kiosk.app.shop.tile_data import TileDataService
from kiosk.domain.examples import Approval, Origin
from kiosk.storage.local.examples import ExampleStore
from kiosk.util.serial_executor import SerialExecutor

MAX_CACHE_SIZE = 256


class ThumbnailCache:
    """The merchant's picture takes precedence over a taught example."""

    def __init__(
        self,
        example_store: ExampleStore,
        tile_data: TileDataService,
        executor: SerialExecutor,
        on_change: Callable[[], None],
    ) -> None:
        self._store, self._executor, self._on_change = example_store, executor, on_change
        self._tile_data = tile_data
        self._revision: int | None = None
        self._digest_by_plu: Mapping[str, str] = {}
        self._example_id_by_plu: dict[str, str] = {}
        self._jpeg_by_key: dict[str, bytes | None] = {}

    def get_thumbnail(self, plu: str) -> bytes | None:
        """Return None if `plu` has no thumbnail, or until a background load has finished."""
        digest = self._digest_by_plu.get(plu)
        if (key := digest or self._example_id_by_plu.get(plu)) is None:
            return None
        if key not in self._jpeg_by_key:
            if len(self._jpeg_by_key) >= MAX_CACHE_SIZE:
                self._jpeg_by_key = {}
            self._jpeg_by_key[key] = None
            read_jpeg = self._tile_data.read_picture if digest else self._store.get_jpeg
            self._executor.submit(self._load_jpeg, key, read_jpeg)
        return self._jpeg_by_key.get(key)

    def request_refresh(self) -> None:
        self._executor.submit(self._select_images)

    def _select_images(self) -> None:
        """Select each product's oldest staff example. Customers' images are never displayed."""
        if (digest_by_plu := self._tile_data.picture_digests) is not self._digest_by_plu:
            # Retry the pictures whose files were missing.
            loaded_jpegs = self._jpeg_by_key.copy().items()
            self._jpeg_by_key = {key: jpeg for key, jpeg in loaded_jpegs if jpeg}
            self._digest_by_plu = digest_by_plu
            self._on_change()
        if (revision := self._store.get_revision()) != self._revision:
            self._revision = revision
            self._example_id_by_plu = {
                example.plu: example.id
                for example in reversed(self._store.list_examples())
                if example.origin is Origin.STAFF and example.approval is Approval.APPROVED
            }
            self._on_change()

    def _load_jpeg(self, key: str, read_jpeg: Callable[[str], bytes | None]) -> None:
        self._jpeg_by_key[key] = read_jpeg(key)
        self._on_change()
