"""The input from which the screens are built."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtGui import QImage

from kiosk.domain.catalogue import Product
from kiosk.domain.checkout.events import OpenPage, SelectProduct, UserEvent
from kiosk.domain.checkout.state import CheckoutState, Page
from kiosk.domain.menu import Category
from kiosk.domain.search import ProductSearch
from kiosk.i18n.translator import Translator
from kiosk.ui.toolkit.elements import Action, Elements
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import build_product_image
from kiosk.ui.toolkit.widgets import Paginator, apply_key

MAX_QUERY_LENGTH = 24


class BrowseState:
    """The search query, menu section and page index. No sale depends on them."""

    def __init__(self) -> None:
        self.query = ""
        self.section_key: Category | str | None = None
        """The open section of the picture menu."""
        self.paginator = Paginator()

    def open_section(self, key: Category | str | None) -> None:
        self.section_key = key
        self.paginator.reset()

    def handle_key(self, key: str) -> None:
        self.query = apply_key(self.query, key, MAX_QUERY_LENGTH)
        self.paginator.reset()


@dataclass(frozen=True, slots=True)
class ViewModel:
    state: CheckoutState
    translator: Translator
    browse_state: BrowseState
    search: ProductSearch
    live_image: QImage | None
    """The latest camera frame; None if the camera is missing or not needed."""
    get_thumbnail: Callable[[str], bytes | None]
    """Maps a PLU to a JPEG."""
    post_event: Callable[[UserEvent], None]
    shop_name: str
    has_printer: bool
    has_chinese_font: bool
    is_clock_in_doubt: bool = False
    offers_withheld: bool = False
    scale_factor: float = 1
    """Pixels per design unit; a screen with more of them shows more tiles."""

    def bind_event(self, event: UserEvent) -> Action:
        """Return an action that posts `event`."""
        return Action(self.post_event, event)

    def bind_page(self, page: Page) -> Action:
        """Return an action that opens `page`."""
        return self.bind_event(OpenPage(page))

    def bind_selection(self, product: Product) -> Action:
        """Return an action that selects `product` for the current item."""
        return self.bind_event(SelectProduct(product.plu))

    def build_product_image(self, rect: Rect, product: Product) -> Elements:
        return build_product_image(rect, product, self.get_thumbnail(product.plu))
