"""Products, their selling units and the catalogue that indexes them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction

from kiosk.domain.money import round_half_up
from kiosk.domain.multi_buy import MultiBuy

GRAMS_PER_POUND = Decimal("453.59237")
NOT_PRODUCE = "not-produce"


class Unit(StrEnum):
    KG = "kg"
    HUNDRED_G = "100g"
    LB = "lb"
    OZ = "oz"
    JIN = "jin"
    EACH = "each"
    BUNCH = "bunch"
    HEAD = "head"
    PUNNET = "punnet"
    BOX = "box"
    BAG = "bag"
    PACK = "pack"
    TRAY = "tray"
    SACK = "sack"
    BOTTLE = "bottle"
    JAR = "jar"
    NET = "net"
    POT = "pot"
    TUB = "tub"
    CARTON = "carton"
    CRATE = "crate"
    BASKET = "basket"
    BOWL = "bowl"
    BUNDLE = "bundle"
    BULB = "bulb"
    STALK = "stalk"
    LOAF = "loaf"
    TIN = "tin"
    PINT = "pint"
    DOZEN = "dozen"

    @property
    def is_by_piece(self) -> bool:
        return self not in UNIT_GRAMS


UNIT_GRAMS = {
    Unit.KG: Decimal(1000),
    Unit.HUNDRED_G: Decimal(100),
    Unit.LB: GRAMS_PER_POUND,
    Unit.OZ: GRAMS_PER_POUND / 16,
    Unit.JIN: Decimal(500),
}


@dataclass(frozen=True, slots=True)
class Product:
    plu: str
    name: str
    unit: Unit
    unit_price: int
    """In minor units, with the current offer or markdown applied."""
    kind: str | None = None
    names: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Translations of `name` by language code."""
    tare_g: Decimal = Decimal(0)
    active: bool = True
    on_offer: bool = False
    is_kind_matched: bool = field(default=False, compare=False)
    """Whether `kind` was matched from the name or PLU, and is not stored."""
    is_kind_cleared: bool = False
    """Whether the merchant removed `kind`, so that it must not be matched from the name."""
    regular_price: int | None = field(default=None, compare=False)
    """In minor units, without the offer. None unless the product comes from a price list row."""
    multi_buy: MultiBuy | None = None
    category: str | None = None
    origin: str | None = None
    quality_class: str | None = None
    vat_rate: Decimal | None = None
    """In percent. Prices include VAT."""
    shelf_life_days: int | None = None
    markdown_percent: int | None = None
    """Today's markdown, if there is one."""

    @property
    def effective_kind(self) -> str:
        """`kind`, or the PLU for a product that only its own taught examples can identify."""
        return self.kind if self.kind and self.kind != NOT_PRODUCE else self.plu

    def compute_total(self, net_g: Decimal, count: int) -> int:
        """Return the price in minor units: of `count` pieces, or else of `net_g`."""
        if self.unit.is_by_piece:
            if self.multi_buy:
                return self.multi_buy.compute_total(self.unit_price, count)
            return self.unit_price * count
        return round_half_up(self.unit_price * Fraction(net_g) / Fraction(UNIT_GRAMS[self.unit]))


class Catalogue:
    """An immutable product set. It includes inactive products, which recognition still detects."""

    def __init__(self, products: Iterable[Product] = (), has_wrong_currency: bool = False) -> None:
        self.has_wrong_currency = has_wrong_currency
        """True if the catalogue is empty because the prices are not in `shop.currency`."""
        self.by_plu = {product.plu: product for product in products}
        self._by_kind: dict[str, list[Product]] = {}
        for product in self.by_plu.values():
            self._by_kind.setdefault(product.effective_kind, []).append(product)
        self.on_sale = tuple(product for product in self.by_plu.values() if product.active)
        self.kinds_on_sale = frozenset(product.effective_kind for product in self.on_sale)
        self.name_languages = frozenset(
            code for item in self.by_plu.values() for code in item.names
        )
        """The codes of the languages in which some product has a translated name."""

    def find_by_kind(self, kind: str) -> tuple[Product, ...]:
        return tuple(self._by_kind.get(kind, ()))

    def find_by_plu(self, plu: str) -> Product | None:
        """Return the product with this PLU or PLU alias; see `build_plu_aliases`."""
        return self.by_plu.get(build_plu_aliases(self.by_plu).get(plu, plu))


def build_plu_aliases(plu_codes: Collection[str]) -> dict[str, str]:
    """Map each PLU, and its form without leading zeros if unambiguous, to the stored PLU.

    Spreadsheets convert 0042 to 42, which must still identify the same product.
    """
    padded_plu_codes = defaultdict(list)
    for plu in plu_codes:
        if plu.startswith("0") and plu.isdigit():
            padded_plu_codes[plu.lstrip("0") or "0"].append(plu)
    aliases = {
        alias: matches[0] for alias, matches in padded_plu_codes.items() if len(matches) == 1
    }
    return aliases | {plu: plu for plu in plu_codes}
