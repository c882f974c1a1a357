"""Tokens, orders and a feed reader for tests of the HTTP API."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime

import httpx

from kiosk.domain.api_access import ApiAccess
from kiosk.domain.order_event import OrderEvent, OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.storage.shop.api_tokens import create_token
from tests.support.shop import NOON, make_sale, store_sales

ORDER_CODE = "7K2M9QW4XR01"
NO_KEEP_ALIVE = httpx.Limits(max_keepalive_connections=0)
"""Unlike a browser, httpx does not retry if a reused connection has just been closed."""


def create_secret(database, access="full"):
    return create_token(database, access, ApiAccess(access), datetime.now(UTC))[1]


def create_client(page_url, secret):
    headers = {"Authorization": f"Bearer {secret}"}
    return httpx.Client(
        base_url=f"{page_url}api/v1", headers=headers, timeout=90, limits=NO_KEEP_ALIVE
    )


def store_order(database, code=ORDER_CODE, is_finished=True):
    """Store an order of two sales that total 2.06, and return its sales."""
    sales = [replace(make_sale(sequence=sequence), order_code=code) for sequence in (1, 2)]
    event = OrderEvent(
        id=str(uuid.uuid4()),
        kiosk="till",
        sequence=3,
        order_code=code,
        status=OrderStatus.FINISHED,
        method=PaymentMethod.TILL,
        amount=206,
        occurred_at=NOON,
        day=NOON.date(),
    )
    store_sales(database, *sales, *[event.model_dump(mode="json")] * is_finished)
    return sales


class FeedReader:
    """Accumulates the IDs of the sales feed in `sale_ids`."""

    def __init__(self, limit=1000):
        self._parameters = {"limit": limit}
        self.sale_ids = []

    def read_page(self, client):
        """Return whether more sales are ready."""
        page = client.get("/sales", params=self._parameters).raise_for_status().json()
        self._parameters["cursor"] = page["cursor"]
        self.sale_ids += [sale["id"] for sale in page["sales"]]
        return page["more"]

    def read_all(self, client):
        while self.read_page(client):
            pass
