"""The shop services and recognizer for commands that price, recognise or teach."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.app.bootstrap import create_recognizer, open_shop
from kiosk.app.configuration import build_pricing_config, build_translator
from kiosk.app.shop.services import ShopServices
from kiosk.config.paths import get_data_directory
from kiosk.config.settings import Settings, load_settings
from kiosk.domain.catalogue import Catalogue, Product
from kiosk.domain.language import Language
from kiosk.domain.pricing import RejectReason, price_line
from kiosk.domain.recognition import Recognition
from kiosk.domain.sale import Line
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.i18n.translator import Translator
from kiosk.storage.calibration_log import load_weighing_limits
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.app.recognition.recognizer import Recognizer


@dataclass
class CommandContext:
    data_directory: Path
    settings: Settings
    shop: ShopServices
    catalogue: Catalogue

    @cached_property
    def recognizer(self) -> "Recognizer":
        return create_recognizer(self.data_directory, self.settings, self.shop.examples)

    @cached_property
    def weighing_limits(self) -> WeighingLimits:
        return load_weighing_limits(self.data_directory, self.settings.scale)

    @property
    def translator(self) -> Translator:
        return build_translator(self.settings, self.weighing_limits, Language.ENGLISH)

    def recognize_file(self, image_path: Path) -> Recognition:
        from kiosk.vision.images import read_image

        image = read_image(image_path)
        self.recognizer.sync_embeddings()
        return self.recognizer.recognize_image(image, self.catalogue)

    def price_product(self, product: Product, gross_g: Decimal, count: int) -> Line:
        """Return the priced line; raise KioskError with the screen's message if it is rejected."""
        pricing = build_pricing_config(self.settings, self.weighing_limits)
        result = price_line(product, gross_g, pricing, count)
        if isinstance(result, RejectReason):
            title, hint = self.translator.format_rejection(result, product, pricing)
            raise KioskError(f"{product.name}: {title}. {hint}")
        return result

    def get_product(self, plu: str) -> Product:
        if product := self.catalogue.by_plu.get(plu.strip()):
            return product
        raise KioskError(f"no product has the PLU {plu}; add it with `kiosk prices set {plu}`")


@contextmanager
def open_command_context() -> Iterator[CommandContext]:
    """Open the shop and refresh its prices; on failure, warn on stderr and use the cache."""
    data_directory = get_data_directory()
    settings = load_settings(data_directory)
    with open_shop(data_directory, settings) as shop:
        if not shop.prices.refresh_prices():
            error_message = shop.get_status().price_error_message or "the refresh timed out"
            if shop.prices.get_catalogue().has_wrong_currency:
                raise KioskError(error_message)
            print(f"kiosk: using this kiosk's copy of the prices: {error_message}", file=sys.stderr)
        elif shop.examples.list_unidentified():
            # On failure those examples stay suspended, which is safe.
            with suppress(KioskError):
                shop.sync.resolve_identities()
        yield CommandContext(data_directory, settings, shop, shop.prices.get_catalogue())
