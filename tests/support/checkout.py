"""A sample catalogue, and a driver for the checkout state machine."""

from dataclasses import asdict, replace
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

from kiosk.domain.barcodes import BarcodeLayout
from kiosk.domain.catalogue import Catalogue, Product, Unit
from kiosk.domain.checkout import effects, events
from kiosk.domain.checkout.state import CheckoutConfig, CheckoutState, Container
from kiosk.domain.checkout.transitions import apply_event
from kiosk.domain.order import Order
from kiosk.domain.order_event import OrderEvent
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.pricing import PricingConfig
from kiosk.domain.recognition import Candidate, Recognition, Verdict
from kiosk.domain.sale import Sale
from kiosk.domain.weighing.events import Empty, Loaded, Stable
from kiosk.domain.weighing.limits import WeighingLimits

BANANA = Product("4011", "Bananas", Unit.KG, 410, "banana", {"zh": "香蕉"})
GALA = Product("4135", "Gala apples", Unit.KG, 349, "apple", {"zh": "嘎啦苹果"})
GRANNY = Product("4017", "Granny Smith apples", Unit.KG, 379, "apple", {"zh": "青苹果"})
LEMON = Product("4053", "Lemons", Unit.EACH, 60, "lemon", {"zh": "柠檬"})
GRAPES = Product("4022", "Green grapes", Unit.KG, 690, "grape", {"zh": "青提"}, Decimal(150))
TOMATO = Product("4064", "Tomatoes", Unit.KG, 1000, "tomato", {"zh": "番茄"}, on_offer=True)
PLUM = Product("4040", "Plums", Unit.LB, 199, "plum", {"zh": "李子"})
PRODUCTS = (BANANA, GALA, GRANNY, LEMON, GRAPES, TOMATO, PLUM)
BAG = Container("Paper bag", {"zh": "纸袋"}, Decimal(8))
PRICING = PricingConfig("USD", WeighingLimits(), BarcodeLayout.ODOO_PRICE)


def make_recognition(*kinds, verdict=Verdict.CERTAIN, **fields):
    top_score = 0.99 if verdict is Verdict.CERTAIN else 0.4
    candidates = tuple(
        Candidate(kind, top_score / (1 + 9 * rank)) for rank, kind in enumerate(kinds)
    )
    return Recognition(verdict, candidates, model_checksum="checksum", **fields)


def make_sale(line, sequence=1, order_code=None):
    sale_id = str(UUID(int=sequence * 0x9E3779B97F4A7C15F39CC0605CEDC8 % 2**128))
    sold_at = datetime(2027, 1, 2, 9, 30, tzinfo=UTC)
    header = (sale_id, "kiosk", sequence, sold_at, sold_at.date(), sold_at.hour)
    return Sale(*header, line, order_code=order_code or f"7K3M9QXT{sequence:04}")


class CheckoutDriver:
    """Applies events to a state, and records the effects without executing them."""

    def __init__(self, products=PRODUCTS, pricing=PRICING, is_started=True, **config_fields):
        config = CheckoutConfig(pricing, **{"containers": (BAG,), **config_fields})
        self.state = CheckoutState(config, config.language, Catalogue(products))
        self.effects = []
        if is_started:
            self.send_events(Empty())

    @property
    def phase(self):
        return self.state.phase

    def send_events(self, *input_events):
        for event in input_events:
            self.state, new_effects = apply_event(self.state, event)
            self.effects += new_effects
        return self

    def get_effects(self, effect_type):
        return [effect for effect in self.effects if isinstance(effect, effect_type)]

    def weigh_item(self, grams, recognition):
        self.send_events(Loaded(), Stable(Decimal(grams)))
        return self.send_events(events.Recognized(self.state.weighing_id, recognition))

    def confirm_quote(self):
        return self.send_events(events.ConfirmQuote(self.state.last_quote_id))

    def complete_sale(self):
        records = self.confirm_quote().get_effects(effects.RecordSale)
        sale = make_sale(records[-1].line, len(records), records[-1].order_code)
        return self.send_events(events.SaleRecorded(sale))

    def finish_order(self, method=PaymentMethod.TILL):
        return self.complete_order_request(events.FinishOrder(method))

    def complete_order_request(self, request):
        """Send `request`, then confirm that the journal has the order event that it caused."""
        state = self.send_events(request).state
        if not state.is_order_pending:
            return self
        effect = self.get_effects(effects.RecordOrderEvent)[-1]
        order, sale = state.order or Order(effect.order_code, state.basket), state.basket[0]
        header = {"id": "event", "kiosk": "kiosk", "sequence": len(self.effects), "day": sale.day}
        event = OrderEvent(**header, **asdict(effect), amount=order.total, occurred_at=sale.sold_at)
        return self.send_events(events.OrderUpdated(replace(order, events=(*order.events, event))))

    def expire_timer(self, timer):
        timer_events = [effect.event for effect in self.get_effects(effects.StartTimer)]
        return self.send_events([event for event in timer_events if event.timer is timer][-1])
