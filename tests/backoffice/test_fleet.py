from contextlib import ExitStack
from dataclasses import replace

import pytest

from kiosk.app.bootstrap import open_shop
from kiosk.app.shop.pairing import create_pairing_code, pair_kiosk
from kiosk.config.schema import ShopSettings
from kiosk.config.settings import Settings
from kiosk.demo.backoffice import run_local_backoffice
from kiosk.domain.examples import Approval
from kiosk.domain.review_flag import parse_flag
from kiosk.storage.shop import fleet, products, reviews
from kiosk.storage.shop.seed import load_sample_catalogue
from kiosk.util.errors import KioskError
from tests.support.mariadb import find_free_port
from tests.support.shop import (
    BANANAS,
    execute_sql,
    make_example,
    run_server_process,
    write_settings,
)
from tests.support.waiting import wait_until


@pytest.fixture
def office(data_directory, backend_settings):
    with run_local_backoffice(data_directory, backend_settings, serve_web=False) as office:
        yield office


@pytest.fixture
def paired_shop_factory(tmp_path):
    """A function that pairs a new data directory with `office` and returns its shop services."""
    with ExitStack() as stack:

        def open_paired_shop(office, kiosk_name):
            (kiosk_directory := tmp_path / kiosk_name).mkdir()
            office.pair_kiosk(kiosk_directory, kiosk_name)
            return stack.enter_context(open_shop(kiosk_directory, Settings()))

        yield open_paired_shop


def test_paired_kiosk_syncs_prices_sales_and_health(office, paired_shop_factory):
    load_sample_catalogue(office.database)
    with office.database.begin_transaction() as connection:
        banana_row = products.get_product(connection, "4011")
        rows = [banana_row | {"plu": f"9{index}"} for index in range(10_000, 11_200)]
        products.save_products(connection, rows)
        product_count = len(products.list_products(connection))
    shop = paired_shop_factory(office, "till")
    assert shop.prices.refresh_prices(timeout_s=60)
    assert len(shop.prices.get_catalogue().on_sale) == product_count
    with pytest.raises(KioskError, match="kept by the back office"):
        shop.prices.set_price("4011", 1)

    shop.start_sync(lambda: {"camera": "unplugged", "scale": "ok"})
    sale = shop.sales.record_sale(BANANAS)
    wait_until(lambda: office.get_latest_sales(2) == [sale], timeout_s=60)

    def get_faults_by_kiosk():
        with office.database.connect() as connection:
            return {kiosk.name: kiosk.faults for kiosk in fleet.list_kiosks(connection)}

    wait_until(lambda: get_faults_by_kiosk()["till"] == {"camera": "unplugged"}, timeout_s=60)


def test_kiosk_hosting_back_office_can_edit_prices(data_directory, backend_settings, office):
    load_sample_catalogue(office.database)
    with open_shop(data_directory, backend_settings) as shop:
        shop.prices.set_price("4011", 320)
    rows = execute_sql(office.database, "SELECT unit_price FROM products WHERE plu = '4011'")
    assert float(rows[0][0]) == 3.2


def test_pairing_checks_certificate_currency_reuse_and_expiry(tmp_path, office):
    def submit_code(code, currency="USD"):
        pair_kiosk(tmp_path, ShopSettings(currency=currency), code, "till")

    code = create_pairing_code(office.database, "127.0.0.1", office.port)
    with pytest.raises(KioskError, match="certificate"):
        submit_code(replace(code, fingerprint_prefix="00" * 15))
    with pytest.raises(KioskError, match="sells in USD"):
        submit_code(code, "EUR")
    submit_code(code)
    with pytest.raises(KioskError, match="used or expired"):
        submit_code(code)
    expired_code = create_pairing_code(office.database, "127.0.0.1", office.port)
    execute_sql(office.database, "UPDATE tickets SET expires_at = '2001-01-01 00:00:00'")
    with pytest.raises(KioskError, match="used or expired"):
        submit_code(expired_code)


def test_price_refresh_rejects_other_currency(tmp_path, office):
    load_sample_catalogue(office.database)
    office.pair_kiosk(tmp_path)
    with open_shop(tmp_path, Settings(shop={"currency": "EUR"})) as shop:
        assert not shop.prices.refresh_prices(timeout_s=60)
        assert "prices are in USD" in shop.get_status().price_error_message
        assert not shop.prices.get_catalogue().by_plu


