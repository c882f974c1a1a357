"""Example-based tests of the checkout state machine, and a randomised test of its invariants."""

import random
from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.benchmarks.scale import Scenario
from kiosk.domain.catalogue import Catalogue, Unit
from kiosk.domain.checkout import effects, events
from kiosk.domain.checkout.events import Timer
from kiosk.domain.checkout.state import (
    Clearing,
    Halted,
    Identifying,
    Idle,
    Notice,
    Page,
    Priced,
    Rejected,
    Selecting,
    Settling,
)
from kiosk.domain.language import Language
from kiosk.domain.piece_weights import find_count_conflict
from kiosk.domain.pricing import RejectReason
from kiosk.domain.recognition import Verdict
from kiosk.domain.weighing.events import Empty, Fault, FaultReason, Loaded, Reading, Stable
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.domain.weighing.state_machine import WeighingStateMachine
from tests.support.checkout import (
    BAG,
    BANANA,
    GALA,
    GRANNY,
    LEMON,
    PRODUCTS,
    CheckoutDriver,
    make_recognition,
    make_sale,
)

BANANAS, APPLES = make_recognition("banana"), make_recognition("apple")
HAND = make_recognition("banana", verdict=Verdict.UNSURE, has_hand=True)
MIXED = make_recognition("banana", "apple", verdict=Verdict.MIXED)


def test_camera_wakes_on_load_or_stable_and_sleeps_on_empty():
    wake_types = effects.WakeCamera | effects.PrefetchRecognition
    driver = CheckoutDriver().send_events(Loaded())
    assert driver.get_effects(wake_types) == [effects.WakeCamera(), effects.PrefetchRecognition()]

    driver = CheckoutDriver(wake_on_load=False).send_events(Loaded())
    assert driver.get_effects(wake_types) == []
    assert driver.get_effects(effects.RefreshPrices)
    driver.send_events(Stable(Decimal(500), settled_at=7.5), Loaded(), Empty())
    assert driver.get_effects(effects.WakeCamera | effects.Recognize | effects.SleepCamera) == [
        effects.WakeCamera(),
        effects.Recognize(driver.state.weighing_id - 2, 7.5),
        effects.SleepCamera(),
    ]


def test_stale_recognition_is_discarded():
    driver = CheckoutDriver().send_events(Stable(Decimal(1000)))
    stale_event = events.Recognized(driver.state.weighing_id, BANANAS)
    driver.send_events(Empty(), Stable(Decimal(400)), stale_event)
    assert driver.phase == Identifying()


def test_weight_change_invalidates_quote():
    driver = CheckoutDriver().weigh_item(500, BANANAS).send_events(Loaded()).confirm_quote()
    assert driver.phase == Settling()
    assert driver.send_events(Empty()).confirm_quote().phase == Idle()
    assert not driver.get_effects(effects.RecordSale)


def test_load_present_at_startup_is_not_priced():
    driver = CheckoutDriver(is_started=False).weigh_item(500, BANANAS)
    assert driver.send_events(events.SelectProduct(BANANA.plu)).phase == Clearing()
    assert isinstance(driver.send_events(Empty()).weigh_item(500, BANANAS).phase, Priced)


def test_fault_does_not_make_sold_load_sellable():
    driver = CheckoutDriver().weigh_item(500, BANANAS).complete_sale()
    driver.send_events(Fault(FaultReason.NO_SIGNAL), events.SelectProduct(LEMON.plu))
    assert driver.phase == Halted(FaultReason.NO_SIGNAL)
    assert driver.weigh_item(500, BANANAS).phase == Clearing()


def test_hand_timeout_starts_once_and_ends_in_selection():
    driver = CheckoutDriver().weigh_item(500, HAND)
    driver.send_events(*[events.Recognized(driver.state.weighing_id, HAND)] * 3)
    delays_s = [
        effect.delay_s
        for effect in driver.get_effects(effects.StartTimer)
        if effect.event.timer is Timer.RECOGNITION
    ]
    assert (delays_s, len(driver.get_effects(effects.Recognize))) == ([4, 1.5], 5)
    assert driver.expire_timer(Timer.RECOGNITION).phase == Selecting()
    assert driver.state.candidate_products == (BANANA,)


def test_recognition_timeout_ends_in_selection_without_candidates():
    driver = CheckoutDriver().send_events(Stable(Decimal(500))).expire_timer(Timer.RECOGNITION)
    assert (driver.phase, driver.state.candidate_products) == (Selecting(), ())


