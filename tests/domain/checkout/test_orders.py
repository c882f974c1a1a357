import random
from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.domain.checkout import effects, events
from kiosk.domain.checkout.events import Timer
from kiosk.domain.checkout.orders import HOLD_INTERVAL_S, MAX_HELD_ORDERS
from kiosk.domain.checkout.state import Notice, Page, Priced
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.payment_payloads import PaymentConfig
from kiosk.domain.weighing.events import Empty, Loaded, Stable
from tests.support.checkout import CheckoutDriver, make_recognition

TILL, CASH, PIX = PaymentMethod.TILL, PaymentMethod.CASH, PaymentMethod.PIX
BANANAS = make_recognition("banana")


def create_driver(*methods, **config_fields):
    return CheckoutDriver(payment=PaymentConfig(methods or (TILL,)), **config_fields)


def sell_bananas(driver):
    return driver.weigh_item(500, BANANAS).complete_sale().send_events(Empty())


def list_statuses(driver):
    return [effect.status for effect in driver.get_effects(effects.RecordOrderEvent)]


def test_held_order_is_abandoned_only_after_hold_timeout():
    driver = sell_bananas(create_driver(hold_timeout_s=2 * HOLD_INTERVAL_S))
    driver.expire_timer(Timer.HANDOVER).expire_timer(Timer.INACTIVITY).expire_timer(Timer.HOLD)
    assert (driver.state.page, list_statuses(driver)) == (Page.HELD, [])
    driver.expire_timer(Timer.HOLD)
    assert (driver.state.page, list_statuses(driver)) == (Page.SALE, ["abandoned"])


def test_nothing_sells_until_the_question_is_answered():
    driver = sell_bananas(create_driver(auto_confirm_s=2)).expire_timer(Timer.HANDOVER)
    driver.weigh_item(300, BANANAS).confirm_quote()
    assert driver.phase.countdown_s is None and len(driver.get_effects(effects.RecordSale)) == 1
    code = driver.state.held_orders[0].code
    driver.send_events(events.ResumeOrder(code)).complete_sale()
    assert [sale.order_code for sale in driver.state.basket] == [code, code]


def test_slow_choice_keeps_the_basket():
    driver = sell_bananas(create_driver()).weigh_item(300, BANANAS).expire_timer(Timer.HANDOVER)
    assert isinstance(driver.phase, Priced) and driver.state.page is Page.SALE
    assert len(driver.complete_sale().send_events(Empty()).state.basket) == 2


@pytest.mark.parametrize(
    "event", [Empty(), Loaded(), events.OpenPage(Page.BASKET), events.FinishOrder(TILL)], ids=str
)
def test_basket_behind_a_left_load_is_held(event):
    driver = sell_bananas(create_driver()).weigh_item(300, BANANAS).expire_timer(Timer.HANDOVER)
    state = driver.send_events(event).state
    assert (state.page, state.basket, list_statuses(driver)) == (Page.HELD, (), [])


def test_labelled_order_is_finished_without_a_tap_unless_the_label_failed():
    driver = sell_bananas(create_driver(has_printer=True)).expire_timer(Timer.HANDOVER)
    assert (driver.state.page, list_statuses(driver)) == (Page.SALE, ["finished"])
    sale_id = sell_bananas(driver).state.basket[0].id
    driver.send_events(events.PrintFailed(sale_id)).expire_timer(Timer.HANDOVER)
    assert (driver.state.page, driver.state.held_orders[0].has_labels) == (Page.HELD, False)


def test_paying_customers_do_not_evict_a_held_basket():
    driver = sell_bananas(create_driver()).expire_timer(Timer.HANDOVER)
    code = driver.state.held_orders[0].code
    driver.send_events(events.OpenPage(Page.SALE))
    for _ in range(MAX_HELD_ORDERS + 1):
        sell_bananas(driver).finish_order()
    assert driver.state.held_orders[0].code == code and "abandoned" not in list_statuses(driver)