def test_example_sync_propagates_approval_and_withdrawal(office, paired_shop_factory):
    source_shop = paired_shop_factory(office, "source")
    peer_shop = paired_shop_factory(office, "peer")
    flagged_line = replace(BANANAS, flag=parse_flag("odd"))
    approved_sale, dismissed_sale, preapproved_sale = (
        source_shop.sales.record_sale(flagged_line) for _ in range(3)
    )
    taught_examples = [make_example() for _ in range(60)]
    approved_example = make_example(Approval.FLAGGED, approved_sale.id)
    dismissed_example = make_example(Approval.FLAGGED, dismissed_sale.id)
    local_example = make_example(Approval.UNREVIEWED, "plain-sale")
    source_shop.examples.add_examples(
        (example, b"jpeg" * 9000)
        for example in [*taught_examples, approved_example, dismissed_example, local_example]
    )
    taught_ids = [example.id for example in taught_examples]

    def sync_shops():
        source_shop.sync.sync_all()
        peer_shop.sync.sync_all()

    def get_peer_example_ids():
        store = peer_shop.examples
        return {example.id for example in store.list_examples() if store.get_jpeg(example.id)}

    sync_shops()
    assert get_peer_example_ids() == set(taught_ids)
    local_example_query = f"SELECT id FROM examples WHERE id = '{local_example.id}'"
    assert not execute_sql(office.database, local_example_query)

    with office.database.begin_transaction() as connection:
        reviews.resolve_review(connection, approved_sale.id, Approval.APPROVED)
        reviews.resolve_review(connection, dismissed_sale.id, Approval.WITHDRAWN)
        reviews.resolve_review(connection, preapproved_sale.id, Approval.APPROVED)
    delayed_example = make_example(Approval.FLAGGED, preapproved_sale.id)
    source_shop.examples.add_examples([(delayed_example, b"delayed")])
    peer_shop.examples.set_approval(taught_ids, Approval.WITHDRAWN)
    sync_shops()
    sync_shops()
    assert get_peer_example_ids() == {approved_example.id, delayed_example.id}
    assert source_shop.examples.get_jpeg(taught_ids[0]) is None
    assert source_shop.examples.get_jpeg(dismissed_example.id) is None
    assert execute_sql(office.database, "SELECT COUNT(jpeg) FROM examples") == [(2,)]


@pytest.mark.parametrize("has_sale_after_restore", [False, True])
def test_sync_resends_records_lost_in_database_restore(
    data_directory, mariadb, paired_shop_factory, has_sale_after_restore
):
    settings = write_settings(data_directory, database={"url": mariadb.url})
    with run_local_backoffice(data_directory, settings, serve_web=False) as office:
        shop = paired_shop_factory(office, "till")
        shop.sync.batch_size = 4
        sales = [shop.sales.record_sale(BANANAS) for _ in range(5)]
        shop.sync.sync_all()
        backup_sql = mariadb.dump_sql()
        sales += [shop.sales.record_sale(BANANAS) for _ in range(21)]
        shop.examples.add_examples([(make_example(), b"jpeg")])
        shop.sync.sync_all()
        mariadb.run_script(backup_sql)
        assert mariadb.execute_sql("SELECT COUNT(*) FROM sales") == [(5,)]
        if has_sale_after_restore:
            sales.append(shop.sales.record_sale(BANANAS))
        shop.sync.sync_all()
    expected_rows = [(sale.id,) for sale in sales]
    assert mariadb.execute_sql("SELECT id FROM sales ORDER BY sequence") == expected_rows
    assert mariadb.execute_sql("SELECT SUM(total_minor) FROM hour_totals") == [(103 * len(sales),)]
    assert mariadb.execute_sql("SELECT jpeg FROM examples") == [(b"jpeg",)]


def test_serve_and_pair_commands_work_without_office_extra(
    data_directory, tmp_path, kiosk, monkeypatch
):
    kiosk_directory = tmp_path / "till"
    write_settings(data_directory, office={"port": find_free_port()})
    script = "import sys; sys.modules['fastapi'] = None; from kiosk.cli.main import main; main()"

    with run_server_process(data_directory, python_arguments=("-c", script)) as (server, _):
        assert "`office` extra" in server.stdout.readline()
        assert "stop whatever is using it" in kiosk.run_expecting_error("serve", "--no-web")
        [pairing] = kiosk.run_json("pair", "--new")
        with monkeypatch.context() as patch:
            patch.setenv("KIOSK_HOME", str(kiosk_directory))
            kiosk.run_json("pair", pairing["code"], "--name", "By the door")
        with open_shop(kiosk_directory, Settings()) as shop:
            shop.sales.record_sale(BANANAS)
            shop.sync.sync_all()
            kiosk.run_json("pair", "--revoke", "By the door")
            shop.sales.record_sale(BANANAS)
            with pytest.raises(KioskError, match="revoked"):
                shop.sync.sync_all()
            assert shop.get_status().pending_sale_count == 1
        server.terminate()
        assert server.wait() == 0
    assert kiosk.run_json("report")[0]["takings"] == "1.03"
    assert kiosk.run_json("pair", "--list")[0]["state"] == "revoked"


@pytest.mark.soak
def test_office_benchmark_reports_metrics(kiosk):
    options = ("--kiosks", 3, "--seconds", 0.2, "--backlog", 600, "--sales", 3000, "--rows", 20)
    records = kiosk.run_json("bench", "office", *options)
    metrics = {name: value for record in records for name, value in record.items()}
    assert metrics["backlog_stored"] == 600
    assert metrics["sales_stored"] >= 3000
    assert "/review ms" in metrics
