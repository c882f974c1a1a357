from collections import defaultdict
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import kiosk
from kiosk.domain import lexicon
from kiosk.domain.catalogue import NOT_PRODUCE
from kiosk.domain.kind_matching import MAX_SAMPLE_SIZE, KindMatcher

LANGUAGES = (*lexicon.LATIN_LANGUAGES, lexicon.CHINESE)
NAMES_BY_KIND = {
    "apple": "Pink Lady|Apples Rubens|Apple, Gala|Bag of apples|红富士苹果（大果）|Äpfel Elstar",
    "bell-pepper": "Orange peppers|Orange & yellow peppers|Paprika orange|Pimiento rojo",
    "cherimoya": "Custard apple",
    "chilli": "Red chillies|Scotch bonnet peppers|Peppers, hot|小米椒",
    "grapefruit": "葡萄柚|Pink grapefruit|Pamplemousse rose",
    "lemongrass": "Lemon grass|Zitronengras",
    "lime": "Citron vert|Limão taiti|青柠",
    "lotus-root": "莲藕(粉藕)",
    "mandarin": "Easy peelers|Satsumas 1kg net|砂糖橘",
    "mango": "Chaunsa mango|Mango Peru",
    "mushroom": "Chestnut mushrooms|Mushrooms chestnut|Champignons de Paris",
    "orange": "Oranges for juice|Saftorangen|Naranja de zumo|Oranges à jus",
    "peanut": "Roasted salted monkey nuts",
    "pomegranate": "Granatäpfel|Granada",
    "potato": "Pommes de terre nouvelles|Kartoffeln festkochend|Maris Piper 25kg|Potato Rose",
    "red-cabbage": "Cabbage (red)|Red pointed cabbage|Chou rouge",
    "shallot": "Banana shallots|Shallots, banana",
    "sweet-potato": "Sweet potatoes|Batata-doce|Süßkartoffeln",
    "tomato": "Cherry tomatoes|Tomato cherry|Tomato, beef|Tomates cerises|Bio-Rispentomaten",
    NOT_PRODUCE: "Apple juice|Dried apricots|Carrier bag|Carrot and coriander soup|Apfelsaft|"
    "Jus de pomme|Zumo de naranja|Tomates séchées|苹果汁|葡萄干|Daffodils",
    None: "Banana blossom|Pineapple sage|Banana zzz|Jerusalem artichokes|Apples and pears|"
    "Apple, juice|Fleur de courgette|Ananas-Salbei|Cucamelons|红薯叶|Pepino|Custard|=1+2|",
}


def build_rows(names_by_plu):
    return [{"plu": str(plu), "name": name} for plu, name in names_by_plu.items()]


def match_rows(names_by_plu):
    rows = build_rows(names_by_plu)
    return list(map(KindMatcher(rows).match_row, rows))


@pytest.mark.parametrize(("expected_kind", "names"), NAMES_BY_KIND.items())
def test_match_name_uses_head_noun(expected_kind, names):
    kinds = {name: KindMatcher().match_name(name) for name in names.split("|")}
    assert kinds == dict.fromkeys(kinds, expected_kind)


def test_list_language_resolves_ambiguous_name():
    assert match_rows({1: "Pepino", 2: "Manzanas", 3: "Cebolla"})[0] == "cucumber"
    assert match_rows({1: "Raisins", 2: "Poires", 3: "Oignons"})[0] == "grape"
    assert match_rows({1: "Raisins", 2: "Pears", 3: "Onions"})[0] == NOT_PRODUCE


def test_long_list_matches_like_single_names():
    names = [name for names in NAMES_BY_KIND.values() for name in names.split("|")]
    names.remove("Pepino")
    padding = {f"p{index}": f"Leeks {index}" for index in range(MAX_SAMPLE_SIZE)}
    kinds = match_rows(dict(enumerate(names)) | padding)
    assert kinds[: len(names)] == list(map(KindMatcher().match_name, names))


def test_plu_counts_when_other_plus_agree_with_names():
    standard_rows = {4011: "Bananas", 4053: "Lemons", 4062: "Cucumber"}
    assert match_rows({94135: "House special"} | standard_rows)[0] == "apple"
    assert match_rows({4135: "House special"})[0] is None
    own_rows = {4011: "Leeks", 4053: "Plums", 4062: "Garlic", 4664: "Figs"}
    assert match_rows({4135: "House special"} | own_rows) == [None, "leek", "plum", "garlic", "fig"]


@pytest.mark.parametrize("name", ["Banana blossom", "Samphire", "Leek zzz"])
def test_plu_does_not_override_name(name):
    rows = {4186: name, 4011: "Bananas", 4053: "Lemons", 4062: "Cucumber", 4135: "Apples"}
    assert match_rows(rows)[0] is None


def test_plus_count_in_unsupported_language_unless_sequential():
    names = ["Jabłka", "Cytryny", "Ogórki", "Marchew", "Czosnek"]
    kinds = match_rows(dict(zip([4135, 4053, 4062, 4562, 4608], names, strict=True)))
    assert kinds == ["apple", "lemon", "cucumber", "carrot", "garlic"]
    for step in (1, 10):
        assert not any(match_rows({4020 + step * index: name for index, name in enumerate(names)}))


def test_lexicon_has_exactly_the_kinds_of_the_taxonomy():
    taxonomy = yaml.safe_load((Path(kiosk.__file__).parent / "training/taxonomy.yaml").read_text())
    assert set(lexicon.list_kinds()) == set(taxonomy)
    kinds = {entry.kind for code in LANGUAGES for entry in lexicon.load_lexicon(code).values()}
    kinds |= set(lexicon.load_standard_plu_codes().values())
    assert kinds - set(taxonomy) == {None, NOT_PRODUCE, lexicon.UNLISTED}


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_term_has_two_meanings_in_one_language(language):
    entries = defaultdict(set)
    for term, entry in lexicon.iter_terms(language):
        entries[lexicon.build_key(term, language)].add(entry)
    assert [key for key, meanings in entries.items() if len(meanings) > 1] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_noun_matches_its_kind_in_a_list_of_its_language(language):
    nouns = [item for item in lexicon.iter_terms(language) if item[1].role is lexicon.Role.NOUN]
    kinds = match_rows({f"p{index}": term for index, (term, _) in enumerate(nouns)})
    mismatches = [
        (term, kind)
        for (term, entry), kind in zip(nouns, kinds, strict=True)
        if (kind or lexicon.UNLISTED) != entry.kind
    ]
    assert mismatches == []


@given(st.text(max_size=100))
def test_match_name_accepts_any_text(name):
    assert KindMatcher().match_name(name) in (None, NOT_PRODUCE, *lexicon.list_kinds())
