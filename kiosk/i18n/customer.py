"""Messages for the customer screens and labels. Translations are in `locales/`."""

from kiosk.domain.catalogue import Unit
from kiosk.domain.piece_weights import CountConflict
from kiosk.domain.pricing import RejectReason
from kiosk.domain.weighing.events import FaultReason
from kiosk.i18n import units
from kiosk.i18n.message import Message, Prompt

BACK = Message("Back")
OK = Message("OK")
DONE = Message("Done")
SPACE = Message("space")

WEIGHT = Message("Weight")
NET_WEIGHT = Message("Net weight")
QUANTITY = Message("Quantity")
UNIT_PRICE = Message("Unit price")
TOTAL = Message("Total")
ZERO = Message("Zero")
STABLE = Message("Stable")
TARE_WEIGHT = Message("Tare {weight}")
OFFER = Message("Special offer")
PLU = Message("PLU {plu}")
PIECE_COUNT = Message("{count} piece", "{count} pieces")
UNIT_COUNT = {Unit.EACH: PIECE_COUNT, **units.PACK_COUNT}
PRICE_PER = {
    Unit.KG: Message("{price}/kg"),
    Unit.HUNDRED_G: Message("{price}/100 g"),
    Unit.LB: Message("{price}/lb"),
    Unit.JIN: Message("{price}/500 g"),
    Unit.OZ: Message("{price}/oz"),
    Unit.EACH: Message("{price} each"),
    **units.PRICE_PER_PACK,
}
PER_UNIT = {
    Unit.KG: Message("per kg"),
    Unit.HUNDRED_G: Message("per 100 g"),
    Unit.LB: Message("per lb"),
    Unit.JIN: Message("per 500 g"),
    Unit.OZ: Message("per oz"),
    Unit.EACH: Message("each"),
    **units.PER_PACK,
}
MULTI_BUY = Message("{count} for {price}")

STARTING = Prompt(Message("One moment"), Message("The scale is starting."))
WELCOME = Prompt(
    Message("Put your fruit or veg on the scale"),
    Message("One kind at a time. A clear bag is fine."),
)
NEXT_ITEM = Prompt(
    Message("Put the next item on the scale"),
    Message("That's everything? Tap Finish."),
)
NOT_READY = Prompt(
    Message("This scale is not ready yet"),
    Message("Please ask a member of staff. Still to do:"),
)
LOAD_SELECTED_PRODUCT = Message("Now put it on the scale")
WEIGHING = Prompt(
    Message("Weighing…"),
    Message("Let go, and we'll see what it is."),
)
HAND_DETECTED = Prompt(
    Message("Please move your hand away"),
    Message("The camera needs a clear view."),
)
MIXED_KINDS = Prompt(
    Message("One kind at a time, please"),
    Message("Take the others off, and weigh them next."),
)
NOT_RECOGNIZED = Prompt(
    Message("What are you weighing?"),
    Message("Find it by its name, or the number on its sticker."),
)
UNSOLD_KIND = Prompt(
    Message("This seems to have no price here"),
    Message("If we are wrong, find it by name. Otherwise ask a member of staff."),
)
CLEAR_PLATTER = Prompt(
    Message("Please clear the scale"),
    Message("Take everything off, even a leaf, then start again."),
)
NOT_SAVED = Prompt(
    Message("That item was not added"),
    Message("The sale could not be saved. Please ask a member of staff."),
)
NOT_REMOVED = Prompt(
    Message("That item was not removed"),
    Message("Try again, or ask a member of staff."),
)

_ASK_STAFF = Message("Please ask a member of staff.")
_OUT_OF_ORDER = Prompt(
    Message("The scale is out of order"),
    Message("Please ask a member of staff. Items sold by the piece still work."),
)
_OVERLOAD = Prompt(
    Message("That's too heavy"),
    Message("Take some off. The most is {max}."),
)
FAULTS = {
    FaultReason.UNCALIBRATED: NOT_READY,
    FaultReason.UNCHECKED: NOT_READY,
    FaultReason.CALIBRATING: Prompt(
        Message("The scale is being checked"),
        Message("Please wait a few minutes."),
    ),
    FaultReason.NO_SIGNAL: _OUT_OF_ORDER,
    FaultReason.SENSOR: _OUT_OF_ORDER,
    FaultReason.OVERLOAD: _OVERLOAD,
    FaultReason.CLEAR_PLATTER: Prompt(
        CLEAR_PLATTER.title,
        Message("Take everything off. If it is empty already, ask a member of staff to zero it."),
    ),
    FaultReason.NEEDS_ZERO: Prompt(
        Message("The scale needs zeroing"),
        Message("Check that nothing touches the platter, or ask a member of staff."),
    ),
}
REJECTIONS = {
    RejectReason.OFF_SALE: Prompt(Message("Sorry, this is sold out"), _ASK_STAFF),
    RejectReason.NO_WEIGHT: Prompt(Message("This cannot be weighed just now"), _ASK_STAFF),
    RejectReason.OVERLOAD: _OVERLOAD,
    RejectReason.TARE_EXCEEDS_GROSS: Prompt(
        Message("That's lighter than its packing"),
        Message("The tare is {tare}. Check the bag, or add more."),
    ),
    RejectReason.BELOW_MIN_WEIGHT: Prompt(
        Message("That's too light to weigh"),
        # Not "add more": a load that stays below Min for a few seconds is treated as residue.
        Message("Take it off, then put on {min} or more."),
    ),
    RejectReason.INVALID_COUNT: Prompt(
        Message("That's too many at once"),
        Message("Add them in two lots."),
    ),
    RejectReason.ZERO_TOTAL: Prompt(
        Message("That's too little to price"),
        Message("Add a little more."),
    ),
    RejectReason.BARCODE_OVERFLOW: Prompt(
        Message("That's too much for one label"),
        Message("Split it into smaller lots."),
    ),
    RejectReason.PLU_NOT_ENCODABLE: Prompt(
        Message("This item has no barcode here"),
        _ASK_STAFF,
    ),
}

CHANGE_PRODUCT = Message("Not this?")
ALL_ONE_KIND = Message("It's all one kind")
SEARCH = Message("Find by name or number")
OTHER_PRODUCT = Message("Something else")
SEARCH_PLACEHOLDER = Message("Type a name or number")
NO_MATCH = Message("Nothing matches. Try fewer letters.")
CHECK_COUNT = Message("Please check the count")
COUNT_CONFLICTS = {
    CountConflict.TOO_HEAVY: Message("Heavy for {pieces}. How many?"),
    CountConflict.TOO_LIGHT: Message("Light for {pieces}. How many?"),
}
CONFIRM_COUNT = Message("It really is {pieces}")
DECREMENT_COUNT = Message("One fewer")
CONTAINER_QUESTION = Message("In a bag?")
SELECT_CONTAINER = Message("What is it in?")
NO_CONTAINER = Message("Nothing")
ADD_TO_BASKET = Message("Add to basket")
ADD_PIECES = Message("Add {pieces}")
ADD_COUNTDOWN = Message("Adding in {seconds}…")
SAVING = Message("Adding…")
ADDED = Message("Added")
TAKE_ITEM = Message("Take it off the scale.")
TAKE_LABEL = Message("Take your item and its label.")
PRINT_FAILED = Message("A label did not print. Tap Finish to show the barcodes.")

BASKET = Message("Your basket")
ITEM_COUNT = Message("{count} item", "{count} items")
REMOVE = Message("Remove")
FINISH = Message("Finish")
PAY_AT_TILL = Message("Thank you! Please pay at the till.")
