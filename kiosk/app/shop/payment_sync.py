"""Copies the payments that a till or the merchant reported to the back office into the journal.

The staff panel then shows them, and the journal restores them if the shop database loses them.
"""

from kiosk.app.shop.backend import Backend
from kiosk.app.shop.clock import ClockMonitor
from kiosk.domain.order_event import STATUS_RANKS
from kiosk.protocol.messages import MAX_ORDER_CODES, PaymentsRequest, PaymentsResponse
from kiosk.storage.local.journal import Journal

SEARCHED_RECORD_COUNT = 3000
"""Bounds the time for which the query holds the journal's connection."""


def copy_payments(backend: Backend, journal: Journal, clock: ClockMonitor) -> None:
    if not (codes := journal.list_unpaid_codes(SEARCHED_RECORD_COUNT, MAX_ORDER_CODES)):
        return
    response = backend.send_request(PaymentsRequest(orders=codes), PaymentsResponse)
    for event in response.events:
        local_ranks = (item.rank for item in journal.list_order_events([event.order_code]))
        is_new = max(local_ranks, default=0) < STATUS_RANKS[event.status]
        if is_new and journal.find_orders(event.order_code):
            now = clock.get_now()
            journal.record_order_event(event.order_code, event.status, event.method, None, now)
