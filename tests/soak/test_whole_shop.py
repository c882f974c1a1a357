"""After any sequence of sales and faults, the reports equal the confirmed sales to the cent."""

from contextlib import closing, suppress
from random import Random

import pytest

from tests.support.shop_model import ShopModel
from tests.support.waiting import wait_until

QUICK_SEQUENCE_COUNT, SOAK_SEQUENCE_COUNT = 2, 40
STEP_COUNT = 60
WEIGHTS_BY_ACTION = {
    "sell_item": 22,
    "void_sale": 6,
    "update_order": 12,
    "sync_kiosk": 14,
    "edit_price": 3,
    "kill_during_write": 3,
    "kill_during_sync": 4,
    "kill_office": 1,
    "start_office": 3,
    "kill_database": 0.3,
    "reboot_kiosk": 2,
    "step_clock": 4,
    "verify_clock": 5,
    "back_up_kiosk": 2,
    "restore_kiosk": 3,
    "replace_card": 2,
    "clone_card": 2,
    "pair_kiosk": 1,
    "dump_database": 3,
    "restore_database": 3,
}


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=[pytest.mark.soak] if seed >= QUICK_SEQUENCE_COUNT else [])
        for seed in range(QUICK_SEQUENCE_COUNT + SOAK_SEQUENCE_COUNT)
    ],
)
def test_reports_equal_confirmed_sales(tmp_path, mariadb, seed):
    random = Random(seed)
    actions = random.choices(list(WEIGHTS_BY_ACTION), WEIGHTS_BY_ACTION.values(), k=STEP_COUNT)
    with closing(ShopModel(tmp_path, mariadb, random)) as shop:
        shop.open_shop()
        for action in actions:
            print(action)
            shop.run_step(action)
        shop.settle_shop()

        sales = shop.check_records()
        assert sales
        with suppress(AssertionError):
            wait_until(lambda: not shop.find_report_errors(sales), timeout_s=60)
        assert shop.find_report_errors(sales) == {}
