"""Builds domain configuration and formatters from the settings.

Short commands import this module, so it must not import devices, vision, storage or the UI.
"""

from kiosk.config.settings import Settings
from kiosk.domain.catalogue import Unit
from kiosk.domain.checkout.state import CheckoutConfig, Container
from kiosk.domain.language import Language
from kiosk.domain.pricing import PricingConfig
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.i18n.formatting import ReportFormatter
from kiosk.i18n.locale_selection import select_locale
from kiosk.i18n.translator import Translator


def build_pricing_config(settings: Settings, limits: WeighingLimits) -> PricingConfig:
    return PricingConfig(settings.shop.currency, limits, settings.label.barcode)


def build_checkout_config(settings: Settings, limits: WeighingLimits) -> CheckoutConfig:
    screen = settings.screen
    return CheckoutConfig(
        pricing=build_pricing_config(settings, limits),
        language=screen.language,
        other_languages=screen.languages,
        containers=tuple(
            Container(container.name, container.names, container.tare_g)
            for container in screen.containers
        ),
        wake_on_load=settings.camera.wake_on == "load",
        auto_confirm_s=screen.auto_confirm_s,
        inactivity_timeout_s=screen.abandon_s,
        recognition_timeout_s=screen.look_s,
        handover_timeout_s=screen.handover_s,
        hold_timeout_s=screen.hold_s,
        payment=settings.payment.to_config(),
        has_printer=settings.label.printer != "none",
    )


def build_translator(settings: Settings, limits: WeighingLimits, language: Language) -> Translator:
    """The shop's own language formats numbers as `shop.locale` does, to match the shelf labels."""
    locale = settings.shop.locale
    if language is not settings.screen.language:
        locale = select_locale(language, locale)
    return Translator(language, locale, settings.shop.currency_spec, limits, settings.shop.locale)


def build_formatter(settings: Settings) -> ReportFormatter:
    shop = settings.shop
    weight_unit = Unit(settings.scale.units)
    return ReportFormatter(shop.currency_spec, shop.zone_info, shop.locale, weight_unit)