@pytest.mark.parametrize("next_recognition", [BANANAS, MIXED, None])
def test_selection_is_kept_only_while_kind_is_unchanged(next_recognition):
    driver = CheckoutDriver().weigh_item(500, APPLES)
    driver.send_events(events.SelectProduct(GRANNY.plu)).weigh_item(700, APPLES)
    assert (driver.phase.product, driver.phase.line.net_g) == (GRANNY, 700)
    assert driver.weigh_item(900, next_recognition).phase == Selecting()
    assert GRANNY in driver.state.candidate_products


def simulate_load_changes(*loads, seed):
    """Select GRANNY and BAG for 500 g, then apply `loads` (at_s, grams) via the weighing logic."""
    scenario, driver = Scenario(seed), CheckoutDriver()
    for at_s, grams in ((2, 500), *loads):
        scenario.set_load(at_s, grams)
    state_machine = WeighingStateMachine(WeighingLimits(), -30200, scenario.counts_per_gram)
    samples, _ = scenario.generate_recording(12)
    for event in (event for sample in samples for event in state_machine.process_sample(sample)):
        driver.send_events(event)
        driver.send_events(events.Recognized(driver.state.weighing_id, APPLES))
        if event == Stable(Decimal(500)):
            driver.send_events(events.SelectProduct(GRANNY.plu), events.SelectContainer(BAG))
    return driver


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("gap_s", [0.4, 0.6])
def test_fast_load_swap_clears_selection_and_container(gap_s, seed):
    driver = simulate_load_changes((5, 0), (5 + gap_s, 700), seed=seed)
    assert driver.phase == Selecting()
    assert driver.send_events(events.SelectProduct(GALA.plu)).phase.line.net_g == 700


@pytest.mark.parametrize("seed", range(6))
def test_partial_unload_keeps_selection_and_container(seed):
    phase = simulate_load_changes((5, 150), (8, 1400), seed=seed).phase
    assert (phase.product, phase.line.net_g) == (GRANNY, 1392)


def test_preselection_survives_low_initial_reading():
    driver = CheckoutDriver()
    driver.send_events(events.SelectProduct(GALA.plu), Loaded(), Reading(Decimal(12)))
    assert driver.weigh_item(500, APPLES).phase.product == GALA


def test_container_is_cleared_only_by_different_certain_kind():
    driver = CheckoutDriver().weigh_item(500, BANANAS).send_events(events.SelectContainer(BAG))
    assert driver.weigh_item(900, MIXED).weigh_item(600, BANANAS).phase.line.tare_g == 8
    driver.weigh_item(900, MIXED).weigh_item(400, make_recognition("tomato"))
    assert driver.phase.line.tare_g == 0


def test_preselection_applies_only_to_matching_kind():
    selection = events.SelectProduct(GALA.plu)
    assert CheckoutDriver().send_events(selection).weigh_item(500, APPLES).phase.product == GALA
    assert CheckoutDriver().send_events(selection).weigh_item(500, BANANAS).phase == Selecting()


def test_only_customer_selection_becomes_example():
    driver = CheckoutDriver().weigh_item(500, APPLES).send_events(events.SelectProduct(GALA.plu))
    (effect,) = driver.confirm_quote().get_effects(effects.RecordSale)
    assert (effect.example_weighing_id, effect.line.model) == (driver.state.weighing_id, "checksum")

    driver = CheckoutDriver().weigh_item(500, BANANAS).confirm_quote()
    assert driver.get_effects(effects.RecordSale)[0].example_weighing_id is None


def test_load_below_min_sells_only_by_piece():
    assert CheckoutDriver().weigh_item(30, make_recognition("lemon")).phase.line.total == 60
    driver = CheckoutDriver().weigh_item(30, APPLES)
    assert driver.phase == Rejected(None, RejectReason.BELOW_MIN_WEIGHT)


def test_residue_requires_clearing():
    driver = CheckoutDriver().weigh_item(500, BANANAS).weigh_item(12, None)
    assert driver.weigh_item(512, BANANAS).phase == Clearing()


