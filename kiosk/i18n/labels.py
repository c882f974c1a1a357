"""Messages for printed labels, and for pre-packing. Translations are in `locales/`."""

from kiosk.i18n.message import Message

ORIGIN = Message("Origin: {origin}")
QUALITY_CLASS = Message("Class {quality_class}")
PACKED_ON = Message("Packed {date}")
USE_BY = Message("Use by {date}")
REGULAR_PRICE = Message("Was {price}")
KEY_IN_PRICE = Message("No barcode: the till keys in the total")
TEST_LABEL = Message("Test label")

PREPACK = Message("Pre-pack")
PRINT_LABEL = Message("Print the label")
PLACE_PACK = Message("Put a pack on the scale")
PRINTED_COUNT = Message(
    "{count} label printed; no sale is recorded", "{count} labels printed; no sale is recorded"
)
