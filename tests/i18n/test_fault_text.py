import pickle
import re
from collections import defaultdict

import pytest

from kiosk.app.configuration import build_translator
from kiosk.config.settings import Settings
from kiosk.domain.device_faults import MESSAGE_TEMPLATES, DeviceFault, FaultCode
from kiosk.domain.language import Language
from kiosk.domain.review_flag import FlagCode, ReviewFlag
from kiosk.i18n.fault_text import translate_fault
from kiosk.util.errors import KioskError
from tests.support.checkout import PRICING
from tests.support.shop import NOON

GERMAN = Language.GERMAN


def make_fault(code):
    names = re.findall(r"\{(\w+)", MESSAGE_TEMPLATES[code].msgid)
    values = defaultdict(lambda: 7, error=OSError("Permission denied"))
    return DeviceFault(code, {name: values[name] for name in names})


@pytest.mark.parametrize("language", sorted(set(Language) - {Language.ENGLISH}))
def test_device_fault_is_translated_alike_from_message_and_heartbeat(language):
    for code in FaultCode:
        text = str(KioskError(str(make_fault(code))))
        translation = translate_fault(language, text)
        assert translation != text and "Permission denied" not in translation, code
        assert translate_fault(language, "".join(text)) == translation, code


def test_joined_faults_and_nested_causes_are_translated():
    text = (
        "no answer from the back office at shop:7450 (Connection refused); check that "
        "`kiosk serve` is running; the model is loading"
    )
    assert translate_fault(GERMAN, text) == (
        "keine Antwort vom Backoffice unter shop:7450 (Verbindung abgelehnt); prüfen Sie, ob "
        "`kiosk serve` läuft; das Modell wird geladen"
    )


@pytest.mark.parametrize("text", ["Orange", "a {cause} of 100% nobody knows", "", "x; " * 9000])
def test_unknown_text_is_unchanged(text):
    assert translate_fault(GERMAN, text) == text


def test_formatted_message_survives_pickling():
    text = pickle.loads(pickle.dumps(str(make_fault(FaultCode.ZERO_OFFSET))))
    assert text.message == MESSAGE_TEMPLATES[FaultCode.ZERO_OFFSET]


def test_flag_names_detected_kind_in_language():
    translator = build_translator(Settings(), PRICING.limits, GERMAN)
    flag = ReviewFlag(FlagCode.MISMATCH, "Gala", "carrot")
    assert translator.format_flag(flag) == "wählte Gala, die Kamera sah aber Karotte"


@pytest.mark.parametrize(
    ("locale", "shop_language", "language", "expected"),
    [
        ("en_IE", "en", "en", "€1,234.50 10 Mar 2027"),
        ("en_IE", "en", "de", "1.234,50 € 10.03.2027"),
        ("en_IE", "en", "fr", "1 234,50 € 10 mars 2027"),
        ("en_IE", "en", "zh", "€1,234.50 2027年3月10日"),
        ("de_DE", "de", "es", "1.234,50 € 10 mar 2027"),
        ("de_DE", "en", "en", "1.234,50 € 10 Mar 2027"),
        ("pt_PT", "pt", "pt", "1 234,50 € 10/03/2027"),
    ],
)
def test_formats_follow_language_except_numbers_in_shop_language(
    locale, shop_language, language, expected
):
    settings = Settings(
        shop={"locale": locale, "currency": "EUR"}, screen={"language": shop_language}
    )
    translator = build_translator(settings, PRICING.limits, Language(language))
    text = f"{translator.format_money(123450)} {translator.format_date(NOON.date())}"
    assert " ".join(text.split()) == expected