def test_countdown_restarts_on_weight_change_and_stops_on_other_pages():
    driver = CheckoutDriver(auto_confirm_s=2).weigh_item(500, BANANAS)
    assert driver.expire_timer(Timer.COUNTDOWN).phase.countdown_s == 1
    stale_event = driver.get_effects(effects.StartTimer)[-1].event
    assert driver.weigh_item(600, BANANAS).send_events(stale_event).phase.countdown_s == 2

    driver.send_events(events.OpenPage(Page.SEARCH))
    driver.expire_timer(Timer.COUNTDOWN).expire_timer(Timer.COUNTDOWN)
    assert not driver.get_effects(effects.RecordSale)

    driver.send_events(events.OpenPage(Page.SALE))
    driver.expire_timer(Timer.COUNTDOWN).expire_timer(Timer.COUNTDOWN)
    assert [effect.line.total for effect in driver.get_effects(effects.RecordSale)] == [246]


def test_sale_is_added_and_printed_only_after_recording():
    driver = CheckoutDriver(has_printer=True).weigh_item(500, BANANAS).confirm_quote()
    driver.send_events(Empty(), events.EndSession(), events.SetLanguage(Language.CHINESE))
    assert (driver.state.basket, driver.get_effects(effects.PrintLabel)) == ((), [])

    sale = make_sale(driver.get_effects(effects.RecordSale)[0].line)
    driver.send_events(events.SaleRecorded(sale))
    assert driver.state.basket == (sale,)
    assert driver.get_effects(effects.PrintLabel) == [effects.PrintLabel(sale, Language.CHINESE)]


def test_sale_is_removed_only_after_void_is_recorded():
    driver = CheckoutDriver().weigh_item(500, BANANAS).complete_sale()
    (sale,) = driver.state.basket
    remove_event = events.RemoveSale(sale.id)
    driver.send_events(remove_event, remove_event, events.VoidFailed(sale.id))
    assert driver.get_effects(effects.VoidSale) == [effects.VoidSale(sale)]
    assert (driver.state.basket, driver.state.notice) == ((sale,), Notice.NOT_REMOVED)

    driver.send_events(events.DismissNotice(), remove_event, events.SaleVoided(sale.id))
    assert (driver.state.basket, driver.phase) == ((), Identifying())


def test_receipt_closes_on_new_load_but_not_on_transient():
    driver = CheckoutDriver().weigh_item(500, BANANAS).complete_sale()
    driver.send_events(Empty()).finish_order().send_events(Loaded(), Empty())
    assert driver.state.page is Page.RECEIPT
    driver.weigh_item(300, BANANAS)
    assert (driver.state.page, driver.state.basket) == (Page.SALE, ())


def test_receipt_stays_open_when_existing_load_moves():
    driver = CheckoutDriver().weigh_item(500, BANANAS).complete_sale()
    driver.send_events(Empty()).weigh_item(300, BANANAS)
    driver.finish_order().weigh_item(300, BANANAS)
    assert (driver.state.page, len(driver.state.basket)) == (Page.RECEIPT, 1)


def test_scale_events_do_not_extend_staff_session():
    driver = CheckoutDriver().send_events(events.OpenPage(Page.STAFF))
    timer_event = driver.get_effects(effects.StartTimer)[-1].event
    driver.weigh_item(500, BANANAS).send_events(Empty(), timer_event)
    assert driver.state.page is Page.SALE


def test_piece_products_sell_after_scale_fails_under_sold_load():
    driver = CheckoutDriver().weigh_item(500, BANANAS).complete_sale()
    driver.send_events(Fault(FaultReason.NO_SIGNAL), events.EndSession())
    assert driver.send_events(events.SelectProduct(LEMON.plu)).phase.line.total == 60
    assert driver.weigh_item(500, BANANAS).phase == Clearing()


def test_inactivity_timeout_discards_quote_and_keeps_recorded_sales():
    driver = CheckoutDriver().weigh_item(500, BANANAS).complete_sale()
    driver.send_events(Empty()).weigh_item(300, BANANAS)
    stale_event = driver.get_effects(effects.StartTimer)[0].event
    assert isinstance(driver.send_events(stale_event, Reading(Decimal(302))).phase, Priced)

    driver.expire_timer(Timer.INACTIVITY).confirm_quote()
    assert (driver.phase, driver.state.basket) == (Clearing(), ())
    assert len(driver.get_effects(effects.RecordSale)) == 1
    assert driver.get_effects(effects.VoidSale) == []


