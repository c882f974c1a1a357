"""Messages of the staff panel's closing-time markdown."""

from kiosk.i18n.message import Message

TITLE = Message("Mark down")
ALL_PRODUCE = Message("All fresh produce")
PERISHABLE = Message("Short shelf life")
ONE_PRODUCT = Message("One product")
MORE = Message("More categories")
END = Message("End markdown")
GROUP = Message("{name} ({count})")
PERCENT_OFF = Message("{percent}% off")
DURATION = Message("Off the usual price, until midnight. A lower offer still applies.")
STARTED = Message(
    "{count} product is {percent}% off until midnight",
    "{count} products are {percent}% off until midnight",
)
ENDED = Message("{count} markdown has ended", "{count} markdowns have ended")
