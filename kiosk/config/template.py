"""Rendering settings as an annotated YAML file for the merchant to edit."""

import yaml

from kiosk.config.settings import Settings

_HEADER = """\
# The kiosk's settings, each explained in docs/settings.md.
# A line that starts with # shows a default; remove the # to change it.
# They are read at start-up: sudo systemctl try-restart kiosk kiosk-office
"""
_SECTION_COMMENTS = {
    "shop": "Its name, money and time zone.",
    "database": "mysql://USER:PASSWORD@HOST/DATABASE, or null for a file in this folder.",
    "office": "The back office. Listening on 0.0.0.0 opens it to the shop's network.",
    "scale": "Units, and the driver: an HX711 on BCM pin numbers, or a certified scale on a port.",
    "camera": "With no device named, the only USB camera is used.",
    "recognition": "How produce is named, and whether customers' choices teach it.",
    "screen": "What customers see.",
    "label": "The barcode that the till expects, and the printer.",
    "payment": "How customers pay: till, cash, epc, upi, pix, link or static.",
}


def render_settings(settings: Settings) -> str:
    """Return `settings` as YAML, with the keys that were not explicitly set commented out."""
    explicit_values = settings.model_dump(mode="json", exclude_unset=True)
    text = _HEADER
    for section_name, values in settings.model_dump(mode="json").items():
        text += f"\n# {_SECTION_COMMENTS[section_name]}\n{section_name}:\n"
        # YAML parses a section with only comments as null, so each has one uncommented key.
        uncommented_keys = explicit_values.get(section_name) or list(values)[:1]
        for key, value in values.items():
            prefix = "  " if key in uncommented_keys else "  # "
            lines = yaml.safe_dump({key: value}, allow_unicode=True, sort_keys=False).splitlines()
            text += "".join(f"{prefix}{line}\n" for line in lines)
    return text
