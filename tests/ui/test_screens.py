"""Renders every customer screen, in each language and at each resolution."""

from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.config.payment import MAX_CODE_LENGTH
from kiosk.demo.sample_produce import get_produce_samples
from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.catalogue import Catalogue
from kiosk.domain.checkout import events
from kiosk.domain.checkout.state import Container, Page
from kiosk.domain.language import Language
from kiosk.domain.menu import Category
from kiosk.domain.money import Currency
from kiosk.domain.multi_buy import MultiBuy
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.payment_payloads import PaymentConfig
from kiosk.domain.recognition import Box, Verdict
from kiosk.domain.search import ProductSearch
from kiosk.domain.weighing.events import Empty, Fault, FaultReason, Loaded, Reading
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.i18n.translator import Translator
from kiosk.labels.barcode import build_barcode
from kiosk.ui import theme
from kiosk.ui.customer.router import build_customer_screen
from kiosk.ui.toolkit import images, text_layout
from kiosk.ui.toolkit.canvas import Canvas
from kiosk.ui.toolkit.elements import RasterImage, Readout, SvgImage, Text
from kiosk.ui.view_model import BrowseState, ViewModel
from tests.support.checkout import BAG, BANANA, PRICING, PRODUCTS, CheckoutDriver, make_recognition
from tests.support.screens import (
    LONG_NAME,
    LONG_NAME_ZH,
    SCREEN_SIZES,
    assert_valid_layout,
    read_barcodes,
    scan_barcodes,
)

BANANA_RESULT = make_recognition("banana", boxes=(Box("banana", 0.9, (105, 80, 545, 425)),))
UNSURE_RESULT = make_recognition("apple", "tomato", "plum", "lemon", verdict=Verdict.UNSURE)
HAND_RESULT = make_recognition("banana", verdict=Verdict.UNSURE, has_hand=True)
UNSOLD_RESULT = make_recognition(verdict=Verdict.UNSURE, unsold_kind="mango")
MIXED_RESULT = make_recognition(
    "banana",
    "apple",
    verdict=Verdict.MIXED,
    boxes=(Box("banana", 0.9, (105, 80, 330, 425)), Box("apple", 0.9, (340, 120, 560, 340))),
)
PAYMENT_ACCOUNTS = PaymentConfig(
    payee="Müller & Söhne €",
    iban="DE89370400440532013000",
    upi_id="shop@okbank",
    pix_key="loja@example.com",
    city="São Paulo",
    link="https://pay.example/{amount}",
    static_code="wxp://".ljust(MAX_CODE_LENGTH, "x"),
)


def fill_basket(driver, item_count):
    for index in range(item_count):
        kind = ("banana", "lemon", "tomato", "grape", "plum")[index % 5]
        driver.weigh_item(486 + 122 * index, make_recognition(kind, count=3))
        driver.complete_sale().send_events(Empty())
    return driver


def weigh_bananas(driver):
    return driver.weigh_item(486, BANANA_RESULT)


def add_varieties(driver):
    """Add a product of each category, and enough candidates to fill the largest grid."""
    products = driver.state.catalogue.on_sale
    kinds = [*(category.value.partition(" ")[0] for category in Category), *["apple"] * 9]
    varieties = [
        replace(products[index % 4], plu=str(3000 + index), kind=kind)
        for index, kind in enumerate(kinds)
    ]
    varieties[3::4] = [replace(item, multi_buy=MultiBuy(3, 100)) for item in varieties[3::4]]
    return driver.send_events(events.CatalogueUpdated(Catalogue([*products, *varieties])))


def tare_bowl(driver):
    return driver.weigh_item(200, None).send_events(events.SetTare(driver.state.weighing_id))


def fail_last_label(driver):
    return driver.send_events(events.PrintFailed(driver.state.basket[-1].id))


def open_page(driver, page):
    return driver.send_events(events.OpenPage(page))


