"""Shelf-edge labels as a PDF: pages of 21 labels of 63.5 by 38 mm, with lines to cut along."""

import io
from collections.abc import Iterable, Sequence

from babel import Locale
from PIL import Image, ImageDraw

from kiosk.config.schema import MM_PER_INCH
from kiosk.domain.catalogue import Product
from kiosk.i18n import customer, labels
from kiosk.i18n.translator import Translator
from kiosk.labels.canvas import LEFT, RIGHT, LabelCanvas
from kiosk.labels.renderer import format_origin_and_class
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_LABEL_COUNT = 1050
COLUMN_COUNT, ROW_COUNT = 3, 7
_DPI = 300
_LABEL_SIZE_MM, _A4_SIZE_MM, _LETTER_SIZE_MM = (63.5, 38), (210, 297), (215.9, 279.4)
_LETTER_TERRITORIES = ("US", "CA", "MX", "PH", "CL", "CO")


def select_products(products: Iterable[Product], category: str | None = None) -> list[Product]:
    """Return `products` by category and name; only those in `category`, if it is given."""
    return sorted(
        (
            p
            for p in products
            if not category or (p.category or "").casefold() == category.casefold()
        ),
        key=lambda product: ((product.category or "").casefold(), product.name.casefold()),
    )


def build_shelf_label_pdf(products: Sequence[Product], translator: Translator) -> bytes:
    """Raises KioskError if `products` is empty or longer than `MAX_LABEL_COUNT`."""
    if not 0 < len(products) <= MAX_LABEL_COUNT:
        message = Message(
            "{product_count} products are selected, and a PDF holds 1 to {max_count} labels; "
            "choose a category or some PLUs"
        )
        raise KioskError(message.format(product_count=len(products), max_count=MAX_LABEL_COUNT))
    pdf_buffer, page_size = io.BytesIO(), COLUMN_COUNT * ROW_COUNT
    # Each page is appended in turn, because an uncompressed page takes 9 MB.
    for start_index in range(0, len(products), page_size):
        page = _render_page(products[start_index : start_index + page_size], translator)
        page.save(pdf_buffer, "PDF", resolution=_DPI, append=start_index > 0)
    return pdf_buffer.getvalue()


def _convert_to_pixels(size_mm: tuple[float, float]) -> tuple[int, int]:
    return round(size_mm[0] / MM_PER_INCH * _DPI), round(size_mm[1] / MM_PER_INCH * _DPI)


def _render_page(products: Sequence[Product], translator: Translator) -> Image.Image:
    is_letter = Locale.parse(translator.locale).territory in _LETTER_TERRITORIES
    page = Image.new("1", _convert_to_pixels(_LETTER_SIZE_MM if is_letter else _A4_SIZE_MM), 1)
    width, height = _convert_to_pixels(_LABEL_SIZE_MM)
    left, top = (page.width - COLUMN_COUNT * width) // 2, (page.height - ROW_COUNT * height) // 2
    for index, product in enumerate(products):
        row, column = divmod(index, COLUMN_COUNT)
        x, y = left + column * width, top + row * height
        page.paste(_render_shelf_label(product, translator), (x, y))
        ImageDraw.Draw(page).rectangle((x, y, x + width, y + height), outline=0)
    return page


def _render_shelf_label(product: Product, translator: Translator) -> Image.Image:
    """A markdown is left out, because it ends at midnight and the label stays on the shelf."""
    regular_price = product.regular_price or product.unit_price
    unit_price = regular_price if product.markdown_percent else product.unit_price
    remarks = [translator.format_multi_buy(product.multi_buy)] if product.multi_buy else []
    if unit_price < regular_price:
        price_text = translator.format_money(regular_price)
        remarks.append(translator.translate(labels.REGULAR_PRICE, price=price_text))

    width_px, height_px = _convert_to_pixels(_LABEL_SIZE_MM)
    canvas = LabelCanvas(width_px, 60, height_px)
    left, right = LEFT + 2, RIGHT - 2
    canvas.draw_text(translator.get_name(product), left, 3, right, 19, size=9, bold=True)
    price_text = translator.format_unit_price(unit_price, product.unit)
    canvas.draw_text(price_text, left, 20, right, 42, size=17, bold=True, h_align="right")
    canvas.draw_text(" · ".join(remarks), left, 42, right, 49, size=5.5, bold=True, h_align="right")
    canvas.draw_separator(50)
    canvas.draw_text(format_origin_and_class(product, translator), left, 51, 72, 58, size=4.2)
    plu_text = translator.translate(customer.PLU, plu=product.plu)
    canvas.draw_text(plu_text, 73, 51, right, 58, size=4.2, h_align="right")
    return canvas.image
