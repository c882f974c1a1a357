"""The demo's side panel: controls for the simulator, and the sales stored by the back office."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import QHBoxLayout, QWidget

from kiosk.demo.items import DemoItem, make_image_item
from kiosk.demo.simulator import Simulator
from kiosk.domain.sale import Sale
from kiosk.i18n.translator import Translator
from kiosk.ui import theme
from kiosk.ui.toolkit.canvas import Canvas
from kiosk.ui.toolkit.elements import CENTER, END, Action, Elements, Panel, Text, TouchTarget
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import build_raster_image, convert_to_qimage
from kiosk.ui.toolkit.widgets import DARK, Paginator, build_button, build_card, build_icon
from kiosk.ui.window import KioskWindow
from kiosk.util.errors import KioskError
from kiosk.util.serial_executor import SerialExecutor

PANEL_WIDTH = 340
WEIGHT_STEP_G = 50
_SALE_ROW_COUNT = 3
_THUMBNAIL_WIDTH_PX = 200


class ControlPanel(Canvas):
    """Not translated, because customers never see it. `hints` holds up to two lines of text."""

    def __init__(
        self,
        simulator: Simulator,
        translator: Translator,
        items: Sequence[DemoItem],
        hints: Sequence[str],
    ) -> None:
        super().__init__(self._build_panel, min_size=(PANEL_WIDTH, 480))
        self._simulator = simulator
        self._translator = translator
        self._items = list(items)
        self._hints = hints
        self._paginator = Paginator()
        self._thumbnail_executor = SerialExecutor("demo thumbnails")
        self._thumbnails: dict[DemoItem, QImage | None] = {}
        self._recent_sales: tuple[Sale, ...] = ()
        self._error_message = ""
        self._pending_item: DemoItem | None = None
        self._placement_timer = QTimer(self, interval=30)
        self._placement_timer.timeout.connect(self._place_pending_item)

    def add_sales(self, sales: Sequence[Sale]) -> None:
        """Add `sales`, oldest first, to the list. May be called from any thread."""
        self._recent_sales = (*reversed(sales), *self._recent_sales)[:_SALE_ROW_COUNT]
        self.schedule_refresh()

    def add_images(self, image_paths: Sequence[Path]) -> None:
        """Add one item per path, and place the first on the platter."""
        if self._simulator.camera is None:
            self._error_message = "The real camera is in use; put the produce in front of it."
        else:
            self._items[:0] = [make_image_item(path) for path in image_paths]
            self._paginator.reset()
            self._toggle_item(self._items[0])
        self.refresh_elements()

    def stop_workers(self) -> None:
        self._placement_timer.stop()
        self._thumbnail_executor.close()

    def _toggle_item(self, item: DemoItem) -> None:
        """Clear the platter, then place `item` unless it was the current item."""
        self._error_message = ""
        self._pending_item = None if item is self._simulator.current_item else item
        self._simulator.remove_item()
        self._placement_timer.start()

    def _place_pending_item(self) -> None:
        if self._pending_item and not self._simulator.is_platter_clear:
            return
        self._placement_timer.stop()
        try:
            if self._pending_item:
                self._simulator.place_item(self._pending_item)
        except KioskError as error:
            self._error_message = str(error)
        self.refresh_elements()

    def _remove_item(self) -> None:
        self._pending_item = None
        self._simulator.remove_item()

    def _build_panel(self, rect: Rect) -> Elements:
        yield Panel(rect, theme.BORDER, 0)
        header_rect, body_rect = rect.inset_by(12, 8).split_top(36, gap=4)
        sales_rect, body_rect = body_rect.split_bottom(134, gap=8)
        controls_rect, items_rect = body_rect.split_bottom(38, gap=8)
        page = self._paginator.get_page(self._items, items_rect.split_grid(3, 3, gap=6))
        for item, tile_rect in page.entries:
            yield from self._build_item_tile(item, tile_rect)
        page_controls, title_rect = page.build_controls(header_rect)
        yield from page_controls
        if self._error_message:
            yield Text(title_rect, self._error_message, 13, theme.TEXT)
        else:
            yield Text(title_rect, "Click to weigh, or drop a photo", 17, bold=True)
        yield from self._build_weight_controls(controls_rect)
        yield from self._build_sales_card(sales_rect)

    def _build_weight_controls(self, rect: Rect) -> Elements:
        is_loaded = self._simulator.current_item is not None
        remove_rect, *step_rects = rect.split_grid(3, gap=6)
        remove_action = Action(self._remove_item) if is_loaded else None
        yield from build_button(remove_rect, "Lift off", remove_action, DARK, font_size=15)
        for step_rect, grams in zip(step_rects, (-WEIGHT_STEP_G, WEIGHT_STEP_G), strict=True):
            action = Action(self._simulator.add_weight, grams) if is_loaded else None
            label = f"{grams:+} g".replace("-", "−")
            yield from build_button(step_rect, label, action, font_size=15, is_repeatable=True)

    def _build_item_tile(self, item: DemoItem, rect: Rect) -> Elements:
        name_rect, image_rect = rect.inset_by(3).split_bottom(18, gap=0)
        border_color = theme.GREEN if item is self._simulator.current_item else None
        yield Panel(rect, theme.WHITE, 10, border_color, 3)
        if item not in self._thumbnails:
            self._thumbnails[item] = None
            self._thumbnail_executor.submit(self._load_thumbnail, item)
        if thumbnail := self._thumbnails[item]:
            yield build_raster_image(image_rect, thumbnail, 8)
        else:
            yield build_icon(image_rect, "scale", theme.MUTED)
        yield Text(name_rect, item.name, 12, bold=True, h_align=CENTER)
        yield TouchTarget(rect, item.name, Action(self._toggle_item, item))

    def _load_thumbnail(self, item: DemoItem) -> None:
        try:
            image = convert_to_qimage(item.load_image()) if item.load_image else QImage()
        except KioskError:
            return  # `_place_pending_item` displays the error when the item is selected.
        if not image.isNull():
            self._thumbnails[item] = image.scaledToWidth(
                _THUMBNAIL_WIDTH_PX, Qt.TransformationMode.SmoothTransformation
            )
            self.schedule_refresh()

    def _build_sales_card(self, rect: Rect) -> Elements:
        yield build_card(rect)
        title_rect, *row_rects = rect.inset_by(12, 7).split_grid(1, _SALE_ROW_COUNT + 3, gap=0)
        yield Text(title_rect, "Stored by the back office", 14, theme.GREEN, bold=True)
        for sale, row_rect in zip(self._recent_sales, row_rects, strict=False):
            total_rect, description_rect = row_rect.split_right(70)
            quantity = "void" if sale.voids else self._translator.format_quantity(sale.line)
            yield Text(description_rect, f"{sale.sequence}. {sale.line.name}, {quantity}", 14)
            total = self._translator.format_money(sale.line.total)
            yield Text(total_rect, total, 14, bold=True, h_align=END)
        if not self._recent_sales:
            yield Text(row_rects[0], "No sales yet.", 14, theme.MUTED)
        for hint, row_rect in zip(self._hints, row_rects[_SALE_ROW_COUNT:], strict=False):
            yield Text(row_rect, hint, 12, theme.MUTED)


class DemoWindow(QWidget):
    """Shows the kiosk window beside the control panel, and accepts dropped image files."""

    def __init__(self, kiosk_window: KioskWindow, control_panel: ControlPanel) -> None:
        super().__init__()
        self._control_panel = control_panel
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(kiosk_window, 800)
        layout.addWidget(control_panel, PANEL_WIDTH)
        self.setWindowTitle("Produce kiosk: demo")
        self.setAcceptDrops(True)
        self.setMinimumSize(684, 288)
        self.resize(1254, 528)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self._control_panel.add_images(
            [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        )
