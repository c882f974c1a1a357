"""Messages for set-up on the kiosk's screen. Translations are in `locales/`."""

from kiosk.i18n.message import Message, Prompt

TITLE = Message("Set-up")
START = Message("Set up this kiosk")
OPEN_QUESTION = Prompt(Message("Open set-up?"), Message("The kiosk does not sell meanwhile."))
FINISH = Message("Start selling")
PIN_REQUIRED = Prompt(
    Message("Choose a staff PIN first"), Message("Without one, anybody could change the prices.")
)
TO_DO = Message("To do")
OPTIONAL = Message("Optional")
IS_DONE = Message("Done")
SEARCH = Message("Search")

SCREEN = Message("Language")
SHOP = Message("Shop")
PIN = Message("Staff PIN")
SCALE = Message("Scale")
CAMERA = Message("Camera")
PAYMENT = Message("Payment")
PRINTER = Message("Printer")
PRICES = Message("Prices")
OFFICE = Message("Back office")
ROTATE = Message("Turn the screen")

ASK_LANGUAGE = Message("Which language does the screen start in?")
ASK_OFFERED_LANGUAGES = Message("Which languages may customers switch to?")
ASK_NAME = Message("What is the shop called?")
ASK_LOCALE = Message("Which country is the shop in?")
ASK_CURRENCY = Message("Which currency?")
ASK_TIME_ZONE = Message("Which time zone?")
ASK_UNITS = Message("Which weights?")
UNITS = {"kg": Message("Kilograms"), "lb": Message("Pounds")}
ASK_PAYMENT = Message("How do customers pay? Tap up to three")
ASK_PAYMENT_DETAILS = {
    "payee": Message("The account holder's name"),
    "iban": Message("The account's IBAN"),
    "upi_id": Message("The shop's UPI ID"),
    "pix_key": Message("The shop's Pix key"),
    "city": Message("The account holder's city"),
    "link": Message("The payment link, with its amount placeholder"),
    "static_code": Message("The text of the shop's own QR code"),
}
ASK_BARCODE = Message("Which barcodes does the till read?")
BARCODE_LAYOUTS = {
    "odoo-price": Message("Odoo, with the price"),
    "odoo-price-minor": Message("Odoo, with a price rule of your own"),
    "odoo-weight": Message("Odoo, with the weight"),
    "swedish-price": Message("Swedish, with the price"),
    "swedish-weight": Message("Swedish, with the weight"),
    "uk-price": Message("UK, with the price"),
    "german-price": Message("German, with the price"),
    "us-upc": Message("US UPC, with the price"),
    "none": Message("No barcodes"),
}
ASK_SCALE_DRIVER = Message("Which scale is connected?")
SCALE_DRIVERS = {
    "spi": Message("Load cell (HX711 on SPI)"),
    "gpio": Message("Load cell (HX711 on GPIO)"),
    "toledo-8217": Message("Certified: Mettler Toledo 8217"),
    "nci": Message("Certified: NCI"),
    "cas": Message("Certified: CAS"),
    "mt-sics": Message("Certified: MT-SICS"),
    "usb-hid": Message("Certified: USB HID"),
}
ASK_CAPACITY = Message("The scale's capacity (Max)")
ASK_INTERVAL = Message("The scale's interval (e)")
ASK_PRINTER = Message("Which label printer?")
PRINTERS = {
    "none": Message("No printer"),
    "escpos": Message("Receipt printer (ESC/POS)"),
    "zpl": Message("Zebra or similar (ZPL)"),
}
ASK_PRINTER_ADDRESS = Message("Its USB device, or its network address")
ASK_PAPER = Message("Which paper?")
PAPERS = {
    "continuous": Message("Continuous roll"),
    "58x40": Message("Labels, 58 × 40 mm"),
    "58x60": Message("Labels, 58 × 60 mm"),
}
ASK_RESOLUTION = Message("The printer's resolution")
TEST_LABEL_QUESTION = Prompt(Message("Print a test label?"), Message("It records no sale."))

CHOOSE_PIN = Message("Choose 4 to 12 digits")
REPEAT_PIN = Message("Enter it once more")
PIN_MISMATCH = Message("That is not the same PIN.")

TRY_SCALE = Message("Put something on the scale, and compare this reading with its own.")
SAME_CELL_QUESTION = Prompt(
    Message("Is this the load cell that was calibrated before?"),
    Message("If it is, one check weighing is enough."),
)
ASK_WEIGHT = Message("What does your known weight weigh?")
WEIGHT_HINT = Message("Best {weight} or more")
ASK_CHECK_WEIGHT = Message("Now a weight to check with")
CHECK_WEIGHT_HINT = Message("Best a different one")
EMPTY_PLATTER = Message("Take everything off the platter.")
EMPTY_PLATTER_AGAIN = Message("Take everything off again.")
PLACE_IN_MIDDLE = Message("Put the {weight} weight in the middle.")
MOVE_FRONT_LEFT = Message("Move it halfway to the front left corner.")
MOVE_BACK_LEFT = Message("Move it halfway to the back left corner.")
MOVE_BACK_RIGHT = Message("Move it halfway to the back right corner.")
MOVE_FRONT_RIGHT = Message("Move it halfway to the front right corner.")
CALIBRATED = Prompt(Message("The scale is calibrated"), Message("Take the weight off."))

DRAG_CORNERS = Message("Drag the corners until only the platter is inside.")

ADD_PRODUCT = Message("Add a product ({count} so far)")

EXPOSE_QUESTION = Prompt(
    Message("Open the back office to the shop's network?"),
    Message("Phones and PCs there can then sign in with its password."),
)
ASK_PASSWORD = Prompt(
    Message("Choose the back office's password"), Message("At least 8 characters")
)
CHANGE_PASSWORD = Message("Change the password")
SCAN_OFFICE_CODE = Message(
    "Scan this with a phone on the shop's network, to import a price list or see the sales. "
    "The phone warns about the kiosk's own certificate the first time."
)
