"""A card with the rows of a receipt or of a day's summary."""

from collections.abc import Sequence

from kiosk.i18n.statements import StatementRow
from kiosk.ui import theme
from kiosk.ui.toolkit.elements import END, START, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import ListPage, Paginator, build_card

_ROW_HEIGHT = 46
_PADDING = 8


def paginate_statement(
    paginator: Paginator, rows: Sequence[StatementRow], rect: Rect
) -> ListPage[StatementRow]:
    content_rect = rect.inset_by(_PADDING)
    slots = content_rect.split_grid(1, int(content_rect.h // _ROW_HEIGHT), gap=0)
    return paginator.get_page(rows, slots)


def build_statement(rect: Rect, page: ListPage[StatementRow]) -> Elements:
    """Draw `page`, which `paginate_statement` laid out for the same `rect`."""
    yield build_card(rect)
    for row, row_rect in page.entries:
        if row.is_total:
            yield Panel(row_rect, theme.SUCCESS_SURFACE, 10)
        amount_rect, label_rect = row_rect.inset_by(10, 1).split_right(row_rect.w * 0.28, gap=4)
        font_size = 22 if row.is_total else 18
        if row.detail:
            detail_rect, label_rect = label_rect.split_bottom(18, gap=0)
            yield Text(detail_rect, row.detail, 14, theme.MUTED, v_align=START)
            if Text(label_rect, row.label, font_size, bold=True).layout.is_elided:
                # The amount moves beside the detail, so that the label gets the full width.
                label_rect = label_rect._replace(w=amount_rect.x + amount_rect.w - label_rect.x)
                amount_rect = amount_rect.split_bottom(detail_rect.h)[0]
        yield Text(label_rect, row.label, font_size, bold=row.is_total or bool(row.detail))
        yield Text(amount_rect, row.amount, font_size, bold=True, h_align=END)
