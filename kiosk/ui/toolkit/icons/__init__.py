"""SVG icons and illustrations, which need no font and scale to any resolution."""

from functools import cache
from importlib.resources import files

from kiosk.ui import theme


@cache
def load_svg(name: str, color: str = theme.TEXT) -> str:
    """Return the markup of `<name>.svg`, with `color` substituted for `currentColor`."""
    markup = files(__name__).joinpath(f"{name}.svg").read_text(encoding="utf-8")
    return markup.replace("currentColor", color)
