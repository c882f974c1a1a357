"""Messages for orders, payment, receipts and closing the day."""

from kiosk.domain.order_event import OrderStatus
from kiosk.domain.payment import PaymentMethod
from kiosk.i18n.message import Message, Prompt

METHODS = {
    PaymentMethod.TILL: Message("At the till"),
    PaymentMethod.CASH: Message("Cash"),
    PaymentMethod.EPC: Message("Bank transfer"),
    PaymentMethod.UPI: Message("UPI"),
    PaymentMethod.PIX: Message("Pix"),
    PaymentMethod.LINK: Message("Payment link"),
    PaymentMethod.STATIC: Message("Payment app"),
}
STATUSES = {
    OrderStatus.OPEN: Message("Open", context="order status"),
    OrderStatus.FINISHED: Message("Finished", context="order status"),
    OrderStatus.ABANDONED: Message("Abandoned", context="order status"),
    OrderStatus.DECLARED: Message("Declared paid", context="order status"),
    OrderStatus.REJECTED: Message("Not received", context="order status"),
    OrderStatus.PAID: Message("Paid", context="order status"),
}

IS_THIS_YOURS = Message("Is this your basket?")
IS_ONE_YOURS = Message("Is one of these yours?")
RESUME = Message("Yes, it's mine")
START_NEW = Message("No, start a new basket")
EARLIER_BASKET = Message("Earlier basket")
START_AGAIN = Message("Start again")
NOT_FINISHED = Prompt(
    Message("That could not be saved"),
    Message("Your basket is safe. Try again, or ask a member of staff."),
)

ORDER_CODE = Message("Order {code}")
SCAN_TO_PAY = Message("Scan to pay")
_SCAN_WITH_BANK_APP = Message("Scan the code with your banking app.")
SCAN_HINTS = {
    PaymentMethod.EPC: _SCAN_WITH_BANK_APP,
    PaymentMethod.UPI: Message("Scan the code with any UPI app."),
    PaymentMethod.PIX: _SCAN_WITH_BANK_APP,
    PaymentMethod.LINK: Message("Scan the code with your phone's camera."),
    PaymentMethod.STATIC: Message("Scan the code with your payment app, and type this amount."),
}
DECLARE_PAID = Message("I have paid")
CANCEL_ORDER = Message("Cancel order")
TO_PAY = Message("To pay")
EXACT_AMOUNT = Message("Exact")
OTHER_AMOUNT = Message("Or type the cash given")
TAKE_CASH = Message("Take {amount}")
CASH_GIVEN = Message("Cash given")
CHANGE = Message("Change", context="money given back")
THANK_YOU = Message("Thank you!")
RECEIPT = Message("Receipt")
MULTI_BUY_SAVING = Message("Multi-buy saving")
SAVED = Message("You save {amount}")
REFUNDED_LINE = Message("Refunded: {name}")
VAT_INCLUDED = Message("VAT {rate} in {gross}")
NO_VAT_RATE = Message("No VAT rate")

ORDERS = Message("Orders")
NO_ORDERS = Message("No orders yet today.")
FIND_ORDER = Message("Find by code")
FIND = Message("Find")
ORDER_NOT_FOUND = Message(
    "this kiosk has no order {code}; if another kiosk sold it, look there or in the back office"
)
CONFIRM_PAYMENT = Message("Money received")
CONFIRM_PAYMENT_QUESTION = Message("Has {amount} been received?")
REJECT_PAYMENT = Message("Not received")
REJECT_PAYMENT_QUESTION = Prompt(
    Message("Has {amount} not arrived?"),
    Message("The order will leave the takings. You can still confirm it later."),
)
PRINT = Message("Print")
REFUND = Message("Refund")
REFUNDED = Message("Refunded")
REFUND_QUESTION = Message("Refund {amount}?")
REFUND_DONE = Prompt(Message("Give back {amount}"), Message("The refund has been recorded."))

CLOSE_DAY = Message("Close the day")
TAKINGS = Message("Takings")
REFUNDS = Message("Refunds, already deducted")
UNCONFIRMED = Message("Declared paid, still to confirm")
UNPAID = Message("Weighed but not paid")
DAY_TITLE = Message("Takings on {date}")
DAY_BEFORE = Message("Day before")
CONFIRM_PAYMENTS = Message("Confirm payments")
