"""The language of a request, and the gettext functions of the templates."""

from typing import Any

from babel import negotiate_locale
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from kiosk.domain.language import Language
from kiosk.i18n.catalogues import get_template, translate_text, translate_values
from kiosk.i18n.translator import get_language_name
from kiosk.util.message import FormattedMessage, Message

LANGUAGE_COOKIE_NAME = "kiosk_language"
LANGUAGE_COOKIE_MAX_AGE_S = 365 * 24 * 3600

router = APIRouter()


@router.get("/language/{language}")
def select_language(language: Language) -> Response:
    """Override the browser's language. It needs no session, so that the sign-in page can use it."""
    response = RedirectResponse("/", 303)
    response.set_cookie(
        LANGUAGE_COOKIE_NAME, language.value, LANGUAGE_COOKIE_MAX_AGE_S, httponly=True
    )
    return response


def negotiate_language(request: Request, default: Language) -> Language:
    """Return the language in the cookie, or else the first supported one in Accept-Language."""
    preferences = [
        request.cookies.get(LANGUAGE_COOKIE_NAME, ""),
        *request.headers.get("accept-language", "").split(","),
    ]
    tags = [preference.partition(";")[0].strip().lower() for preference in preferences]
    return Language(negotiate_locale(tags, list(Language), sep="-", aliases={}) or default)


@pass_context
def translate_output(context: Context, value: object) -> object:
    """Jinja's `finalize` hook: translate each `Message` or `FormattedMessage` that is output."""
    if isinstance(value, Message):
        value = value.format()
    if isinstance(value, FormattedMessage):
        return translate_text(context["language"], value)
    return value


def _render_message(context: Context, message: Message, values: dict[str, Any]) -> Markup:
    """Translate `message`, which may contain HTML, and substitute `values`, which are escaped."""
    language = context["language"]
    template = Markup(get_template(language, message, values.get("count")))
    return template.format_map(translate_values(language, values))


@pass_context
def _gettext(context: Context, msgid: str, /, **values: Any) -> Markup:
    return _render_message(context, Message(msgid), values)


@pass_context
def _pgettext(context: Context, msgctxt: str, msgid: str, /, **values: Any) -> Markup:
    return _render_message(context, Message(msgid, context=msgctxt), values)


@pass_context
def _ngettext(context: Context, msgid: str, plural: str, count: int, /, **values: Any) -> Markup:
    return _render_message(context, Message(msgid, plural), {"count": count, **values})


TEMPLATE_GLOBALS = {
    "_": _gettext,
    "pgettext": _pgettext,
    "ngettext": _ngettext,
    "language_names": {language: get_language_name(language) for language in Language},
}