def open_language_dialog(driver):
    config = replace(driver.state.config, other_languages=tuple(Language))
    driver.state = replace(driver.state, config=config)
    return open_page(driver, Page.LANGUAGES)


def start_payment(driver, *methods):
    payment = replace(PAYMENT_ACCOUNTS, methods=tuple(map(PaymentMethod, methods)))
    driver.state = replace(driver.state, config=replace(driver.state.config, payment=payment))
    return fill_basket(driver, 4).finish_order(payment.methods[0])


def hold_baskets(driver, *item_counts):
    for item_count in item_counts:
        fill_basket(open_page(driver, Page.SALE), item_count).expire_timer(events.Timer.HANDOVER)
    return driver


SCREEN_SETUPS = {
    "idle": lambda d: d,
    "next-item": lambda d: fill_basket(d, 2),
    "place-chosen": lambda d: d.send_events(events.SelectProduct("4011")),
    "weighing": lambda d: d.send_events(Loaded(), Reading(Decimal(472))),
    "hand": lambda d: d.weigh_item(486, HAND_RESULT),
    "priced": weigh_bananas,
    "priced-in-bag": lambda d: (
        fill_basket(d, 2)
        .weigh_item(4986, make_recognition("tomato"))
        .send_events(events.SelectContainer(BAG))
    ),
    "priced-by-piece": lambda d: d.weigh_item(236, make_recognition("lemon", count=3)),
    "count-questioned": lambda d: d.weigh_item(2400, make_recognition("lemon")),
    "piece-unweighed": lambda d: d.send_events(events.SelectProduct("4053")),
    "two-apples": lambda d: d.weigh_item(640, make_recognition("apple")),
    "unsure": lambda d: d.weigh_item(640, UNSURE_RESULT),
    "not-this": lambda d: d.weigh_item(640, UNSURE_RESULT).send_events(
        events.SelectProduct("4064"), events.OpenPage(Page.CHOICES)
    ),
    "mixed": lambda d: d.weigh_item(640, MIXED_RESULT),
    "unsold": lambda d: d.weigh_item(640, UNSOLD_RESULT),
    "unrecognised": lambda d: d.weigh_item(640, None),
    "menu": lambda d: open_page(d.weigh_item(640, UNSURE_RESULT), Page.MENU),
    "many-tiles": lambda d: add_varieties(d).weigh_item(640, UNSURE_RESULT),
    "categories": lambda d: open_page(add_varieties(d).weigh_item(640, UNSURE_RESULT), Page.MENU),
    "search-with-load": lambda d: open_page(d.weigh_item(640, None), Page.SEARCH),
    "tared": tare_bowl,
    "tared-tiles": lambda d: tare_bowl(d).weigh_item(840, UNSURE_RESULT),
    "languages": open_language_dialog,
    "search": lambda d: open_page(d, Page.SEARCH),
    "containers": lambda d: open_page(weigh_bananas(d), Page.CONTAINERS),
    "too-light": lambda d: d.weigh_item(20, BANANA_RESULT),
    "tare-too-heavy": lambda d: d.weigh_item(100, make_recognition("grape")).send_events(
        events.SelectContainer(BAG)
    ),
    "saving": lambda d: weigh_bananas(d).confirm_quote(),
    "sold": lambda d: weigh_bananas(d).complete_sale(),
    "sold-unweighed": lambda d: d.send_events(events.SelectProduct("4053")).complete_sale(),
    "sold-no-label": lambda d: fail_last_label(weigh_bananas(d).complete_sale()),
    "idle-no-label": lambda d: fail_last_label(fill_basket(d, 1)),
    "not-saved": lambda d: weigh_bananas(d).confirm_quote().send_events(events.RecordFailed()),
    "clearing": lambda d: weigh_bananas(d).expire_timer(events.Timer.INACTIVITY),
    "basket": lambda d: open_page(fill_basket(d, 12), Page.BASKET),
    "held": lambda d: hold_baskets(d, 3),
    "held-several": lambda d: hold_baskets(d, 1, 5, 2),
    "held-declined": lambda d: open_page(hold_baskets(d, 1), Page.SALE),
    "pay-qr": lambda d: start_payment(d, "static"),
    "pay-choice": lambda d: start_payment(d, "cash", "epc", "till"),
    "paid-cash": lambda d: start_payment(d, "cash").complete_order_request(
        events.PayCash(d.state.basket_total, 100_000)
    ),
    "paid-qr": lambda d: start_payment(d, "epc").complete_order_request(
        events.DeclarePayment(d.state.order_code)
    ),
    "not-removed": lambda d: open_page(fill_basket(d, 3), Page.BASKET).send_events(
        events.VoidFailed("")
    ),
    **{
        f"receipt-{count}": lambda d, count=count: fill_basket(d, count).finish_order()
        for count in (1, 3, 7)
    },
    **{
        f"fault-{reason}": lambda d, reason=reason: d.send_events(Fault(reason))
        for reason in FaultReason
    },
}


