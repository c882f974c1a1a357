"""One-tap sales from tiles, undo, the tare key, and products that change during a weighing."""

import random
from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.domain.catalogue import Catalogue
from kiosk.domain.checkout import effects, events
from kiosk.domain.checkout.events import Timer
from kiosk.domain.checkout.selection import preview_sale
from kiosk.domain.checkout.state import Idle, Priced, Selecting, Tared
from kiosk.domain.recognition import Candidate, Recognition, Verdict
from kiosk.domain.review_flag import FlagCode
from kiosk.domain.weighing.events import Empty, Fault, FaultReason, Loaded, Reading, Stable
from tests.support.checkout import (
    BAG,
    BANANA,
    GALA,
    GRANNY,
    LEMON,
    PRODUCTS,
    TOMATO,
    CheckoutDriver,
    make_recognition,
    make_sale,
)

APPLES, BANANAS = make_recognition("apple"), make_recognition("banana")
BOWL = Recognition(Verdict.NONE)


def build_tile_event(state, product):
    return events.SellProduct(state.weighing_id, preview_sale(state, product).line)


def list_sold_lines(driver):
    return [effect.line for effect in driver.get_effects(effects.RecordSale)]


def build_catalogue_event(product, **changes):
    return events.CatalogueUpdated(Catalogue([*PRODUCTS, replace(product, **changes)]))


def tare_bowl(recognition=BOWL):
    driver = CheckoutDriver().weigh_item(200, recognition)
    return driver.send_events(events.SetTare(driver.state.weighing_id))


def undo_sale(driver, recognition):
    sale_id = driver.state.basket[-1].id
    driver.send_events(events.RemoveSale(sale_id), events.SaleVoided(sale_id))
    return driver.send_events(events.Recognized(driver.state.weighing_id, recognition))


def test_tile_sells_its_displayed_line_once():
    driver = CheckoutDriver().weigh_item(500, APPLES)
    event = build_tile_event(driver.state, GRANNY)
    driver.send_events(event, event, events.SaleRecorded(make_sale(event.line)), event)
    assert [(line.plu, line.total) for line in list_sold_lines(driver)] == [(GRANNY.plu, 190)]


@pytest.mark.parametrize(
    "changes",
    [{"unit_price": 999}, {"name": "Pears"}, {"active": False}, {"tare_g": Decimal(20)}],
    ids=str,
)
def test_tile_of_changed_product_is_ignored(changes):
    driver = CheckoutDriver().weigh_item(500, APPLES)
    event = build_tile_event(driver.state, GRANNY)
    assert driver.send_events(build_catalogue_event(GRANNY, **changes), event).phase == Selecting()


def test_tile_of_earlier_load_with_equal_weight_is_ignored():
    driver = CheckoutDriver().weigh_item(500, APPLES)
    event = build_tile_event(driver.state, GRANNY)
    driver.send_events(Empty()).weigh_item(500, APPLES).send_events(event)
    assert driver.phase == Selecting()


def test_tile_sells_adjusted_count_but_never_contradicted_count():
    recognition = make_recognition("lemon", verdict=Verdict.UNSURE)
    driver = CheckoutDriver().weigh_item(480, recognition)
    assert driver.send_events(build_tile_event(driver.state, LEMON)).phase == Selecting()
    driver.send_events(events.SetCount(4))
    (line,) = list_sold_lines(driver.send_events(build_tile_event(driver.state, LEMON)))
    assert (line.count, line.total, line.flag) == (4, 240, None)


def test_random_taps_sell_only_displayed_lines_of_current_load():
    rng, driver, tile_events, sale_count = random.Random(15), CheckoutDriver(), [], 0
    for _ in range(6000):
        state = driver.state
        if quote := preview_sale(state, rng.choice(state.catalogue.on_sale)):
            tile_events = [*tile_events[-3:], events.SellProduct(state.weighing_id, quote.line)]
        event = rng.choice(
            [
                *(Empty(), Empty(), Loaded(), Fault(FaultReason.OVERLOAD)),
                *[Stable(Decimal(rng.choice([200, 500, 700])))] * 2,
                *[events.Recognized(state.weighing_id, rng.choice([APPLES, BOWL]))] * 3,
                *(events.SetTare(state.weighing_id), events.ClearTare(), events.SetCount(2)),
                build_catalogue_event(GALA, unit_price=rng.randint(100, 999)),
                *tile_events[-2:],
            ]
        )
        driver.effects.clear()
        for line in list_sold_lines(driver.send_events(event)):
            assert event == events.SellProduct(state.weighing_id, line)
            assert line.unit_price == state.catalogue.by_plu[line.plu].unit_price
            assert line.plu == LEMON.plu or line.net_g + line.tare_g == state.gross_g
            assert driver.state.tare is None
            sale_count += 1
            driver.send_events(events.SaleRecorded(make_sale(line, sale_count)))
            assert preview_sale(driver.state, BANANA) is None
    assert sale_count > 30


def test_undo_offers_load_again_and_never_prices_it_automatically():
    driver = CheckoutDriver(auto_confirm_s=2).weigh_item(500, BANANAS)
    undo_sale(driver.send_events(events.SelectContainer(BAG)).complete_sale(), BANANAS)
    assert (driver.phase, driver.state.basket) == (Selecting(), ())
    assert preview_sale(driver.state, BANANA).line.net_g == 492


@pytest.mark.parametrize(("grams", "expected_net_g"), [(700, 500), (900, 900)])
def test_undo_restores_tare_only_for_unchanged_load(grams, expected_net_g):
    driver = tare_bowl().weigh_item(700, BANANAS).complete_sale().weigh_item(grams, BANANAS)
    assert preview_sale(undo_sale(driver, BANANAS).state, BANANA).line.net_g == expected_net_g


