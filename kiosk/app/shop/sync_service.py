"""Uploads sales and heartbeats to the shop, and synchronises taught examples with it."""

import threading
import time
from collections.abc import Callable, Mapping

from kiosk import __version__
from kiosk.app.health import HealthCode, HealthFault, build_fault
from kiosk.app.shop import outbox
from kiosk.app.shop.backend import BackendRouter
from kiosk.app.shop.clock import ClockMonitor
from kiosk.app.shop.payment_sync import copy_payments
from kiosk.app.shop.reconciliation import reconcile_journal
from kiosk.app.shop.teaching import CatalogueExampleStore
from kiosk.app.shop.time_corrector import TimeCorrector
from kiosk.app.shop.totals_verifier import TotalsVerifier
from kiosk.protocol.messages import HeartbeatRequest, OkResponse
from kiosk.storage.local.journal import Journal
from kiosk.storage.local.journal_checksums import JournalChecksums
from kiosk.util.periodic_task import PeriodicTask

SYNC_INTERVAL_S = 15
PAYMENTS_INTERVAL_S = 60
RECONCILE_INTERVAL_S = 900
STOP_TIMEOUT_S = 2
MAX_STATUS_LENGTH = 300


class SyncService:
    """Thread-safe. Runs in the background after `start`, or on demand through `sync_all`."""

    def __init__(
        self,
        router: BackendRouter,
        journal: Journal,
        checksums: JournalChecksums,
        examples: CatalogueExampleStore,
        clock: ClockMonitor,
    ) -> None:
        self._router, self._journal, self._examples = router, journal, examples
        self._checksums, self._clock = checksums, clock
        self._time_corrector = TimeCorrector(journal, clock)
        self._totals_verifier = TotalsVerifier(router.get_sales_database)
        self._next_reconciliation_at = 0.0
        self._sync_task = PeriodicTask("sales ledger", self._run_sync)
        self._transfer_lock = threading.Lock()
        self._is_running = False
        self._interval_s: float = SYNC_INTERVAL_S
        self._next_heartbeat_at = self._next_payments_at = 0.0
        self._get_statuses: Callable[[], Mapping[str, str]] = dict
        self.batch_size = outbox.DEFAULT_BATCH_SIZE

    @property
    def is_alive(self) -> bool:
        return self._sync_task.is_alive

    def start(self, interval_s: float, get_statuses: Callable[[], Mapping[str, str]]) -> None:
        """Synchronise every `interval_s`. `get_statuses` supplies the heartbeat's `devices`."""
        self._interval_s, self._get_statuses, self._is_running = interval_s, get_statuses, True
        self._sync_task.start(interval_s)
        self._totals_verifier.start(interval_s)

    def stop(self) -> None:
        self._is_running = False
        self._sync_task.stop(STOP_TIMEOUT_S)
        self._totals_verifier.stop()

    def request_sync(self) -> None:
        """Trigger a background upload. Does nothing unless the service is started."""
        if self._is_running:
            self._sync_task.request_run()

    def get_fault(self) -> HealthFault | None:
        return build_fault(HealthCode.SYNC_FAILED, self._sync_task.error_message)

    def send_sales(self) -> None:
        """Upload and reconcile the journal on the calling thread; raise KioskError on failure."""
        self._next_reconciliation_at = 0.0
        self._upload_sales(is_cancelled=lambda: False)

    def sync_all(self) -> None:
        """Like `send_sales`, then also synchronise the examples and payments."""
        self.send_sales()
        self._copy_payments()
        self._sync_examples(is_cancelled=lambda: False)

    def resolve_identities(self) -> None:
        """See `CatalogueExampleStore.resolve_identities`."""
        with self._transfer_lock:
            self._examples.resolve_identities(self._router.get_sales_backend())

    def _is_stopped(self) -> bool:
        return not self._is_running

    def _run_sync(self) -> None:
        self._upload_sales(self._is_stopped)
        # Each sale triggers a run; heartbeats and examples are limited to one run per interval.
        if self._is_stopped() or time.monotonic() < self._next_heartbeat_at:
            return
        self._send_heartbeat()
        self._sync_examples(self._is_stopped)
        self._next_heartbeat_at = time.monotonic() + self._interval_s
        if time.monotonic() >= self._next_payments_at:
            self._copy_payments()

    def _copy_payments(self) -> None:
        self._next_payments_at = time.monotonic() + PAYMENTS_INTERVAL_S
        with self._transfer_lock:
            copy_payments(self._router.get_sales_backend(), self._journal, self._clock)

    def _send_heartbeat(self) -> None:
        statuses = self._get_statuses()
        request = HeartbeatRequest(
            software=__version__,
            sales_waiting=self._journal.count_pending(),
            devices={device: status[:MAX_STATUS_LENGTH] for device, status in statuses.items()},
        )
        self._router.get_sales_backend().send_request(request, OkResponse)

    def _upload_sales(self, is_cancelled: Callable[[], bool]) -> None:
        with self._transfer_lock:
            try:
                self._time_corrector.correct_times()
                backend = self._router.get_sales_backend()
                response = outbox.upload_sales(
                    backend, self._journal, self.batch_size, self._on_records_lost, is_cancelled
                )
                if not response:
                    return
                self._clock.set_shop_zone(response.timezone)
                if response.checksums and time.monotonic() >= self._next_reconciliation_at:
                    if reconcile_journal(backend, self._checksums, self.batch_size, is_cancelled):
                        self._on_records_lost()
                    self._next_reconciliation_at = time.monotonic() + RECONCILE_INTERVAL_S
            except Exception:
                # The database may be restored during any outage.
                self._next_reconciliation_at = 0.0
                raise

    def _on_records_lost(self) -> None:
        self._next_reconciliation_at = 0.0
        self._examples.reset_sync_state()
        self._totals_verifier.request_full_pass()

    def _sync_examples(self, is_cancelled: Callable[[], bool]) -> None:
        with self._transfer_lock:
            outbox.sync_examples(self._router.get_sales_backend(), self._examples, is_cancelled)
        self.resolve_identities()
