"""Renders a label as a 1-bit image, so that no text is sent to a printer as characters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from PIL import Image

from kiosk.config.schema import LabelSettings
from kiosk.config.settings import Settings
from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.catalogue import Product, Unit
from kiosk.domain.sale import Line, Sale
from kiosk.i18n import customer, labels
from kiosk.i18n.translator import Translator
from kiosk.labels.barcode import Barcode, build_barcode
from kiosk.labels.canvas import CENTER, LEFT, RIGHT, LabelCanvas

_CAPTION_SIZE, _CAPTION_HEIGHT = 4.4, 5.5
_MIN_FULL_ASPECT_RATIO = 0.95
"""A die-cut label whose height is a smaller fraction of its width gets the compact layout."""


class _Row(NamedTuple):
    height: float
    draw: Callable[[LabelCanvas, float], None]
    """Takes the y coordinate of the row's top edge."""


def render_label(
    sale: Sale,
    product_name: str,
    shop_name: str,
    translator: Translator,
    settings: LabelSettings,
    product: Product | None = None,
) -> Image.Image:
    """Render the label for `sale`, with the origin, class and shelf life of `product`.

    `product_name` must already be in the translator's language.
    """
    width_px, height_px = settings.width_px, settings.height_px
    is_compact = height_px is not None and height_px < _MIN_FULL_ASPECT_RATIO * width_px
    layout = _LabelLayout(sale, product, translator, is_compact)
    rows = list(layout.iter_rows(product_name, shop_name, settings.barcode))
    canvas, y = LabelCanvas(width_px, sum(row.height for row in rows), height_px), 0.0
    for row in rows:
        row.draw(canvas, y)
        y += row.height
    return canvas.image


def render_test_label(settings: Settings, translator: Translator) -> Image.Image:
    """Render a label that shows the paper's alignment. It has no barcode for a till to accept."""
    name, unit = translator.translate(labels.TEST_LABEL), Unit(settings.scale.units)
    line = Line("", name, unit, 0, Decimal(0), Decimal(0), 1, 0, settings.shop.currency)
    sale = create_unrecorded_sale(line, datetime.now().astimezone(settings.shop.zone_info))
    label_settings = settings.label.model_copy(update={"barcode": BarcodeLayout.NONE})
    return render_label(sale, name, settings.shop.name, translator, label_settings)


def create_unrecorded_sale(line: Line, now: datetime) -> Sale:
    """Return a sale without an ID, for the label of a pre-pack or a specimen."""
    return Sale("", "", 0, now, now.date(), now.hour, line)


def format_origin_and_class(product: Product, translator: Translator) -> str:
    origin, quality_class = product.origin, product.quality_class
    parts = (
        origin and translator.translate(labels.ORIGIN, origin=origin),
        quality_class and translator.translate(labels.QUALITY_CLASS, quality_class=quality_class),
    )
    return " · ".join(filter(None, parts))


