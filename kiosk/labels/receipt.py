"""Renders a receipt or a day's summary as a 1-bit image for a continuous roll."""

from collections.abc import Sequence

from PIL import Image

from kiosk.i18n.statements import StatementRow
from kiosk.labels.barcode import Barcode
from kiosk.labels.canvas import LEFT, RIGHT, LabelCanvas

# In percent of the width.
_HEADING_HEIGHT, _ROW_HEIGHT, _DETAIL_HEIGHT, _TOTAL_HEIGHT, _BARCODE_HEIGHT = 8, 7, 6, 13, 26
_AMOUNT_LEFT = 70
_LONG_LABEL_LENGTH = 26


def render_statement(
    headings: Sequence[str], rows: Sequence[StatementRow], barcode: Barcode | None, width_px: int
) -> Image.Image:
    """Render `headings`, of which the first is bold, then `rows` and `barcode`."""
    headings = [heading for heading in headings if heading]
    height = _HEADING_HEIGHT * len(headings) + sum(map(_get_row_height, rows)) + 6
    canvas = LabelCanvas(width_px, height + (_BARCODE_HEIGHT if barcode else 0))
    y = 0
    for heading in headings:
        box = (LEFT, y, RIGHT, y + _HEADING_HEIGHT)
        canvas.draw_text(heading, *box, size=5 if y else 6.5, bold=not y, h_align="center")
        y += _HEADING_HEIGHT
    canvas.draw_separator(y + 1)
    y += 3
    for row in rows:
        next_y = y + _get_row_height(row)
        bottom, size = next_y - (_DETAIL_HEIGHT if row.detail else 0), 7 if row.is_total else 5
        if row.is_total:
            canvas.draw_separator(y + 1)
        canvas.draw_text(row.label, LEFT, y, _AMOUNT_LEFT - 1, bottom, size=size, bold=row.is_total)
        box = (_AMOUNT_LEFT, y, RIGHT, bottom)
        canvas.draw_text(row.amount, *box, size=size, bold=row.is_total, h_align="right")
        if row.detail:
            canvas.draw_text(row.detail, LEFT + 3, bottom, RIGHT, next_y - 1, size=4.1)
        y = next_y
    if barcode:
        canvas.draw_barcode(barcode, y + 4, y + 20)
        canvas.draw_text(
            barcode.digits, LEFT, y + 20, RIGHT, y + 28, size=6, bold=True, h_align="center"
        )
    return canvas.image


def _get_row_height(row: StatementRow) -> int:
    if row.is_total:
        return _TOTAL_HEIGHT
    line_count = 2 if len(row.label) > _LONG_LABEL_LENGTH else 1
    return line_count * _ROW_HEIGHT + (_DETAIL_HEIGHT if row.detail else 0)
