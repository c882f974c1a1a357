"""The drawing of each kind. A kind that no drawing resembles has none, so that none misleads."""

import re
from typing import NamedTuple

from kiosk.domain.catalogue import Product


class KindIcon(NamedTuple):
    shape: str = ""
    """Selects `produce-<shape>.svg`, which is drawn in `color`; empty if no shape is accurate."""
    color: str = ""
    emoji: str = ""
    """Preferred to `shape` if an emoji font is installed."""


KIND_ICONS = {
    "apple": KindIcon("round", "#D8392E", "🍎"),
    "apricot": KindIcon("round", "#F5A742"),
    "asparagus": KindIcon("asparagus", "#8DB85A"),
    "aubergine": KindIcon("courgette", "#4B2560", "🍆"),
    "avocado": KindIcon("oval", "#3C5526", "🥑"),
    "banana": KindIcon(emoji="🍌"),
    "basil": KindIcon("sprig", "#4FA83D"),
    "beetroot": KindIcon("root", "#76203F"),
    "bell-pepper": KindIcon("pepper", "#DC3328"),
    "blackberry": KindIcon("drupelets", "#43305A"),
    "blueberry": KindIcon("berries", "#4A5CA8", "🫐"),
    "bok-choy": KindIcon(emoji="🥬"),
    "broccoli": KindIcon(emoji="🥦"),
    "brussels-sprout": KindIcon("berries", "#7DB350"),
    "butternut-squash": KindIcon("squash", "#EBBB78"),
    "cabbage": KindIcon("head", "#A9CF7E"),
    "carrot": KindIcon("taproot", "#F07F1E", "🥕"),
    "cassava": KindIcon("tuber", "#7C5636"),
    "cauliflower": KindIcon("cauliflower", "#F4EDD2"),
    "celeriac": KindIcon("root", "#D8C9A0"),
    "celery": KindIcon("stalks", "#B4D67C"),
    "chard": KindIcon("leaf", "#3B7D3A"),
    "cherry": KindIcon("berries", "#A3122B", "🍒"),
    "chestnut": KindIcon(emoji="🌰"),
    "chilli": KindIcon(emoji="🌶️"),
    "chives": KindIcon("grass", "#3F8F3A"),
    "coconut": KindIcon("oval", "#70492B", "🥥"),
    "coriander": KindIcon("sprig", "#62B348"),
    "corn": KindIcon(emoji="🌽"),
    "cranberry": KindIcon("berries", "#B01E36"),
    "cucumber": KindIcon("courgette", "#3F8438", "🥒"),
    "currant": KindIcon("grapes", "#D42A3A"),
    "daikon": KindIcon("taproot", "#F4F2E6"),
    "date": KindIcon("oval", "#6B3720"),
    "egg": KindIcon("oval", "#EBCBA4", "🥚"),
    "fennel": KindIcon("fennel", "#EEF3D6"),
    "fig": KindIcon("fig", "#623866"),
    "garlic": KindIcon("onion", "#F1EADC", "🧄"),
    "ginger": KindIcon(emoji="🫚"),
    "gooseberry": KindIcon("berries", "#B3D06A"),
    "grape": KindIcon("grapes", "#74398A"),
    "grapefruit": KindIcon("round", "#F4875A"),
    "green-bean": KindIcon("beans", "#5EA345"),
    "guava": KindIcon("round", "#A8CB5C"),
    "hazelnut": KindIcon("berries", "#A66A35"),
    "kale": KindIcon("leaf", "#2F6A45"),
    "kiwi": KindIcon("oval", "#8B6B3A", "🥝"),
    "kohlrabi": KindIcon("root", "#B9D98A"),
    "kumquat": KindIcon("oval", "#F6921E"),
    "leek": KindIcon("leek"),
    "lemon": KindIcon("oval", "#F6DA35", "🍋"),
    "lemongrass": KindIcon("grass", "#C3CF82"),
    "lettuce": KindIcon("head", "#8FCB52"),
    "lime": KindIcon("oval", "#6DB33A"),
    "longan": KindIcon("berries", "#C49A5A"),
    "lychee": KindIcon("berries", "#DA5A62"),
    "mandarin": KindIcon("round", "#F6821E", "🍊"),
    "mango": KindIcon("oval", "#F29B38", "🥭"),
    "melon": KindIcon("round", "#CBD583", "🍈"),
    "mint": KindIcon("sprig", "#4DB06A"),
    "mulberry": KindIcon("drupelets", "#5A2444"),
    "mushroom": KindIcon("mushroom", "#E6D9C2"),
    "napa-cabbage": KindIcon(emoji="🥬"),
    "nectarine": KindIcon("round", "#E5533A"),
    "onion": KindIcon("onion", "#D69A4C", "🧅"),
    "orange": KindIcon("round", "#F6921E", "🍊"),
    "papaya": KindIcon("oval", "#EFA93A"),
    "parsley": KindIcon("sprig", "#3B8C3A"),
    "parsnip": KindIcon("taproot", "#EBDDB0"),
    "passion-fruit": KindIcon("oval", "#5D2C4A"),
    "peach": KindIcon("round", "#F59468", "🍑"),
    "peanut": KindIcon(emoji="🥜"),
    "pear": KindIcon("fig", "#B5CC45", "🍐"),
    "peas": KindIcon("beans", "#6DB33A", "🫛"),
    "persimmon": KindIcon("round", "#F2762B"),
    "pineapple": KindIcon(emoji="🍍"),
    "plantain": KindIcon(emoji="🍌"),
    "plum": KindIcon("round", "#61306E"),
    "pomegranate": KindIcon("pomegranate", "#B5243A"),
    "pomelo": KindIcon("round", "#CFD860"),
    "potato": KindIcon("tuber", "#C79F63", "🥔"),
    "pumpkin": KindIcon("pumpkin", "#EC7C1C"),
    "quince": KindIcon("fig", "#EBCF45"),
    "radicchio": KindIcon("head", "#962A4C"),
    "radish": KindIcon("root", "#D93A63"),
    "raspberry": KindIcon("drupelets", "#DB3560"),
    "red-cabbage": KindIcon("head", "#7B3580"),
    "red-radish": KindIcon("root", "#D93A63"),
    "rhubarb": KindIcon("stalks", "#D9476A"),
    "rocket": KindIcon("sprig", "#478A3C"),
    "shallot": KindIcon("onion", "#BC7552"),
    "snow-pea": KindIcon("beans", "#86C255", "🫛"),
    "spinach": KindIcon("leaf", "#3F9140"),
    "spring-onion": KindIcon("spring-onion"),
    "strawberry": KindIcon(emoji="🍓"),
    "swede": KindIcon("root", "#B98A6A"),
    "sweet-potato": KindIcon("tuber", "#B05B48", "🍠"),
    "taro": KindIcon("tuber", "#80624A"),
    "tomato": KindIcon("round", "#E23D28", "🍅"),
    "turnip": KindIcon("root", "#E3CFE3"),
    "walnut": KindIcon("nut", "#C39A62"),
    "watercress": KindIcon("sprig", "#357F45"),
    "watermelon": KindIcon("oval", "#2F7A3C", "🍉"),
    "zucchini": KindIcon("courgette", "#2F5F2E"),
}

