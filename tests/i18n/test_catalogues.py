import re

import pytest

from kiosk.domain.language import Language
from kiosk.i18n.catalogues import (
    LOCALES_DIRECTORY,
    SOURCE_LANGUAGE,
    compile_catalogue,
    load_catalogue,
    read_catalogue,
)
from kiosk.i18n.extraction import extract_messages, update_catalogue

TRANSLATED_LANGUAGES = [language for language in Language if language is not SOURCE_LANGUAGE]
POLISH_CATALOGUE = r"""
msgid ""
msgstr ""
"Language: pl\n"
"Content-Type: text/plain; charset=utf-8\n"
"Plural-Forms: nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n<12 || n>14) ? 1 : 2);\n"

msgid "{count} piece"
msgid_plural "{count} pieces"
msgstr[0] "{count} sztuka"
msgstr[1] "{count} sztuki"
msgstr[2] "{count} sztuk"
"""


@pytest.fixture(scope="module")
def template():
    return extract_messages()


def list_keys(catalogue):
    return {(entry.context, entry.id) for entry in catalogue if entry.id}


def find_fixed_tokens(text):
    """Return the placeholders, stray braces, HTML, and the quote that would end an attribute."""
    return set(re.findall(r'\{[^{}]*\}|<[^<>]*>|[{}<>"]', text))


def test_catalogue_files_match_languages():
    assert {path.stem for path in LOCALES_DIRECTORY.iterdir()} == set(TRANSLATED_LANGUAGES)


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_catalogue_is_complete(template, language):
    catalogue = load_catalogue(language)
    assert list_keys(catalogue) == list_keys(template), "run python -m kiosk.i18n.extraction"
    for entry in filter(lambda entry: entry.id, catalogue):
        translations = entry.string if entry.pluralizable else [entry.string]
        assert len(translations) == (catalogue.num_plurals if entry.pluralizable else 1), entry.id
        assert all(translations) and not entry.fuzzy, entry.id


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_translations_keep_placeholders_markup_and_commands(language):
    for entry in filter(lambda entry: entry.id, load_catalogue(language)):
        msgid = entry.id[-1] if entry.pluralizable else entry.id
        for translation in filter(None, entry.string if entry.pluralizable else [entry.string]):
            assert find_fixed_tokens(translation) == find_fixed_tokens(msgid), msgid
            assert all(command in translation for command in re.findall("`[^`]+`", msgid)), msgid


def test_update_catalogue_adds_module_and_template_messages(tmp_path):
    (tmp_path / "words.py").write_text(
        'COUNT = Message("{count} piece", "{count} pieces")\n'
        'VERB = Message("Or" "der", context="verb")\n'
    )
    (tmp_path / "page.html").write_text(
        '{{ _("Hello {name}", name=x) }}{{ ngettext("A day", "Days", n) }}'
        '{{ pgettext("noun", "Order") }}'
    )
    (path := tmp_path / "pl.po").write_text(POLISH_CATALOGUE + '\nmsgid "Old"\nmsgstr "Stary"\n')
    assert update_catalogue(path, extract_messages(tmp_path)) == 4
    assert list_keys(read_catalogue(path)) == {
        (None, ("{count} piece", "{count} pieces")),
        (None, ("A day", "Days")),
        (None, "Hello {name}"),
        ("verb", "Order"),
        ("noun", "Order"),
    }
    translations = compile_catalogue(read_catalogue(path))
    plural_forms = [translations.ngettext("{count} piece", "{count} pieces", n) for n in (1, 3, 5)]
    assert plural_forms == ["{count} sztuka", "{count} sztuki", "{count} sztuk"]
