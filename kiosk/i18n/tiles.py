"""Messages for the tiles, the picture menu and the tare key."""

from kiosk.domain.menu import Category
from kiosk.i18n.message import Message, Prompt

TAP_TO_ADD = Message("Tap yours to add it")
MORE = Message("More")
UNDO = Message("Undo")
ASK_COUNT = Message("How many?")
SOLD_OUT = Prompt(
    Message("Sorry, this is sold out"),
    Message("It looks like {name}. If we are wrong, find yours."),
)

MENU = Message("Picture menu")
CATEGORIES = {
    Category.APPLES: Message("Apples & pears"),
    Category.CITRUS: Message("Citrus"),
    Category.BERRIES: Message("Berries & grapes"),
    Category.STONE_FRUIT: Message("Stone fruit & figs"),
    Category.TROPICAL: Message("Bananas & tropical"),
    Category.MELONS: Message("Melons"),
    Category.TOMATOES: Message("Tomatoes & peppers"),
    Category.SALAD: Message("Salad"),
    Category.ROOTS: Message("Potatoes & roots"),
    Category.ONIONS: Message("Onions & garlic"),
    Category.GREENS: Message("Cabbage & greens"),
    Category.VEGETABLES: Message("Other vegetables"),
    Category.HERBS: Message("Herbs & ginger"),
    Category.OTHER: Message("Everything else"),
}

TARE = Message("Tare")
CLEAR_TARE = Message("Clear tare")
TARE_HINT = Message("Own bowl or box? Put it on empty, and tap Tare.")
TARED = Prompt(
    Message("Now fill your container"),
    Message("Its {tare} is not charged. You may lift it off to fill it."),
)
