"""Many kiosks in one process, each a thread with the real protocol client and its failover."""

import random
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime

from kiosk.app.shop.sync_service import SYNC_INTERVAL_S
from kiosk.protocol.client import OfficeClient
from kiosk.protocol.framing import ProtocolError
from kiosk.protocol.messages import (
    HeartbeatRequest,
    OkResponse,
    PricesRequest,
    PricesResponse,
    SalesRequest,
    SalesResponse,
    TeachRequest,
    TeachResponse,
)

INITIAL_BACKOFF_S = 0.25
RAMP_UP_PAUSE_S = 60
"""Pause between sales until every kiosk has connected. It is within the server's idle timeout."""

_CONNECTION_SLOTS = threading.Semaphore(50)


class _AbortedError(Exception):
    pass


class SimulatedKiosk(threading.Thread):
    """From `load_event` on, sells without pause, and repeats each request until it is answered.

    An acknowledged sale is never resent, so reconciliation cannot hide its loss.
    """

    def __init__(self, kiosk_id, pairing, generator, load_event, stop_event):
        super().__init__(name=kiosk_id, daemon=True)
        self._client = OfficeClient(kiosk_id, pairing)
        self._generator = generator
        self._load_event = load_event
        self._stop_event = stop_event
        self.totals_by_sale_id = {}
        self.acknowledgement_times = []
        self.unexpected_responses = []
        self.retry_count = 0
        self.is_connected = False
        self._is_aborted = False

    def abort(self):
        """End the thread at its next request, even if no server is left to answer."""
        self._is_aborted = True

    def run(self):
        with suppress(_AbortedError), closing(self._client):
            self._sell_products()

    def _sell_products(self):
        with _CONNECTION_SLOTS:
            self._send_request(SalesRequest(sales=[]), SalesResponse)
        self.is_connected = True
        previous_id, prices_version = None, None
        self._load_event.wait(RAMP_UP_PAUSE_S)
        next_heartbeat_at = time.monotonic() + random.uniform(0, SYNC_INTERVAL_S)
        while not self._stop_event.is_set():
            sequence = len(self.totals_by_sale_id) + 1
            record = self._generator.generate_record(self.name, sequence, datetime.now(UTC))
            request = SalesRequest(after=previous_id, sales=[record])
            response = self._send_request(request, SalesResponse)
            if response.outcomes not in (["stored"], ["duplicate"]):
                self.unexpected_responses.append(response)
            previous_id = record["id"]
            self.totals_by_sale_id[previous_id] = record["total"]
            self.acknowledgement_times.append(time.monotonic())
            if time.monotonic() >= next_heartbeat_at:
                heartbeat = HeartbeatRequest(software="test", sales_waiting=0, devices={})
                self._send_request(heartbeat, OkResponse)
                self._send_request(TeachRequest(since=0, examples=[]), TeachResponse)
                prices = self._send_request(PricesRequest(stamp=prices_version), PricesResponse)
                prices_version = prices.stamp
                next_heartbeat_at = time.monotonic() + SYNC_INTERVAL_S
            self._load_event.wait(RAMP_UP_PAUSE_S)

    def _send_request(self, request, response_type):
        """Retry with the backoff of a kiosk's sync task."""
        backoff_s = INITIAL_BACKOFF_S
        while not self._is_aborted:
            try:
                return self._client.send_request(request, response_type)
            except ProtocolError as error:
                if error.code not in ("unreachable", "unavailable", "busy", "idle"):
                    self.unexpected_responses.append(error)
                self.retry_count += 1
                time.sleep(backoff_s)
                backoff_s = min(2 * backoff_s, SYNC_INTERVAL_S)
        raise _AbortedError
