import os
import subprocess
import sys

import pytest

from kiosk.config.settings import SETTINGS_FILE, load_settings
from kiosk.util.errors import KioskError
from kiosk.util.text_encoding import DecodingError, decode_text


@pytest.mark.parametrize(
    ("locale", "code_page", "names"),
    [
        ("pt_BR", "cp1252", "Maçã"),
        ("en_US", "cp1252", "Maçã"),
        ("en_US", "cp1252", "Piña"),
        ("en_US", "gbk", "大白菜"),
        ("de_DE", "gbk", "香蕉 苹果"),
        ("zh_CN", "cp1252", "Crème"),
        ("zh_CN", "gbk", "香蕉 苹果 藠头"),
        ("zh_TW", "big5", "香蕉 高麗菜"),
        ("zh_HK", "big5", "蘋果"),
        ("ja_JP", "shift_jis", "バナナ"),
        ("ru_RU", "cp1251", "Яблоки"),
        ("pl_PL", "cp1250", "Jabłka"),
        ("tr_TR", "cp1254", "Soğan"),
        ("el_GR", "cp1253", "Πατάτες"),
        ("he_IL", "cp1255", "תפוחים"),
        ("ar_EG", "cp1256", "تفاح طماطم"),
        ("lt_LT", "cp1257", "Bulvės"),
        ("vi_VN", "cp1258", "Dưa leo"),
        ("th_TH", "cp874", "มะม่วง"),
        ("ko_KR", "cp949", "사과"),
    ],
)
def test_unicode_and_code_page_of_locale_are_detected(locale, code_page, names):
    text = "plu,name,price\n" + "".join(f"4011,{name},1.79\n" for name in names.split())
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        assert decode_text(text.encode(encoding), locale) == text


def test_whole_content_is_examined():
    text = "4011,Banana\n" * 30_000 + "4053,Crème\n"
    assert decode_text(text.encode("cp1252")) == text


def test_explicit_encoding_overrides_detection():
    assert decode_text("Äpfel".encode("mac-roman"), encoding="mac-roman") == "Äpfel"
    for encoding in ("utf-8", "klingon", "hex"):
        with pytest.raises(DecodingError, match=encoding):
            decode_text(b"\x80pfel", encoding=encoding)


def test_settings_in_code_page_are_refused_with_hint(data_directory):
    (data_directory / SETTINGS_FILE).write_bytes("shop:\n  name: Müller\n".encode("cp1252"))
    with pytest.raises(KioskError, match="save it as UTF-8"):
        load_settings(data_directory)


def test_command_prints_non_ascii_name_in_ascii_locale(tmp_path):
    (path := tmp_path / "list.csv").write_text("plu,name,unit,price\n4135,Äpfel,kg,2.10\n", "utf-8")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "kiosk", "prices", "import", path]
    result = subprocess.run(command, env=environment, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
