"""The immutable state of one checkout session, and its configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.language import Language, list_offered_languages
from kiosk.domain.order import Order, compute_basket_total
from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.payment_payloads import PaymentConfig
from kiosk.domain.piece_weights import CountConflict, get_default_count
from kiosk.domain.pricing import MAX_COUNT, PricingConfig, RejectReason
from kiosk.domain.product_identity import is_same_product
from kiosk.domain.recognition import Recognition, SalesCounts, list_candidate_products
from kiosk.domain.sale import Line, Sale
from kiosk.domain.weighing.events import Empty, Fault, FaultReason, Loaded, Stable

# These faults do not imply a load on the platter, so counted products can still be sold.
_OUT_OF_SERVICE_FAULTS = frozenset(FaultReason) - {FaultReason.OVERLOAD, FaultReason.CLEAR_PLATTER}


@dataclass(frozen=True, slots=True)
class Container:
    name: str
    names: Mapping[str, str] = field(hash=False)
    """Translations of `name` by language code."""
    tare_g: Decimal


@dataclass(frozen=True, slots=True)
class Tare:
    """The customer's own container, as weighed with the tare key."""

    grams: Decimal
    detected_kind: str | None = None
    """The kind that recognition was certain of when the key was pressed, which flags the sale."""


@dataclass(frozen=True, slots=True)
class CheckoutConfig:
    pricing: PricingConfig
    language: Language = Language.ENGLISH
    other_languages: tuple[Language, ...] | None = None
    """None selects the languages in which the catalogue names products."""
    containers: tuple[Container, ...] = ()
    wake_on_load: bool = True
    auto_confirm_s: int | None = None
    inactivity_timeout_s: float = 60
    recognition_timeout_s: float = 4
    hand_timeout_s: float = 1.5
    handover_timeout_s: float = 8
    """Inactivity after which the person at the kiosk may be another customer."""
    hold_timeout_s: float = 600
    payment: PaymentConfig = field(default_factory=PaymentConfig)
    has_printer: bool = False

    @property
    def prints_labels(self) -> bool:
        """A label is for a till to scan, so a shop without a till prints only receipts."""
        return self.has_printer and PaymentMethod.TILL in self.payment.methods


@dataclass(frozen=True, slots=True)
class HeldOrder:
    """An order that nobody attends to, which a customer can resume for `remaining_s`."""

    basket: tuple[Sale, ...]
    order: Order | None
    """None while it is open."""
    has_labels: bool
    remaining_s: float

    @property
    def code(self) -> str:
        return self.basket[0].order_code or ""

    @property
    def is_takings(self) -> bool:
        return self.order is not None and self.order.is_takings


@dataclass(frozen=True, slots=True)
class Starting:
    """No scale event has been received."""


@dataclass(frozen=True, slots=True)
class Idle:
    pass


@dataclass(frozen=True, slots=True)
class Settling:
    pass


@dataclass(frozen=True, slots=True)
class Identifying:
    fallback_recognition: Recognition | None = None
    """A result with `has_hand` set, used if no better result arrives before the timeout."""


@dataclass(frozen=True, slots=True)
class Selecting:
    """Recognition did not determine the product, so the customer must select it."""


@dataclass(frozen=True, slots=True)
class Tared:
    """The tared container is on the platter, with nothing in it."""


@dataclass(frozen=True, slots=True)
class Priced:
    product: Product
    line: Line
    quote_id: int
    """Identifies this display of the price; `ConfirmQuote` with any other id is ignored."""
    countdown_s: int | None = None
    count_conflict: CountConflict | None = None
    """If set, `ConfirmQuote` is ignored until the count is corrected or confirmed."""


@dataclass(frozen=True, slots=True)
class Rejected:
    product: Product | None
    reason: RejectReason


@dataclass(frozen=True, slots=True)
class Sold:
    line: Line
    sale: Sale | None = None
    """None until the journal has committed it; the UI must not report success before then."""
    gross_g: Decimal | None = None
    tare: Tare | None = None
    container: Container | None = None
    """`tare` and `container` are restored if the sale is undone while `gross_g` is unchanged."""


@dataclass(frozen=True, slots=True)
class Clearing:
    """The load on the platter cannot be sold, and must be removed."""


@dataclass(frozen=True, slots=True)
class Halted:
    reason: FaultReason


Phase = (
    Starting
    | Idle
    | Settling
    | Identifying
    | Selecting
    | Tared
    | Priced
    | Rejected
    | Sold
    | Clearing
    | Halted
)


class Page(Enum):
    SALE = auto()
    CHOICES = auto()
    MENU = auto()
    SEARCH = auto()
    CONTAINERS = auto()
    BASKET = auto()
    RECEIPT = auto()
    """Payment, and then the receipt."""
    HELD = auto()
    """Asks whether one of `held_orders` belongs to the customer."""
    LANGUAGES = auto()
    STAFF = auto()


class Notice(Enum):
    NOT_SAVED = auto()
    NOT_REMOVED = auto()
    NOT_FINISHED = auto()


class LoadStatus(Enum):
    """Whether the load on the platter may be priced; only a `NEW` load may."""

    UNKNOWN = auto()
    """The platter has not been empty since start-up, so the load may already be sold."""
    NEW = auto()
    CONSUMED = auto()
    """Sold, abandoned, or the residue of an earlier load."""


