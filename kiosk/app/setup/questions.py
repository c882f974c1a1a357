"""The set-up questions. To add one to both the screen and `kiosk setup`, add a row to QUESTIONS."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import partial

from babel.localtime import get_localzone

from kiosk.app.setup import regional
from kiosk.app.setup.draft import SettingsDraft
from kiosk.config.payment import REQUIRED_KEYS, list_available_methods
from kiosk.config.schema import HX711_DRIVERS
from kiosk.domain.language import Language
from kiosk.domain.weighing.limits import parse_weight
from kiosk.i18n import orders, setup
from kiosk.i18n.message import Message
from kiosk.i18n.translator import get_language_name

Choices = Mapping[str, Message | str]
"""Maps each answer to its label, in display order."""


class Topic(Enum):
    """A group of questions whose answers are validated and saved together."""

    SCREEN = auto()
    SHOP = auto()
    SCALE = auto()
    PAYMENT = auto()
    PRINTER = auto()


@dataclass(frozen=True, slots=True)
class Question:
    """Answers are text. An answer with several values separates them with commas."""

    topic: Topic
    key: str
    title: Message
    list_choices: Callable[[SettingsDraft], Choices] | None = None
    """None for free text."""
    parse_answer: Callable[[str], object] = str
    is_applicable: Callable[[SettingsDraft], bool] = lambda draft: True
    is_optional: bool = False
    """Whether the answer may be empty."""

    @property
    def is_multiple_choice(self) -> bool:
        return self.parse_answer is _parse_list

    @property
    def is_weight(self) -> bool:
        return self.parse_answer is parse_weight

    def get_answer(self, draft: SettingsDraft) -> str:
        """Return the current value of `key`, as the text that `apply_answer` accepts."""
        value = draft.get_value(self.key)
        if isinstance(value, tuple | list):
            return ", ".join(value)
        if isinstance(value, Decimal):
            return f"{value.normalize():f} g"
        if value is None:
            return str(get_localzone()) if self.key == "shop.timezone" else ""
        return str(value)

    def apply_answer(self, draft: SettingsDraft, answer: str) -> None:
        """Raises KioskError if `answer` is invalid."""
        if answer.strip() or self.get_answer(draft):
            draft.set_value(self.key, self.parse_answer(answer.strip()))


def _parse_list(answer: str) -> list[str] | None:
    return answer.lower().replace(",", " ").split() or None


def _parse_resolution(answer: str) -> object:
    return int(answer) if answer.isascii() and answer.isdigit() else answer


def _parse_printer_address(answer: str) -> str:
    return answer if answer.startswith("/") or "://" in answer else f"tcp://{answer}"


def _list_languages(draft: SettingsDraft) -> Choices:
    return {language.value: get_language_name(language) for language in Language}


def _list_locales(draft: SettingsDraft) -> Choices:
    return regional.list_locales(draft.get_value("screen.language"))


def _list_currencies(draft: SettingsDraft) -> Choices:
    language = draft.get_value("screen.language")
    return regional.list_currencies(draft.get_value("shop.locale"), language)


def _list_time_zones(draft: SettingsDraft) -> Choices:
    return regional.list_time_zones(draft.get_value("shop.locale"))


def _list_payment_methods(draft: SettingsDraft) -> Choices:
    methods = list_available_methods(draft.get_value("shop.currency"))
    return {method.value: orders.METHODS[method] for method in methods}


def _is_payment_key_required(key: str, draft: SettingsDraft) -> bool:
    return any(key in REQUIRED_KEYS[method] for method in draft.get_value("payment.methods"))


def _is_scale_certified(draft: SettingsDraft) -> bool:
    return draft.get_value("scale.driver") not in HX711_DRIVERS


def _has_printer(draft: SettingsDraft) -> bool:
    return bool(draft.get_value("label.printer") != "none")


# fmt: off
QUESTIONS = (
    Question(Topic.SCREEN, "screen.language", setup.ASK_LANGUAGE, _list_languages, str.lower),
    Question(Topic.SCREEN, "screen.languages", setup.ASK_OFFERED_LANGUAGES, _list_languages,
             _parse_list, is_optional=True),
    Question(Topic.SHOP, "shop.name", setup.ASK_NAME, is_optional=True),
    Question(Topic.SHOP, "shop.locale", setup.ASK_LOCALE, _list_locales, regional.parse_locale),
    Question(Topic.SHOP, "shop.currency", setup.ASK_CURRENCY, _list_currencies),
    Question(Topic.SHOP, "shop.timezone", setup.ASK_TIME_ZONE, _list_time_zones,
             regional.parse_time_zone),
    Question(Topic.SHOP, "scale.units", setup.ASK_UNITS, lambda _: setup.UNITS, str.lower),
    Question(Topic.SCALE, "scale.driver", setup.ASK_SCALE_DRIVER, lambda _: setup.SCALE_DRIVERS,
             str.lower),
    Question(Topic.SCALE, "scale.max_g", setup.ASK_CAPACITY, None, parse_weight,
             _is_scale_certified),
    Question(Topic.SCALE, "scale.interval_g", setup.ASK_INTERVAL, None, parse_weight,
             _is_scale_certified),
    Question(Topic.PAYMENT, "payment.methods", setup.ASK_PAYMENT, _list_payment_methods,
             _parse_list),
    *(
        Question(Topic.PAYMENT, f"payment.{key}", title,
                 is_applicable=partial(_is_payment_key_required, key))
        for key, title in setup.ASK_PAYMENT_DETAILS.items()
    ),
    Question(Topic.PAYMENT, "label.barcode", setup.ASK_BARCODE, lambda _: setup.BARCODE_LAYOUTS,
             str.lower),
    Question(Topic.PRINTER, "label.printer", setup.ASK_PRINTER, lambda _: setup.PRINTERS,
             str.lower),
    Question(Topic.PRINTER, "label.address", setup.ASK_PRINTER_ADDRESS, None,
             _parse_printer_address, _has_printer),
    Question(Topic.PRINTER, "label.paper", setup.ASK_PAPER, lambda _: setup.PAPERS, str.lower,
             _has_printer),
    Question(Topic.PRINTER, "label.dpi", setup.ASK_RESOLUTION,
             lambda _: {"203": "203 dpi", "300": "300 dpi"}, _parse_resolution, _has_printer),
)
# fmt: on
QUESTIONS_BY_KEY = {question.key: question for question in QUESTIONS}


def iter_questions(
    topic: Topic, draft: SettingsDraft, after: Question | None = None
) -> Iterator[Question]:
    """Yield the questions of `topic` that follow `after`, and that apply when they are reached."""
    start_index = QUESTIONS.index(after) + 1 if after else 0
    for question in QUESTIONS[start_index:]:
        if question.topic is topic and question.is_applicable(draft):
            yield question
