"""Plausible weights of the things that sell by the piece, for checking a count."""

import re
from decimal import Decimal
from enum import Enum, auto

from kiosk.domain.catalogue import GRAMS_PER_POUND, Product, Unit
from kiosk.domain.review_flag import FlagCode, ReviewFlag

# Minimum and maximum grams of one piece, head or bunch. Kinds that sell by the piece only in
# packs of any size, such as berries, nuts, beans, leaves and eggs, are absent.
_KINDS_BY_RANGE_G = {
    (2, 80): "chilli",
    (10, 150): "apricot feijoa fig garlic passion-fruit",
    (10, 400): "basil chives coriander dill lemongrass mint parsley watercress",
    (20, 180): "kiwi lime mandarin mangosteen plum salak shallot tamarillo",
    (30, 300): "lemon nectarine peach prickly-pear sapodilla star-fruit tinda",
    (40, 400): "apple banana bell-pepper chicory pear persimmon spring-onion tomato",
    (40, 600): "avocado guava kiwano onion orange pepino plantain potato zucchini",
    (60, 800): "artichoke aubergine bitter-melon bok-choy corn cucumber fennel leek quince",
    (80, 1000): "cherimoya dragon-fruit grapefruit mango pomegranate radicchio sweet-potato",
    (80, 1200): "asparagus broccoli celtuce chard kale kohlrabi lettuce luffa rhubarb turnip",
    (200, 2500): "bottle-gourd butternut-squash cauliflower celeriac celery coconut daikon swede",
    (250, 3000): "papaya pineapple pomelo",
    (300, 4000): "cabbage melon napa-cabbage red-cabbage",
    (500, 20000): "durian jackfruit watermelon winter-melon",
}
RANGE_G_BY_KIND = {
    kind: range_g for range_g, kinds in _KINDS_BY_RANGE_G.items() for kind in kinds.split()
}
_SINGLE_PIECE_UNITS = (Unit.EACH, Unit.HEAD, Unit.BULB)
PACK_TOLERANCE = 0.4
"""Fraction by which a pack may differ from the weight in its name."""

_GRAMS_BY_SYMBOL = {
    **dict.fromkeys(("g", "克"), 1.0),
    **dict.fromkeys(("kg", "千克", "公斤"), 1000.0),
    **dict.fromkeys(("lb", "lbs"), float(GRAMS_PER_POUND)),
    "oz": float(GRAMS_PER_POUND) / 16,
    "斤": 500.0,
}
_WEIGHT_PATTERN = re.compile(
    rf"(\d+(?:[.,]\d\d?)?)[\s-]*({'|'.join(_GRAMS_BY_SYMBOL)})(?![a-z])", re.IGNORECASE
)
# A number, or a word for a pack, a part, or an unusual size, makes the kind's range irrelevant.
_PACK_PATTERN = re.compile(
    r"\d|[½¼袋盒箱包把串半]|pack|\b(?:"
    r"bag|bagged|basket|bowl|box|bunch|bundle|carton|case|crate|dozen|net|pot|punnet|sack|string"
    r"|tray|tub|half|quarter|slice|wedge|baby|mini|cherry|giant"
    r"|beutel|bund|kiste|netz|schale|barquette|botte|filet|sac|sachet"
    r"|bandeja|bolsa|caixa|caja|malla|manojo|rede|saco"
    r")(?:e?s)?\b",
    re.IGNORECASE,
)


class CountConflict(Enum):
    TOO_HEAVY = auto()
    TOO_LIGHT = auto()


def get_default_count(product: Product, detected_count: int) -> int:
    """Return the count to offer. In a pack the detector counts berries or stalks, so it is 1."""
    is_pack = product.unit is not Unit.EACH or _PACK_PATTERN.search(product.name)
    return 1 if is_pack else max(detected_count, 1)


def get_piece_range_g(product: Product) -> tuple[float, float] | None:
    """Return the minimum and maximum grams of one piece of `product`, or None if unknown."""
    if match := _WEIGHT_PATTERN.search(product.name):
        if re.search(r"\d", _WEIGHT_PATTERN.sub("", product.name, count=1)):
            return None  # A multipack, such as "4 x 125 g", or a range of sizes.
        grams = float(match[1].replace(",", ".")) * _GRAMS_BY_SYMBOL[match[2].lower()]
        return grams * (1 - PACK_TOLERANCE), grams * (1 + PACK_TOLERANCE) + float(product.tare_g)
    if _PACK_PATTERN.search(product.name) or product.unit not in _SINGLE_PIECE_UNITS:
        return None
    return RANGE_G_BY_KIND.get(product.effective_kind)


def find_count_conflict(product: Product, net_g: Decimal, count: int) -> CountConflict | None:
    """Return how `net_g` contradicts `count`. A `net_g` of zero means that nothing was weighed."""
    if not product.unit.is_by_piece or not net_g or not (range_g := get_piece_range_g(product)):
        return None
    min_g, max_g = range_g
    if net_g > count * max_g:
        return CountConflict.TOO_HEAVY
    return CountConflict.TOO_LIGHT if net_g < count * min_g else None


def compute_count_flag(product: Product, net_g: Decimal, count: int) -> ReviewFlag | None:
    if find_count_conflict(product, net_g, count):
        return ReviewFlag(FlagCode.IMPLAUSIBLE_COUNT, product.name)
    return None
