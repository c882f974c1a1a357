"""Decoding of text files that users save, whose encoding is not declared."""

from kiosk.util.errors import KioskError
from kiosk.util.message import Message

DEFAULT_LOCALE = "en_US"

_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")
_DEFAULT_CODE_PAGES = ("cp1252", "gb18030")
# The code pages that Windows programs write, by language or by language and script. Each further
# candidate makes a short file more likely to be misdetected.
_CODE_PAGES_BY_LANGUAGE = {
    language: code_pages
    for languages, code_pages in {
        "bs cs hr hu pl ro sk sl sq sr_Latn": ("cp1250", "cp1252"),
        "be bg mk ru sr uk": ("cp1251", "cp1252"),
        "el": ("cp1253", "cp1252"),
        "az tr": ("cp1254",),
        "he": ("cp1255", "cp1252"),
        "ar fa ur": ("cp1256", "cp1252"),
        "et lt lv": ("cp1257", "cp1252"),
        "vi": ("cp1258",),
        "th": ("cp874", "cp1252"),
        "ja": ("cp932", "cp1252"),
        "ko": ("cp949", "cp1252"),
        "zh_Hant": ("cp950", "cp1252"),
    }.items()
    for language in languages.split()
}


class DecodingError(KioskError):
    """The content is not text in the given encoding, or in any candidate encoding."""


def decode_text(content: bytes, locale: str = DEFAULT_LOCALE, encoding: str | None = None) -> str:
    """Decode `content` as `encoding`, or by default as Unicode or a code page of `locale`."""
    import chardet
    from babel import Locale

    parsed_locale = Locale.parse(locale)
    code_pages = _CODE_PAGES_BY_LANGUAGE.get(
        f"{parsed_locale.language}_{parsed_locale.script}",
        _CODE_PAGES_BY_LANGUAGE.get(parsed_locale.language, _DEFAULT_CODE_PAGES),
    )
    encoding = (
        encoding
        or chardet.detect(
            content,
            max_bytes=len(content) + 1,
            include_encodings=(*_UNICODE_ENCODINGS, *code_pages),
            no_match_encoding="utf-8",
            compat_names=False,
        )["encoding"]
    )
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        message = Message("it is not text in the encoding {encoding}")
        raise DecodingError(message.format(encoding=encoding or "utf-8")) from error
