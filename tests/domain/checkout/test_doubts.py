"""The customer is asked when a selection or a count is in doubt, and only then."""

import random
from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.domain.catalogue import Product, Unit
from kiosk.domain.checkout import effects, events
from kiosk.domain.checkout.events import Timer
from kiosk.domain.checkout.state import Clearing, Page, Priced, Selecting
from kiosk.domain.recognition import Verdict
from kiosk.domain.review_flag import FlagCode
from kiosk.domain.weighing.events import Stable
from tests.support.checkout import BANANA, GALA, CheckoutDriver, make_recognition

APPLES, BANANAS = make_recognition("apple"), make_recognition("banana")
PROBABLY_APPLES = make_recognition("apple", "banana", verdict=Verdict.UNSURE)
AVOCADO = Product("4046", "Avocado", Unit.EACH, 150, "avocado")


@pytest.mark.parametrize("is_preselected", [False, True])
def test_selection_is_asked_again_after_uncertain_addition(is_preselected):
    driver, selection = CheckoutDriver(), events.SelectProduct(GALA.plu)
    if is_preselected:
        driver.send_events(selection).weigh_item(500, PROBABLY_APPLES)
    else:
        driver.weigh_item(500, PROBABLY_APPLES).send_events(selection)
    assert driver.weigh_item(502, PROBABLY_APPLES).phase.product == GALA
    assert driver.weigh_item(620, PROBABLY_APPLES).phase == Selecting()
    assert driver.weigh_item(620, PROBABLY_APPLES).phase == Selecting()
    assert driver.send_events(selection).phase.line.net_g == 620


def test_addition_before_first_recognition_is_asked_again():
    driver = CheckoutDriver().send_events(events.SelectProduct(GALA.plu), Stable(Decimal(500)))
    assert driver.weigh_item(620, PROBABLY_APPLES).phase == Selecting()


def test_selection_of_parent_kind_survives_certain_child():
    oranges = Product("4012", "Oranges", Unit.KG, 300, "orange")
    driver = CheckoutDriver([oranges]).send_events(events.SelectProduct(oranges.plu))
    mandarins = make_recognition("mandarin")
    assert driver.weigh_item(500, mandarins).weigh_item(700, mandarins).phase.product == oranges


def test_random_weight_changes_keep_selection_only_if_certain():
    rng, kept_count = random.Random(4135), 0
    recognitions = [None, APPLES, APPLES, BANANAS]
    for verdict in (Verdict.UNSURE, Verdict.MIXED, Verdict.NONE):
        recognitions += [make_recognition(kind, verdict=verdict) for kind in ("apple", "banana")]
    for _ in range(500):
        product, grams = rng.choice([GALA, BANANA]), 1000
        driver = CheckoutDriver().weigh_item(grams, rng.choice(recognitions))
        driver.send_events(events.SelectProduct(product.plu))
        for _ in range(3):
            grams += rng.choice([-130, 14, 200])
            recognition = rng.choice(recognitions)
            if isinstance(driver.weigh_item(grams, recognition).phase, Priced):
                assert recognition == make_recognition(product.kind)
                kept_count += 1
    assert kept_count > 100


def weigh_pieces(product, grams, count=1):
    driver = CheckoutDriver([product]).weigh_item(grams, None)
    return driver.send_events(events.SelectProduct(product.plu), events.AdjustCount(count - 1))


def confirm_count(driver):
    return driver.send_events(events.ConfirmCount(driver.state.last_quote_id))


@pytest.mark.parametrize(("grams", "count"), [(2400, 1), (100, 6)])
def test_contradicted_count_sells_only_after_confirmation_and_is_flagged(grams, count):
    driver = weigh_pieces(AVOCADO, grams, count).confirm_quote()
    assert driver.phase.count_conflict and not driver.get_effects(effects.RecordSale)

    (sale,) = confirm_count(driver).complete_sale().state.basket
    assert (sale.line.count, sale.line.flag.code) == (count, FlagCode.IMPLAUSIBLE_COUNT)


def test_corrected_count_sells_unflagged():
    driver = weigh_pieces(AVOCADO, 2400).send_events(events.AdjustCount(11)).complete_sale()
    assert [(sale.line.total, sale.line.flag) for sale in driver.state.basket] == [(1800, None)]


def test_confirmation_covers_one_count_and_one_weight():
    driver = confirm_count(weigh_pieces(AVOCADO, 2400, count=2))
    assert driver.send_events(events.AdjustCount(-1)).phase.count_conflict
    assert confirm_count(driver).weigh_item(3000, make_recognition("avocado")).phase.count_conflict


@pytest.mark.parametrize(
    ("name", "kind", "grams", "is_questioned"),
    [
        ("Strawberries", "strawberry", 1000, False),
        ("Apple punnet", "apple", 1200, False),
        ("Bananas, bunch", "banana", 1100, False),
        ("Avocado 4pk", "avocado", 800, False),
        ("Lemons x6", "lemon", 700, False),
        ("Tomatoes 4 x 250 g", "tomato", 1040, False),
        ("苹果礼盒", "apple", 3000, False),
        ("Eggs, tray of 30", "egg", 1900, False),
        ("Half watermelon", "watermelon", 400, False),
        ("Gift hamper", None, 4000, False),
        ("Potatoes 2,5kg", "potato", 2540, False),
        ("Potatoes 2,5kg", "potato", 5000, True),
        ("Onions, 3 lb bag", "onion", 1400, False),
        ("Chanterelles 250 g", None, 780, True),
        ("Coriander", "coriander", 1500, True),
    ],
)
def test_packs_are_judged_by_their_names(name, kind, grams, is_questioned):
    driver = weigh_pieces(replace(AVOCADO, name=name, kind=kind), grams)
    assert bool(driver.phase.count_conflict) is is_questioned


def test_sack_sells_without_being_weighed():
    sack = Product("7025", "Potatoes, 25 kg sack", Unit.EACH, 1500, "potato")
    driver = CheckoutDriver([sack]).send_events(events.SelectProduct(sack.plu)).complete_sale()
    assert [sale.line.flag for sale in driver.state.basket] == [None]


def test_leaving_locked_staff_page_keeps_quote():
    driver = CheckoutDriver(auto_confirm_s=2).weigh_item(500, BANANAS)
    line = driver.phase.line
    driver.send_events(events.OpenPage(Page.STAFF))
    driver.expire_timer(Timer.COUNTDOWN).expire_timer(Timer.COUNTDOWN)
    driver.send_events(events.OpenPage(Page.SALE))
    assert (driver.phase.line, driver.phase.countdown_s) == (line, 2)


def test_leaving_unlocked_staff_page_discards_quote():
    driver = CheckoutDriver().weigh_item(500, BANANAS)
    driver.send_events(events.OpenPage(Page.STAFF), events.StaffUnlocked())
    driver.send_events(events.OpenPage(Page.SALE))
    assert driver.phase == Clearing()


def test_unlock_does_not_outlast_its_visit():
    driver = CheckoutDriver().send_events(events.OpenPage(Page.STAFF), events.StaffUnlocked())
    driver.expire_timer(Timer.INACTIVITY).send_events(events.StaffUnlocked())
    driver.weigh_item(500, BANANAS)
    driver.send_events(events.OpenPage(Page.STAFF), events.OpenPage(Page.SALE))
    assert isinstance(driver.phase, Priced)