def test_tared_container_is_not_charged_and_clears_with_item():
    driver = tare_bowl()
    assert (driver.phase, driver.weigh_item(202, BANANAS).phase) == (Tared(), Tared())
    driver.weigh_item(700, BANANAS).complete_sale().send_events(Empty())
    driver.weigh_item(700, BANANAS).complete_sale()
    assert [(line.net_g, line.tare_g) for line in list_sold_lines(driver)] == [(500, 200), (700, 0)]


def test_tare_survives_lifting_empty_container_only():
    driver = tare_bowl().send_events(Loaded(), Empty())
    assert driver.phase == Idle()
    assert driver.weigh_item(700, BANANAS).phase.line.net_g == 500
    assert driver.send_events(Empty()).weigh_item(700, BANANAS).phase.line.net_g == 700


@pytest.mark.parametrize(
    "interrupt",
    [
        lambda driver: driver.send_events(Empty()).expire_timer(Timer.INACTIVITY),
        lambda driver: driver.send_events(Empty()).weigh_item(120, BANANAS),
        lambda driver: driver.send_events(events.ClearTare()),
        lambda driver: driver.weigh_item(600, BANANAS).send_events(Reading(Decimal(10))),
    ],
    ids=["timeout", "lighter-load", "clear-key", "fast-swap"],
)
def test_tare_is_cleared(interrupt):
    assert interrupt(tare_bowl()).weigh_item(700, BANANAS).phase.line.net_g == 700


@pytest.mark.parametrize(("grams", "id_offset"), [(2002, 0), (200, -1)])
def test_tare_key_ignores_heavy_or_stale_load(grams, id_offset):
    driver = CheckoutDriver().weigh_item(grams, BOWL)
    assert not driver.send_events(events.SetTare(driver.state.weighing_id + id_offset)).state.tare


def test_count_is_checked_without_tared_container():
    driver = tare_bowl().weigh_item(320, make_recognition("lemon"))
    assert (driver.phase.line.net_g, driver.phase.count_conflict) == (120, None)


def test_tare_of_recognised_produce_flags_sale():
    line = tare_bowl(BANANAS).weigh_item(700, BANANAS).phase.line
    assert line.flag.code is FlagCode.TARED_PRODUCE


@pytest.mark.parametrize(
    ("product", "changes", "expected_phase"),
    [
        (BANANA, {"name": "Plantains"}, Selecting),
        (BANANA, {"names": {"zh": "芭蕉"}}, Selecting),
        (BANANA, {"name": "BANANAS", "unit_price": 500}, Priced),
        (TOMATO, {"name": "Vine tomatoes"}, Priced),
    ],
)
def test_product_changed_during_recognition_is_not_priced_automatically(
    product, changes, expected_phase
):
    driver = CheckoutDriver().send_events(Stable(Decimal(500)))
    driver.send_events(build_catalogue_event(product, **changes))
    driver.send_events(events.Recognized(driver.state.weighing_id, BANANAS))
    assert isinstance(driver.phase, expected_phase)


def test_product_that_takes_over_kind_during_recognition_is_not_priced_automatically():
    driver = CheckoutDriver([BANANA, TOMATO]).send_events(Stable(Decimal(500)))
    driver.send_events(events.CatalogueUpdated(Catalogue([replace(TOMATO, kind="banana")])))
    driver.send_events(events.Recognized(driver.state.weighing_id, BANANAS))
    assert driver.phase == Selecting()


def test_selection_does_not_apply_to_renamed_product():
    driver = CheckoutDriver().send_events(events.SelectProduct(BANANA.plu))
    driver.send_events(build_catalogue_event(BANANA, name="Plantains"))
    assert driver.weigh_item(500, BANANAS).phase == Selecting()


def test_tiles_are_ordered_by_probability_then_sales_without_implausible_kinds():
    candidates = (Candidate("apple", 0.7), Candidate("tomato", 0.1), Candidate("banana", 0.0001))
    scores = {GALA.plu: 0.7, GRANNY.plu: 0.7, TOMATO.plu: 0.1, BANANA.plu: 0.0001}
    driver = CheckoutDriver().weigh_item(
        500, Recognition(Verdict.UNSURE, candidates, product_scores=scores)
    )
    assert driver.state.candidate_products == (GALA, GRANNY, TOMATO)
    counts = {GALA.plu: 30, GRANNY.plu: 40, TOMATO.plu: 900, BANANA.plu: 9000}
    driver.send_events(events.SalesCountsUpdated(counts))
    assert driver.state.candidate_products == (GRANNY, GALA, TOMATO)


def test_certain_kind_offers_only_its_own_products():
    driver = CheckoutDriver().weigh_item(500, make_recognition("apple", "tomato", "plum"))
    assert driver.state.candidate_products == (GALA, GRANNY)


@pytest.mark.parametrize(("apple_count", "expected_count"), [(10, 18), (30, 30)])
def test_only_best_kind_exceeds_two_pages_of_tiles(apple_count, expected_count):
    apples = [replace(GALA, plu=str(1000 + index)) for index in range(apple_count)]
    tomatoes = [replace(TOMATO, plu=str(2000 + index)) for index in range(30)]
    recognition = make_recognition("apple", "tomato", verdict=Verdict.UNSURE)
    products = (
        CheckoutDriver(apples + tomatoes).weigh_item(500, recognition).state.candidate_products
    )
    assert products == tuple(apples + tomatoes)[:expected_count]
