"""The codes under which a till must list the products, and the PLUs that have none."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kiosk.domain.barcodes import BarcodeLayout, is_plu_encodable, list_base_fields
from kiosk.domain.catalogue import Product
from kiosk.labels.barcode import encode_digits
from kiosk.storage.spreadsheets.io import iter_csv_chunks
from kiosk.util.message import Message

MAX_LISTED_PLU_COUNT = 20


class BaseCode(NamedTuple):
    """The field names are the keys of `kiosk base-codes --json`, and the CSV headings."""

    plu: str
    name: str
    barcode: str
    """A label's barcode with zeros for its value, by which the till finds the product."""
    carries: str
    """`weight` or `price`."""


def iter_base_codes(products: Iterable[Product], layout: BarcodeLayout) -> Iterator[BaseCode]:
    for product in products:
        for fields in list_base_fields(product.plu, product.unit, layout):
            value_type = "weight" if fields.is_weight else "price"
            yield BaseCode(product.plu, product.name, encode_digits(fields), value_type)


def build_base_code_csv(base_codes: Iterable[BaseCode]) -> bytes:
    return b"".join(iter_csv_chunks([BaseCode._fields, *base_codes]))


def describe_unencodable_plu_codes(plu_codes: Iterable[str], layout: BarcodeLayout) -> list[str]:
    """Return one warning that names the `plu_codes` that `layout` cannot encode, or none."""
    invalid_codes = [plu for plu in plu_codes if not is_plu_encodable(plu, layout)]
    if not invalid_codes:
        return []
    codes_text = ", ".join(invalid_codes[:MAX_LISTED_PLU_COUNT])
    codes_text += ", …" if len(invalid_codes) > MAX_LISTED_PLU_COUNT else ""
    message = Message(
        "PLU {codes} does not fit the {layout} barcode, so the kiosk cannot sell it. "
        "Give it a shorter PLU of digits only, or choose another barcode layout.",
        "{count} PLUs do not fit the {layout} barcode, so the kiosk cannot sell them: {codes}. "
        "Give them shorter PLUs of digits only, or choose another barcode layout.",
    )
    return [message.format(count=len(invalid_codes), codes=codes_text, layout=layout.value)]
