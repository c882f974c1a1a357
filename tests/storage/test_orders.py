import random
from dataclasses import replace
from datetime import UTC, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kiosk.app.bootstrap import open_shop
from kiosk.config.schema import DatabaseSettings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.domain.catalogue import Unit
from kiosk.domain.checksums import BlockRange
from kiosk.domain.multi_buy import MultiBuy
from kiosk.domain.order import Order, compute_basket_total
from kiosk.domain.order_code import generate_order_code, parse_code_prefix
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.storage.local.database import LocalDatabase
from kiosk.storage.local.journal import Journal
from kiosk.storage.restore import restore_shop_database
from kiosk.storage.shop.checksums import compute_checksums
from kiosk.storage.shop.database import ShopDatabase
from kiosk.storage.shop.order_payments import (
    OrderConflictError,
    OrderNotFoundError,
    mark_order_paid,
    reject_payment,
)
from kiosk.storage.shop.orders import build_day_summary, find_order
from kiosk.storage.shop.totals import verify_totals
from kiosk.util.errors import KioskError
from tests.support.shop import BANANAS, NOON, execute_sql, make_sale, store_sales, write_settings

TILL, CASH, PIX = PaymentMethod.TILL, PaymentMethod.CASH, PaymentMethod.PIX
THREE_FOR_100 = MultiBuy(3, 100)
TOMORROW = NOON + timedelta(1)


def make_lemons(count, multi_buy=THREE_FOR_100):
    total = multi_buy.compute_total(40, count)
    fields = {"plu": "4053", "name": "Lemon", "unit": Unit.EACH, "unit_price": 40, "count": count}
    return replace(BANANAS, **fields, total=total, multi_buy=multi_buy, vat_rate=Decimal(20))


@pytest.fixture
def journal(tmp_path):
    (tmp_path / "kiosk").mkdir()
    database = LocalDatabase(tmp_path / "kiosk")
    yield Journal(database, "till")
    database.close()


def record_order(journal, lines, *events):
    code = generate_order_code()
    for line in lines:
        journal.record_sale(line, NOON, order_code=code)
    for status, method in events:
        journal.record_order_event(code, OrderStatus(status), method, None, NOON)
    return journal.find_orders(code)[0]


def upload_journal(database, journal):
    return store_sales(database, *journal.read_batch(0, 500).records)


def get_takings_and_unpaid(database):
    assert not verify_totals(database), "the running totals differ from the sales"
    query = "SELECT COALESCE(SUM(total_minor), 0) FROM {}"
    sums = [execute_sql(database, query.format(name))[0][0] for name in _TOTALS_TABLES]
    assert sums[0] == sums[1]
    return sums[1], sums[2]


_TOTALS_TABLES = ("hour_totals", "product_totals", "unpaid_totals")


def test_takings_do_not_depend_on_arrival_order(shop_database, journal):
    histories = [
        (True, [("finished", TILL)]),
        (True, [("finished", TILL), ("abandoned", None)]),
        (True, [("paid", CASH)]),
        (True, [("finished", PIX), ("declared", PIX)]),
        (True, [("declared", PIX), ("rejected", PIX), ("paid", PIX)]),
        (False, []),
        (False, [("abandoned", None)]),
        (False, [("finished", PIX)]),
        (False, [("finished", TILL), ("declared", PIX), ("rejected", PIX)]),
    ]
    journal.record_sale(replace(BANANAS, total=10_000), NOON)
    expected = {True: 10_000, False: 0}
    for index, (is_takings, events) in enumerate(histories):
        order = record_order(journal, [replace(BANANAS, total=2**index)], *events)
        assert order.is_takings == is_takings
        expected[is_takings] += order.total
    records = journal.read_batch(0, 500).records
    random.Random(1).shuffle(records)
    for start in range(0, len(records), 3):
        store_sales(shop_database, *records[start : start + 3])
    assert get_takings_and_unpaid(shop_database) == (expected[True], expected[False])
    assert set(upload_journal(shop_database, journal).statuses) == {"duplicate"}
    assert not store_sales(
        shop_database, previous_id=journal.read_batch(0, 500).records[-1]["id"]
    ).has_gap
    with shop_database.connect() as connection:
        assert compute_checksums(connection, BlockRange("till", 0))[0].record_count == len(records)


def test_refund_that_breaks_a_bundle_is_right_to_the_cent(shop_database, journal):
    bananas = replace(BANANAS, vat_rate=Decimal("5.5"))
    order = record_order(journal, [make_lemons(2), bananas, make_lemons(1)], ("paid", CASH))
    assert (order.total, order.saving) == (203, 20)
    assert [(total.gross, total.vat) for total in order.vat_totals] == [(103, 5), (100, 17)]
    assert order.compute_refund(order.sales[0]) == 60
    assert journal.void_sale(order.sales[0].id, TOMORROW).amount == -60
    upload_journal(shop_database, journal)

    with shop_database.connect() as connection:
        stored_order = find_order(connection, order.code.lower())
    assert stored_order == journal.find_orders(order.code[:4])[0]
    assert [line.is_refunded for line in stored_order.lines] == [True, False, False]
    assert get_takings_and_unpaid(shop_database) == (143, 0)
    days = [build_day_summary(shop_database, day.date(), "USD", UTC) for day in (NOON, TOMORROW)]
    assert [(day.by_method, day.refunds) for day in days] == [({CASH: 203}, 0), ({CASH: -60}, 60)]
    assert [void.amount for void in journal.list_voids_around(TOMORROW.date())] == [-60]


