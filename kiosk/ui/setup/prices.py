"""Putting the first products on sale: tap a kind of produce, its unit and its price."""

from functools import partial

from kiosk.app.setup.starter_products import list_starter_names
from kiosk.domain.catalogue import Product, Unit
from kiosk.i18n import customer, setup, staff
from kiosk.ui.setup.inputs import ChoiceScreen
from kiosk.ui.setup.navigator import SetupNavigator
from kiosk.ui.staff.products import show_price_input

_UNITS = {
    "kg": (Unit.KG, Unit.HUNDRED_G, Unit.EACH, Unit.BUNCH, Unit.HEAD, Unit.PUNNET),
    "lb": (Unit.LB, Unit.OZ, Unit.EACH, Unit.BUNCH, Unit.HEAD, Unit.BOX),
}


def show_starter_products(navigator: SetupNavigator) -> None:
    assert navigator.status
    translator, products = navigator.translator, navigator.status.catalogue.by_plu.values()
    listed_kinds = {product.kind for product in products}
    names = list_starter_names(translator.language)
    choices = {kind: name for kind, name in names.items() if kind not in listed_kinds}

    def show_units(kind: str) -> None:
        units = {unit.value: customer.PER_UNIT[unit] for unit in _UNITS[translator.limits.units]}
        navigator.push_screen(
            ChoiceScreen(navigator, names[kind], units, partial(show_price, kind))
        )

    def show_price(kind: str, unit_name: str) -> None:
        product = Product("", names[kind], Unit(unit_name), 0, kind)
        show_price_input(navigator, product, staff.SAVE, partial(save_product, product))

    def save_product(product: Product, unit_price: int) -> None:
        navigator.save_and_continue(
            partial(navigator.service.add_product, product, unit_price),
            partial(show_starter_products, navigator),
        )

    title = translator.translate(setup.ADD_PRODUCT, count=len(products))
    navigator.push_screen(ChoiceScreen(navigator, title, choices, show_units))