@dataclass(frozen=True, slots=True)
class Item:
    """State of the current load, reset when the platter becomes empty."""

    recognition: Recognition | None = None
    """The result for the current `weighing_id` only."""
    catalogue_at_weighing: Catalogue | None = None
    """The catalogue when recognition was requested; the result may predate any later one."""
    is_undone: bool = False
    """Whether a sale of this load was undone, after which it is never priced automatically."""
    selection: Product | None = None
    """The selected product, as it was when the customer selected it."""
    top_kind_at_selection: str | None = None
    """The top recognised kind when `selection` was set; None if recognition had not run."""
    selected_at_g: Decimal | None = None
    """The stable weight that `selection` was made for; None until there is one."""
    count: int | None = None
    """The customer's override of the detected count, or None."""
    container: Container | None = None
    certain_kind: str | None = None
    """The kind of the last certain verdict in any weighing of this load."""
    settled_g: Decimal = Decimal(0)
    """The last stable weight, or zero before the first."""
    lowest_g: Decimal = Decimal(0)
    """The minimum reading since the last stable weight."""


@dataclass(frozen=True, slots=True)
class CheckoutState:
    config: CheckoutConfig
    language: Language
    catalogue: Catalogue = field(default_factory=Catalogue)
    phase: Phase = field(default_factory=Starting)
    page: Page = Page.SALE
    platter: Empty | Loaded | Stable | Fault | None = None
    reading_g: Decimal = Decimal(0)
    load_status: LoadStatus = LoadStatus.UNKNOWN
    item: Item = field(default_factory=Item)
    tare: Tare | None = None
    """Not part of `item`, because it outlasts an empty platter while the container is filled."""
    sales_counts: SalesCounts = field(default_factory=dict, hash=False)
    basket: tuple[Sale, ...] = ()
    order: Order | None = None
    """The stored order of `basket`, which can then no longer change; None while it is open."""
    payment_method: PaymentMethod | None = None
    is_order_pending: bool = False
    """True while a change of the order's status is being written."""
    is_unattended: bool = False
    """True if `handover_timeout_s` expired while an unsold load was on the platter."""
    held_orders: tuple[HeldOrder, ...] = ()
    is_saving: bool = False
    pending_void_ids: frozenset[str] = frozenset()
    failed_label_ids: frozenset[str] = frozenset()
    notice: Notice | None = None
    is_staff_unlocked: bool = False
    """Whether the PIN has been accepted since `Page.STAFF` was last opened."""
    weighing_id: int = 0
    """Incremented on every change of weight; a result with an earlier id is discarded."""
    last_quote_id: int = 0
    activity_id: int = 0

    @property
    def gross_g(self) -> Decimal | None:
        return self.platter.grams if isinstance(self.platter, Stable) else None

    @property
    def container_g(self) -> Decimal:
        preset_g = self.item.container.tare_g if self.item.container else Decimal(0)
        return preset_g + (self.tare.grams if self.tare else 0)

    def get_count(self, product: Product) -> int:
        """Return the count that the customer set, or else the default for `product`."""
        detected_count = self.item.recognition.count if self.item.recognition else 1
        return self.item.count or min(get_default_count(product, detected_count), MAX_COUNT)

    @property
    def selected_product(self) -> Product | None:
        """The current version of `item.selection`; None if its PLU now denotes another product."""
        selection = self.item.selection
        product = self.catalogue.by_plu.get(selection.plu) if selection else None
        return product if is_same_product(selection, product) else None

    @property
    def candidate_products(self) -> tuple[Product, ...]:
        """The recognised products, best first, preceded by an active selection not among them."""
        recognition, selected_product = self.item.recognition, self.selected_product
        products: tuple[Product, ...] = ()
        if recognition:
            products = list_candidate_products(recognition, self.catalogue, self.sales_counts)
        if selected_product and selected_product.active and selected_product not in products:
            return (selected_product, *products)
        return products

    @property
    def can_select(self) -> bool:
        if isinstance(self.platter, Fault):
            is_out_of_service = self.platter.reason in _OUT_OF_SERVICE_FAULTS
            return is_out_of_service and self.load_status is not LoadStatus.CONSUMED
        return self.load_status is LoadStatus.NEW

    @property
    def needs_camera(self) -> bool:
        if self.page is Page.STAFF:
            return True
        wake_types = Loaded | Stable if self.config.wake_on_load or self.item.settled_g else Stable
        return self.load_status is LoadStatus.NEW and isinstance(self.platter, wake_types)

    @property
    def offered_languages(self) -> list[Language]:
        config, name_languages = self.config, self.catalogue.name_languages
        return list_offered_languages(config.language, config.other_languages, name_languages)

    @property
    def basket_total(self) -> int:
        return compute_basket_total(self.basket)

    @property
    def order_code(self) -> str | None:
        return self.basket[0].order_code if self.basket else None

    @property
    def order_status(self) -> OrderStatus | None:
        """None if the basket is empty."""
        if self.order:
            return self.order.status
        return OrderStatus.OPEN if self.basket else None

    @property
    def can_edit_basket(self) -> bool:
        return not (self.order or self.is_order_pending or self.page in (Page.RECEIPT, Page.HELD))

    @property
    def has_print_failure(self) -> bool:
        return bool(self.failed_label_ids)