@pytest.fixture
def render_screen(qtbot):
    def render_screen(driver, locale="en_US", currency=None, has_camera=True):
        state = driver.state
        currency = currency or Currency("USD", 2)
        live_image = None
        if has_camera and state.needs_camera:
            live_image = images.convert_to_qimage(get_produce_samples()[0].image)
        view = ViewModel(
            state=state,
            translator=Translator(state.language, locale, currency, state.config.pricing.limits),
            browse_state=BrowseState(),
            search=ProductSearch(state.catalogue.on_sale),
            live_image=live_image,
            get_thumbnail=lambda plu: None,
            post_event=lambda event: pytest.fail(f"rendering posted {event}"),
            shop_name="Green & Sons",
            has_printer=True,
            has_chinese_font=True,
        )
        canvas = Canvas(
            lambda screen: build_customer_screen(
                replace(view, scale_factor=canvas.scale_factor), screen
            )
        )
        qtbot.addWidget(canvas)
        canvas.resize(*SCREEN_SIZES[0])
        canvas.grab()
        return canvas

    return render_screen


@pytest.fixture(params=[pytest.param("Inter", marks=pytest.mark.soak), "DejaVu Sans"])
def font_family(request, monkeypatch):
    """The preferred font family, and the widest fallback."""
    monkeypatch.setattr(theme, "FONT_FAMILIES", (request.param, *theme.FONT_FAMILIES))
    cached_functions = (text_layout.get_font, text_layout.measure_width, text_layout.fit_text)
    for function in cached_functions:
        function.cache_clear()
    yield request.param
    for function in cached_functions:
        function.cache_clear()


def test_customer_screens_have_valid_layout(render_screen, language):
    drivers = {
        **{name: setup(CheckoutDriver(language=language)) for name, setup in SCREEN_SETUPS.items()},
        "starting": CheckoutDriver(language=language, is_started=False),
        "no-products": CheckoutDriver((), language=language),
        "countdown": weigh_bananas(CheckoutDriver(language=language, auto_confirm_s=3)),
    }
    for name, driver in drivers.items():
        assert_valid_layout(render_screen(driver), f"{name}-{language}")
    driver = CheckoutDriver(language=language).weigh_item(486, None)
    driver.send_events(events.SelectProduct("4011"))
    assert_valid_layout(render_screen(driver, has_camera=False), f"no-camera-{language}")


def test_customer_screens_fit_long_names_and_prices(render_screen, language, font_family):
    assert len(LONG_NAME) == len(LONG_NAME_ZH) == 60
    products = [
        replace(product, name=LONG_NAME, names={"zh": LONG_NAME_ZH}, unit_price=12345)
        for product in PRODUCTS
    ]
    containers = [
        Container(LONG_NAME[:40], {"zh": LONG_NAME_ZH[:40]}, Decimal(tare_g))
        for tare_g in range(8, 13)
    ]
    for name, setup in SCREEN_SETUPS.items():
        driver = setup(CheckoutDriver(products, language=language, containers=containers))
        canvas = render_screen(driver, "de_CH", Currency("CHF", 2))
        assert_valid_layout(canvas, f"long-{font_family}-{name}-{language}")


