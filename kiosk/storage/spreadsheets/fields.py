"""The fields that a price list's column can be mapped to."""

from kiosk.domain.price_row import COLUMNS
from kiosk.util.message import Message

IGNORE = "ignore"
"""In place of a field: the column is not read."""

DERIVING_FIELD_LABELS = {
    "variation": Message("variation, added to the name"),
    "sold_by_weight": Message("sold by weight (yes or no)"),
    "quantity": Message("number of units that the price is for"),
    "pack_unit": Message("unit, where the first is blank"),
    "compare_at_price": Message("price before the offer"),
    "has_offer": Message("the offer applies (yes or no)"),
    "inactive": Message("off sale (yes or no)"),
    "category_path": Message("category, as a path"),
    "handle": Message("code shared by a product's variations"),
    "currency": Message("currency"),
}
"""The fields that are not product columns."""
FIELDS = (*COLUMNS, *DERIVING_FIELD_LABELS)
TARGET_COLUMNS = {
    "variation": "name",
    "sold_by_weight": "unit",
    "quantity": "unit",
    "pack_unit": "unit",
    "has_offer": "offer_price",
    "inactive": "active",
    "category_path": "category",
}
"""The product column that each deriving field contributes to."""

PRICE_FIELDS = ("unit_price", "offer_price", "compare_at_price")
AMOUNT_FIELDS = (*PRICE_FIELDS, "cost_price")
BOOLEAN_FIELDS = ("active", "inactive", "sold_by_weight", "has_offer")
REPEATABLE_FIELDS = ("active", "inactive", "variation")
"""The fields that combine several columns."""