_GREEN = r"\b(green|gr[uü]n\w*|verdes?|verte?s?)\b|青|绿"
_RED = r"\b(red|rot\w{0,2}|roj[ao]s?|rouges?|vermelh[ao]s?|rox[ao]s?|moradas?)\b|红|紫"
_YELLOW = r"\b(yellow|gelb\w*|amarill[ao]s?|jaunes?|amarel[ao]s?)\b|黄"
_WHITE = r"\b(white|wei(ß|ss)\w*|blanc\w*|branc[ao]s?)\b|白"

# For a kind, the icons of the varieties that look different, by a pattern of their names.
_VARIETY_ICONS = {
    "apple": {f"{_GREEN}|granny|golden|bramley": KindIcon("round", "#8CC043", "🍏")},
    "asparagus": {_WHITE: KindIcon("asparagus", "#E6DDB8")},
    "bell-pepper": {
        _GREEN: KindIcon("pepper", "#4FA23B"),
        _YELLOW: KindIcon("pepper", "#F6C92C"),
        "orange|naranja|laranja": KindIcon("pepper", "#F6921E"),
    },
    "cabbage": {
        _RED: KIND_ICONS["red-cabbage"],
        _WHITE: KindIcon("head", "#D5E6B0"),
        "savoy|wirsing": KindIcon("head", "#5C9E4C"),
    },
    "chilli": {
        _GREEN: KindIcon("beans", "#3F9140"),
        "bonnet|habanero": KindIcon("pepper", "#F2642B"),
    },
    "currant": {"black|schwarz|cassis|negr": KindIcon("grapes", "#35284A")},
    "grape": {
        f"{_GREEN}|{_WHITE}": KindIcon("grapes", "#B3D058"),
        _RED: KindIcon("grapes", "#A8324F"),
    },
    "melon": {f"{_YELLOW}|honeydew": KindIcon("oval", "#F3D640")},
    "mushroom": {"chestnut|brown|braun|portobello|shiitake": KindIcon("mushroom", "#A9764A")},
    "onion": {_RED: KindIcon("onion", "#8E2F5C"), _WHITE: KindIcon("onion", "#F1EADC")},
    "orange": {"blood|blut|sanguin": KindIcon("round", "#E2582A")},
    "potato": {f"{_RED}|desiree|rooster": KindIcon("tuber", "#C4706A")},
    "radish": {f"{_WHITE}|rettich": KIND_ICONS["daikon"]},
    "tomato": {
        "cherry|cerise|cereja|kirsch": KindIcon("berries", "#E23D28"),
        _YELLOW: KindIcon("round", "#F6C92C"),
        _GREEN: KindIcon("round", "#8CC043"),
    },
}


def find_product_icon(product: Product) -> KindIcon | None:
    """Return the icon of the variety that `product` names, or else that of its kind."""
    kind = product.effective_kind
    for pattern, icon in _VARIETY_ICONS.get(kind, {}).items():
        if re.search(pattern, product.name, re.IGNORECASE):
            return icon
    return KIND_ICONS.get(kind)
