"""Messages for the staff panel. Translations are in `locales/`."""

from kiosk.domain.examples import AdviceReason
from kiosk.domain.review_flag import FlagCode
from kiosk.i18n.message import Message, Prompt

TITLE = Message("Staff")
ENTER_PIN = Message("Enter the staff PIN")
WRONG_PIN = Message("That PIN is wrong.")
PIN_LOCKED = Message("Too many wrong tries. Wait {minutes} min.")
NO_PIN = Prompt(
    Message("No staff PIN is set"),
    Message("Choose one in Set-up."),
)
UNLOCK = Message("Unlock")
BUSY = Message("Working…")
FAILED = Message("That did not work")
NEXT = Message("Next")
SAVE = Message("Save")
YES = Message("Yes")
NO = Message("No")

TODAY_TOTAL = Message("Today's total")
COMPONENT_NAMES = {
    "scale": Message("Scale"),
    "camera": Message("Camera"),
    "model": Message("Recognition"),
    "journal": Message("Disk"),
    "printer": Message("Printer"),
}
STATUS_OK = Message("Working")
STATUS_FAULT = Message("Fault: tap to see why")
PRICES = Message("Prices")
PRICES_CURRENT = Message("Checked just now")
PRICES_AGE_MINUTES = Message("{count} min old")
PRICES_AGE_HOURS = Message("{count} h old")
PRICES_NEVER_FETCHED = Message("Never fetched")
INVALID_PRODUCT_COUNT = Message("{count} off sale by mistake")
OUTBOX = Message("Sales to send")
VERSION = Message("Version {version} · calibration {count}")

ZERO = Message("Zero the scale")
ZERO_QUESTION = Prompt(
    Message("Is the platter empty?"),
    Message("Take everything off and wipe it first."),
)
ZEROED = Message("The scale is zeroed")
SHUT_DOWN = Message("Shut down")
SHUT_DOWN_QUESTION = Prompt(
    Message("Shut the kiosk down?"),
    Message("Every sale is saved. Unplug it once the screen is dark."),
)

CLOCK_READING = Message("The clock says {timestamp}")
NETWORK_TIME = Message("The network sets the clock")
CLOCK_DATE = Message("Today's date: year, month, day")
CLOCK_TIME = Message("The time, on the 24-hour clock")
CLOCK_QUESTION = Prompt(
    Message("Is it {timestamp}?"),
    Message("Offers and the dates of sales follow it."),
)
CLOCK_SET = Message("The clock is set")
CLOCK_NOT_SET = Message("Staff need to set the clock")
OFFERS_SUSPENDED = Message("Offers are off until staff set the clock")

PRODUCTS = Message("Products")
CHANGE_PRICE = Message("Change price")
REGULAR_PRICE = Message("Usual price {per}; the offer stays")
CURRENT_PRICE = Message("{name}, now {price}")
PRICE_JUMP_QUESTION = Prompt(
    Message("Change {old_price} to {new_price}?"),
    Message("That is a very large change. Check the number of digits."),
)
SOLD_OUT = Message("Sold out")
MARK_SOLD_OUT = Message("Mark sold out")
BACK_ON_SALE = Message("Put on sale")
NEW_PRODUCT = Message("New product")
NAME = Message("Product name")
PLU = Message("Its number (PLU)")
PLU_TAKEN = Message("That number belongs to {name}.")
PLU_NOT_ENCODABLE = Message("That number does not fit the barcode.")
UNIT = Message("How is it sold?")
PRICE = Message("Price {per}")
KIND_QUESTION = Prompt(
    Message("Is it a kind of {kind}?"),
    Message("If so, customers will choose between it and the others of that kind."),
)
NOT_PRODUCE_QUESTION = Prompt(
    Message("Is it something other than fresh produce?"),
    Message("If so, customers will find it by search."),
)
PRODUCT_ADDED = Message("It is on sale")
PRODUCT_UNIDENTIFIED = Message(
    "The camera does not know it. Until it is given a known kind or taught, the kiosk will ask "
    "before every sale."
)

TEACH = Message("Teach the camera")
TEACH_INSTRUCTIONS = Message(
    "Put it on the platter and take {count} photos. Turn it, add some or bag it between them."
)
TAKE_PHOTO = Message("Take a photo")
IMAGE_UNCHANGED = Message("Nothing has moved. Turn it, then take the next.")
PLATTER_EMPTY = Message("The platter is empty. Put the product on it.")
IMAGE_UNUSABLE = Message("It is not in clear view. Put it together in the middle.")
TEACH_NEXT = Message("Teach next")
NOTHING_TO_TEACH = Message("Nothing needs teaching now.")
ADVICE_REASONS = {
    AdviceReason.UNIDENTIFIED: Message("Unknown to the camera, so every sale asks"),
    AdviceReason.CONFUSED: Message("Confused with {name}"),
    AdviceReason.OFTEN_SELECTED: Message("Recently chosen by hand: {count}"),
    AdviceReason.UNTAUGHT_VARIETY: Message("Needed to tell the varieties apart"),
}
SKIP_PHOTOS = Message("Save without photos")
TAUGHT_COUNT = Message("Photos learned: {count}")
UNDO_TEACHING = Message("Undo last teaching")
UNDO_QUESTION = Message("Forget its latest photos?")
WITHDRAWN_COUNT = Message("Photos forgotten: {count}")

SALES = Message("Today's sales")
NO_SALES = Message("No sales yet today.")
VOID = Message("Void")
VOIDED = Message("Voided")
VOID_QUESTION = Message("Void this sale?")
REPRINT = Message("Reprint")
PRINTED = Message("The label was sent")

REVIEW = Message("Review choices")
REVIEW_EMPTY = Message("Nothing is waiting for review.")
REVIEW_QUESTION = Message("Is this {name}?")
FLAGGED = Message("The customer chose it against the camera.")
SUSPENDED = Message("It was taught as {name}. Photos suspended: {count}")
UNREVIEWED = Message("The customer chose it.")
APPROVE = Message("Yes, learn it")
DISMISS = Message("No, discard")
PENDING_COUNT = Message("{count} waiting")
FLAGS = {
    FlagCode.MIXED_KINDS: Message("chose {selected} where the camera saw more than one kind"),
    FlagCode.CHEAPER_MISMATCH: Message(
        "chose the cheaper {selected} where the camera saw {detected}"
    ),
    FlagCode.MISMATCH: Message("chose {selected} where the camera saw {detected}"),
    FlagCode.TARED_PRODUCE: Message(
        "bought {selected} after taring what the camera saw as {detected}"
    ),
    FlagCode.IMPLAUSIBLE_COUNT: Message(
        "confirmed a count of {selected} that the weight contradicts"
    ),
}

STEP_CALIBRATE = Prompt(
    Message("Calibrate the scale"),
    Message("Use Set-up, with a known weight."),
)
STEP_PRODUCTS = Prompt(
    Message("Put products on sale"),
    Message("Use Set-up, or the back office."),
)
STEP_CURRENCY = Prompt(
    Message("The prices are in another currency"),
    Message("Run “kiosk prices currency” to resolve it."),
)
STEP_CHECK = Prompt(
    Message("Make a check weighing"),
    Message("Use Set-up, with a known weight."),
)
STEP_DISK = Prompt(
    Message("Make room on the disk, or replace it"),
    Message(
        "No sale could be saved: {error_message}. The kiosk opens by itself once the disk can be "
        "written. If it is read-only, switch off and on; if that recurs, the card is worn out."
    ),
)