@dataclass(frozen=True, slots=True)
class _LabelLayout:
    sale: Sale
    product: Product | None
    translator: Translator
    is_compact: bool

    def iter_rows(self, name: str, shop_name: str, layout: BarcodeLayout) -> Iterator[_Row]:
        sale, product, translator = self.sale, self.product, self.translator
        name_height = 12 if self.is_compact else 20
        yield _Row(name_height, partial(_draw_name, name, name_height))
        if product and (details := format_origin_and_class(product, translator)):
            yield _build_caption_row(details, height=6)
        yield _Row(2, _draw_separator)
        if self.is_compact:
            yield _Row(15, self._draw_compact_prices)
            if remarks := self._list_remarks():
                yield _build_caption_row(" · ".join(remarks))
        else:
            yield _Row(16, self._draw_quantity_and_price)
            yield _Row(2, _draw_separator)
            yield _Row(19, self._draw_total)
        if barcode := build_barcode(sale.line, layout):
            bar_height = 20 if self.is_compact else 23
            yield _Row(bar_height + 7, partial(_draw_barcode, barcode, bar_height))
        elif layout is not BarcodeLayout.NONE:
            yield _build_caption_row(translator.translate(labels.KEY_IN_PRICE), height=12)
        date_text = translator.format_date(sale.day)
        # A use-by date from an untrusted clock could be too late.
        if product and product.shelf_life_days is not None and not sale.time_in_doubt:
            use_by_text = translator.format_date(sale.day + timedelta(product.shelf_life_days))
            yield _build_caption_row(
                translator.translate(labels.USE_BY, date=use_by_text),
                translator.translate(labels.PACKED_ON, date=date_text),
                bold=True,
            )
            date_text = ""
        yield _build_caption_row(shop_name, date_text, bold=True, split_x=62)
        if sale.id:
            yield _build_caption_row(sale.id, height=5)
        yield _Row(1, lambda canvas, y: None)

    def _list_remarks(self) -> list[str]:
        line, translate = self.sale.line, self.translator.translate
        tare = self.translator.format_weight(line.tare_g)
        remarks = [translate(customer.TARE_WEIGHT, weight=tare)] if line.tare_g else []
        return [*remarks, translate(customer.OFFER)] if line.on_offer else remarks

    def _list_figures(self) -> list[tuple[str, str]]:
        """Return the caption and the value of the quantity, the unit price and the total."""
        line, translator = self.sale.line, self.translator
        quantity_caption = customer.QUANTITY if line.unit.is_by_piece else customer.NET_WEIGHT
        figures = (
            (quantity_caption, translator.format_quantity(line)),
            (customer.UNIT_PRICE, translator.format_unit_price(line.unit_price, line.unit)),
            (customer.TOTAL, translator.format_money(line.total)),
        )
        return [(translator.translate(caption), value) for caption, value in figures]

    def _draw_quantity_and_price(self, canvas: LabelCanvas, y: float) -> None:
        quantity, unit_price, _ = self._list_figures()
        _draw_figure(canvas, *quantity, LEFT, CENTER - 2, y, size=7)
        _draw_figure(canvas, *unit_price, CENTER, RIGHT, y, size=7)

    def _draw_compact_prices(self, canvas: LabelCanvas, y: float) -> None:
        quantity, unit_price, total = self._list_figures()
        _draw_figure(canvas, *quantity, LEFT, 30, y, size=5.6)
        _draw_figure(canvas, *unit_price, 32, 65, y, size=5.6)
        _draw_figure(canvas, *total, 67, RIGHT, y, size=9)

    def _draw_total(self, canvas: LabelCanvas, y: float) -> None:
        total_caption, total = self._list_figures()[-1]
        for index, caption in enumerate((total_caption, *self._list_remarks())):
            top = y + 1 + _CAPTION_HEIGHT * index
            bottom = top + _CAPTION_HEIGHT
            canvas.draw_text(caption, LEFT, top, 38, bottom, size=_CAPTION_SIZE, bold=not index)
        canvas.draw_text(total, 40, y, RIGHT, y + 18, size=14, bold=True, h_align="right")


def _build_caption_row(
    left_text: str,
    right_text: str = "",
    *,
    height: float = _CAPTION_HEIGHT,
    bold: bool = False,
    split_x: float = CENTER,
) -> _Row:
    def draw_row(canvas: LabelCanvas, y: float) -> None:
        draw_text = partial(canvas.draw_text, size=_CAPTION_SIZE)
        draw_text(left_text, LEFT, y, split_x if right_text else RIGHT, y + height, bold=bold)
        if right_text:
            draw_text(right_text, split_x + 1, y, RIGHT, y + height, h_align="right")

    return _Row(height, draw_row)


def _draw_name(name: str, height: float, canvas: LabelCanvas, y: float) -> None:
    canvas.draw_text(name, LEFT, y + 1, RIGHT, y + height, size=10, bold=True)


def _draw_separator(canvas: LabelCanvas, y: float) -> None:
    canvas.draw_separator(y + 0.8)


def _draw_figure(
    canvas: LabelCanvas, caption: str, value: str, left: float, right: float, y: float, size: float
) -> None:
    draw_text = partial(canvas.draw_text, h_align="right" if right == RIGHT else "left")
    draw_text(caption, left, y, right, y + _CAPTION_HEIGHT, size=_CAPTION_SIZE)
    draw_text(value, left, y + _CAPTION_HEIGHT, right, y + 15, size=size, bold=True)


def _draw_barcode(barcode: Barcode, bar_height: float, canvas: LabelCanvas, y: float) -> None:
    bottom = y + 1 + bar_height
    canvas.draw_barcode(barcode, y + 1, bottom)
    canvas.draw_text(barcode.digits, LEFT, bottom, RIGHT, bottom + 6, size=4.8, h_align="center")