def test_payment_page_opens_only_after_recording():
    driver = sell_bananas(create_driver()).send_events(events.FinishOrder(TILL))
    assert driver.state.page is Page.SALE
    state = driver.send_events(events.OrderUpdateFailed(driver.state.order_code)).state
    assert (state.page, state.notice, len(state.basket)) == (Page.SALE, Notice.NOT_FINISHED, 1)
    assert driver.finish_order().state.page is Page.RECEIPT


def test_cash_needs_the_displayed_total_and_enough_money():
    driver = sell_bananas(create_driver(CASH)).finish_order(CASH)
    driver.send_events(events.PayCash(204, 500), events.PayCash(205, 204))
    assert list_statuses(driver) == []
    sell_bananas(driver).finish_order(CASH).complete_order_request(events.PayCash(410, 500))
    assert driver.state.order.deciding_event.change == 90
    assert not any(
        timer.event.timer is Timer.HANDOVER for timer in driver.get_effects(effects.StartTimer)
    )


def generate_event(rng, driver, codes):
    state = driver.state
    timer_events = [effect.event for effect in driver.get_effects(effects.StartTimer)[-4:]]
    code = rng.choice(codes[-4:] or [""])
    return rng.choice(
        [
            *(
                Empty(),
                Empty(),
                Stable(Decimal(500)),
                events.Recognized(state.weighing_id, BANANAS),
            ),
            *(events.FinishOrder(rng.choice([TILL, CASH, PIX])), events.ResumeOrder(code)),
            *(events.DeclarePayment(state.order_code), events.PayCash(state.basket_total, 100_000)),
            *(events.OpenPage(rng.choice(list(Page))), events.OpenPage(Page.SALE)),
            *(events.RemoveSale(sale.id) for sale in state.basket[:1]),
            *[events.FinishOrder(PIX), events.DeclarePayment(state.order_code)] * 2,
            *rng.choice([timer_events, [], [], [events.EndSession(), events.HoldOrder()]]),
        ]
    )


@pytest.mark.parametrize("has_printer", [False, True])
def test_random_events_never_lose_or_change_a_finished_order(has_printer):
    rng, driver = random.Random(15), create_driver(PIX, TILL, CASH, has_printer=has_printer)
    codes, closed_codes, statuses = [], set(), set()
    for _ in range(3000):
        old_state, effect_count = driver.state, len(driver.effects)
        if isinstance(driver.phase, Priced) and old_state.can_edit_basket and rng.random() < 0.5:
            sale = driver.complete_sale().state.basket[-1]
            assert sale.order_code not in closed_codes
            codes += [] if sale.order_code in codes else [sale.order_code]
        else:
            driver.complete_order_request(generate_event(rng, driver, codes))
        for sale_id in driver.state.pending_void_ids:
            assert old_state.order_code not in closed_codes
            driver.send_events(events.SaleVoided(sale_id))
        for effect in driver.effects[effect_count:]:
            if isinstance(effect, effects.RecordOrderEvent):
                closed_codes.add(effect.order_code)
                statuses.add(effect.status)
        state = driver.state
        live_codes = {state.order_code, *(held.code for held in state.held_orders)}
        assert set(codes[-10:]) <= closed_codes | live_codes
        assert not (state.basket and state.page is Page.HELD)
        assert not state.order or state.page is Page.RECEIPT
        driver.effects = [
            effect
            for index, effect in enumerate(driver.effects, -len(driver.effects))
            if index >= -20 or isinstance(effect, effects.RecordSale)
        ]
    assert len(codes) > 20
    assert statuses == set(OrderStatus) - {OrderStatus.OPEN, OrderStatus.REJECTED}


def test_labelled_lines_are_not_bundled():
    driver = create_driver(has_printer=True).weigh_item(500, BANANAS)
    line = replace(driver.phase.line, multi_buy=object())
    driver.state = replace(driver.state, phase=replace(driver.phase, line=line))
    assert driver.confirm_quote().get_effects(effects.RecordSale)[0].line.multi_buy is None