def test_recalibration_updates_min_weight():
    limits = WeighingLimits("kg", Decimal(15000), Decimal(5))
    driver = CheckoutDriver().send_events(events.Recalibrated(limits)).weigh_item(60, BANANAS)
    assert driver.phase == Rejected(BANANA, RejectReason.BELOW_MIN_WEIGHT)


RECOGNITIONS = [
    *(BANANAS, BANANAS, APPLES, HAND, MIXED, None),
    *(make_recognition("lemon", count=4), make_recognition("grape")),
]


def generate_event(rng, driver, pending_sales):
    """Return a random event, which may be stale or a duplicate."""
    state = driver.state
    timer_events = [
        effect.event for effect in driver.effects[-12:] if isinstance(effect, effects.StartTimer)
    ]
    catalogue = Catalogue(replace(product, unit_price=rng.randint(50, 999)) for product in PRODUCTS)
    options = [
        *(Empty(), Empty(), Loaded(), Fault(rng.choice(list(FaultReason)))),
        *[Stable(Decimal(rng.choice([12, 100, 500, 1250])))] * 3,
        *[events.Recognized(state.weighing_id - rng.choice([0, 0, 0, 1]), rng.choice(RECOGNITIONS))]
        * 4,
        *[events.ConfirmQuote(state.last_quote_id - rng.choice([0, 0, 1]))] * 3,
        events.SelectProduct(rng.choice(PRODUCTS).plu),
        events.ConfirmCount(state.last_quote_id - rng.choice([0, 1])),
        events.StaffUnlocked(),
        events.AdjustCount(rng.choice([-1, 1])),
        events.SelectContainer(rng.choice([BAG, None])),
        events.OpenPage(rng.choice(list(Page))),
        events.OpenPage(Page.SALE),
        events.DismissNotice(),
        events.CatalogueUpdated(catalogue),
        *timer_events[-3:],
        *(events.RemoveSale(sale.id) for sale in state.basket[:1]),
        *(events.SaleVoided(sale_id) for sale_id in state.pending_void_ids),
        *(
            event
            for sale in pending_sales
            for event in (events.SaleRecorded(sale), events.RecordFailed())
        ),
    ]
    typical_events = {
        Idle: Stable(Decimal(500)),
        Identifying: events.Recognized(state.weighing_id, rng.choice(RECOGNITIONS)),
    }
    if type(state.phase) in typical_events and rng.random() < 0.6:
        return typical_events[type(state.phase)]
    return events.EndSession() if rng.random() < 0.01 else rng.choice(options)


@pytest.mark.parametrize("event_count", [20_000, pytest.param(1_000_000, marks=pytest.mark.soak)])
def test_random_events_charge_only_displayed_price_of_new_stable_load(event_count):
    rng, driver = random.Random(4011), CheckoutDriver(is_started=False, auto_confirm_s=2)
    platter, is_new_load, pending_sales, sale_count = None, False, [], 0
    for _ in range(event_count):
        old_state, event = driver.state, generate_event(rng, driver, pending_sales)
        del driver.effects[:-12]
        old_effect_count = len(driver.effects)
        driver.send_events(event)
        if isinstance(event, Empty | Loaded | Stable | Fault):
            platter, is_new_load = event, is_new_load or isinstance(event, Empty)
        if isinstance(event, events.SaleRecorded | events.RecordFailed):
            pending_sales.clear()
        if isinstance(event, events.CatalogueUpdated):
            assert driver.phase == old_state.phase
        if isinstance(driver.phase, Priced):
            assert not isinstance(platter, Loaded)

        for effect in driver.effects[old_effect_count:]:
            if not isinstance(effect, effects.RecordSale):
                continue
            line, old_phase = effect.line, old_state.phase
            is_confirmed = event == events.ConfirmQuote(old_phase.quote_id)
            assert line == old_phase.line and line.total > 0
            assert not pending_sales
            assert not old_phase.count_conflict
            assert line.flag or not find_count_conflict(old_phase.product, line.net_g, line.count)
            assert is_confirmed or (old_phase.countdown_s == 1 and line.unit is not Unit.EACH)
            assert is_confirmed or (old_state.page is Page.SALE and not old_state.notice)
            assert is_new_load or isinstance(platter, Fault)
            if line.unit is not Unit.EACH:
                assert Stable(line.net_g + line.tare_g) == platter and line.net_g >= 40
            is_new_load, sale_count = isinstance(platter, Empty), sale_count + 1
            pending_sales.append(make_sale(line, sale_count))
    assert sale_count > event_count / 200