@pytest.mark.parametrize(
    ("locale", "currency", "units", "expected"),
    [
        ("de_DE", Currency("EUR", 2), "kg", ["0,486kg", "4,10€", "1,99€"]),
        ("ja_JP", Currency("JPY", 0), "kg", ["0.486kg", "￥410", "￥199"]),
        ("en_GB", Currency("KWD", 3), "kg", ["0.486kg", "KWD0.410", "KWD0.199"]),
        ("en_US", Currency("USD", 2), "lb", ["1.070lb", "$4.10", "$1.99"]),
    ],
)
def test_readout_uses_shop_locale(render_screen, locale, currency, units, expected):
    pricing = replace(PRICING, limits=WeighingLimits.create(units, Decimal(5000), Decimal(2)))
    canvas = render_screen(weigh_bananas(CheckoutDriver(pricing=pricing)), locale, currency)
    readouts = [element for element in canvas.painted_elements if isinstance(element, Readout)]
    assert [readout.prefix + readout.text + readout.suffix for readout in readouts] == expected
    assert all(readout.rect.h * 86 / 480 >= 9.5 for readout in readouts), "mm on a 7-inch screen"


@pytest.mark.parametrize("layout", sorted(set(BarcodeLayout) - {BarcodeLayout.NONE}), ids=str)
def test_screen_barcodes_are_scannable(render_screen, layout):
    driver = fill_basket(CheckoutDriver(pricing=replace(PRICING, barcode_layout=layout)), 3)
    driver.weigh_item(500, BANANA_RESULT).complete_sale()
    expected = [build_barcode(sale.line, layout).digits.zfill(13) for sale in driver.state.basket]
    sold_canvas = render_screen(driver)
    receipt_canvas = render_screen(driver.finish_order())
    for size in SCREEN_SIZES:
        sold_canvas.resize(*size)
        receipt_canvas.resize(*size)
        assert scan_barcodes(sold_canvas) == expected[-1:]
        assert scan_barcodes(receipt_canvas) == sorted([*expected, driver.state.order_code])


def test_tiles_use_svg_without_emoji_font(render_screen, monkeypatch):
    monkeypatch.setattr(images, "has_emoji_font", lambda: False)
    canvas = render_screen(open_page(CheckoutDriver(), Page.SEARCH))
    assert_valid_layout(canvas, "no-emoji")
    elements = canvas.painted_elements
    assert not any(isinstance(element, RasterImage) for element in elements)
    assert sum(isinstance(element, SvgImage) and element.rect.w > 40 for element in elements) == 5


@pytest.mark.parametrize("method", [method for method in PaymentMethod if method.is_qr], ids=str)
def test_screen_qr_codes_decode_to_their_payload(render_screen, method):
    driver = start_payment(CheckoutDriver(), method)
    total, code = driver.state.basket_total, driver.state.order_code
    expected = PAYMENT_ACCOUNTS.build_payload(method, total, Currency("USD", 2), code)
    canvas = render_screen(driver)
    for size in SCREEN_SIZES:
        canvas.resize(*size)
        (barcode,) = read_barcodes(canvas)
        assert (barcode.bytes, barcode.ec_level) == (expected.encode(), "M")


def test_product_name_markup_is_not_interpreted(render_screen):
    name = "<b>R&D</b> {price}\n%s"
    canvas = render_screen(weigh_bananas(CheckoutDriver([replace(BANANA, name=name)])))
    (text,) = (e for e in canvas.painted_elements if isinstance(e, Text) and e.text == name)
    assert text.layout.qt_layout.text() == name.replace("\n", " ")