@settings(max_examples=100)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 7), st.sampled_from([2, 3])), max_size=12))
def test_records_sum_to_the_price_of_the_remaining_lines(steps):
    order = Order("code", ())
    for is_void, count, bundle_size in steps:
        if is_void and order.remaining_sales:
            sale = order.remaining_sales[count % len(order.remaining_sales)]
            record = sale.create_void("till", 1, NOON)
            record = replace(record, saving=order.compute_removed_saving(sale.id))
            assert -sale.line.total <= record.amount <= 0
        else:
            line = make_lemons(count, MultiBuy(bundle_size, 70))
            record = replace(make_sale(), line=line, saving=order.compute_added_saving(line))
            assert 0 <= record.amount <= line.total
        order = replace(order, sales=(*order.sales, record))
        assert order.total == compute_basket_total(order.remaining_sales)
        assert order.total == sum(total.gross for total in order.vat_totals)


def test_mark_paid_checks_the_amount_and_is_idempotent(shop_database, journal):
    open_order = record_order(journal, [BANANAS])
    order = record_order(journal, [BANANAS, BANANAS], ("finished", PIX), ("abandoned", None))
    upload_journal(shop_database, journal)
    with pytest.raises(OrderNotFoundError):
        mark_order_paid(shop_database, order.code[:8], None, NOON)
    with pytest.raises(OrderConflictError, match="still open"):
        mark_order_paid(shop_database, open_order.code, None, NOON)
    with pytest.raises(OrderConflictError, match=r"totals 2\.06, not 1\.03"):
        mark_order_paid(shop_database, order.code, 103, NOON)
    assert get_takings_and_unpaid(shop_database) == (0, 309)
    paid_order = mark_order_paid(shop_database, order.code, 206, NOON)
    assert (paid_order.status, paid_order.method) == (OrderStatus.PAID, TILL)
    assert mark_order_paid(shop_database, order.code, 206, TOMORROW) == paid_order
    assert get_takings_and_unpaid(shop_database) == (206, 103)
    with pytest.raises(OrderConflictError, match="only a declared payment"):
        reject_payment(shop_database, order.code, NOON)


def test_restore_keeps_payments_that_only_the_office_knew(tmp_path, data_directory, journal):
    order = record_order(journal, [BANANAS], ("abandoned", None))
    with (
        ShopDatabase(tmp_path, DatabaseSettings()) as source,
        ShopDatabase(data_directory, DatabaseSettings()) as target,
    ):
        upload_journal(source, journal)
        mark_order_paid(source, order.code, None, NOON)
        for _ in range(2):
            restore_shop_database(source, target)
            assert get_takings_and_unpaid(target) == (103, 0)


def test_office_payment_reaches_the_journal_and_survives_a_lost_database(data_directory, mariadb):
    settings, code = write_settings(data_directory, database={"url": mariadb.url}), "7K3M9QXT2B4D"
    with (
        run_local_backoffice(data_directory, settings, serve_web=False) as office,
        open_shop(data_directory, settings) as shop,
    ):
        shop.sales.record_sale(BANANAS, code)
        shop.sales.record_order_event(code, OrderStatus.DECLARED, PIX)
        shop.sync.sync_all()
        reject_payment(office.database, code, NOON)
        for _ in range(2):
            shop.sync.sync_all()
        assert [event.status for event in shop.sales.find_orders(code)[0].events] == [
            *("declared", "rejected")
        ]
        mark_order_paid(office.database, code, 103, NOON, PIX)
        shop.sync.sync_all()
        assert shop.sales.record_order_event(code, OrderStatus.ABANDONED).status == "paid"
        mariadb.run_script("DELETE FROM order_events")
        shop.sync.sync_all()
        with office.database.connect() as connection:
            assert find_order(connection, code).status == "paid"


def test_journal_refuses_to_change_a_settled_order(journal):
    order = record_order(journal, [BANANAS], ("paid", CASH))
    with pytest.raises(KioskError, match="start a new one"):
        journal.record_sale(BANANAS, NOON, order_code=order.code)
    with pytest.raises(KioskError, match="already paid"):
        journal.record_order_event(order.code, OrderStatus.PAID, CASH, None, NOON)


def test_invalid_event_is_kept_as_rejected(shop_database, journal):
    record_order(journal, [BANANAS], ("paid", CASH))
    sale, event = journal.read_batch(0, 500).records
    result = store_sales(shop_database, event | {"tendered": 1}, event | {"status": "open"}, sale)
    assert result.statuses == ["rejected", "rejected", "stored"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [(" 7k3m-9qxt-2b4d\n", "7K3M9QXT2B4D"), ("oIl0", "0110"), ("7K3", None), ("7K3%", None)],
)
def test_code_is_read_as_typed(text, expected):
    assert parse_code_prefix(text) == expected
