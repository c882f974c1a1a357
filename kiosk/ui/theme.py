"""Colours, fonts and sizes. Tests check each text and background pair for WCAG AA contrast."""

BACKGROUND = "#F3F1EA"
WHITE = "#FFFFFF"
BORDER = "#DDD9CC"
TEXT = "#16241C"
MUTED = "#55625A"

DARK_SURFACE = "#11362A"
DARK_SURFACE_RAISED = "#24503F"
DARK_MUTED = "#628A77"
DARK_CAPTION = "#A9C7B6"
ACCENT = "#D6F26E"

GREEN = "#17753F"
SUCCESS_SURFACE = "#E4F2E4"
AMBER = "#7A4700"
WARNING_SURFACE = "#FFF0D2"
RED = "#AE2318"
ERROR_SURFACE = "#FCE8E4"

PRESSED_OVERLAY = "#3316241C"
MODAL_BACKDROP = "#B311362A"

FONT_FAMILIES = ("Inter", "Noto Sans", "DejaVu Sans", "Noto Sans CJK SC")
RADIUS = 16
MARGIN = 12
TOUCH_TARGET_SIZE = 48
"""8.6 mm on a 7-inch screen. Only the keys of a portrait keyboard are narrower."""
DIGIT_HEIGHT = 54
"""9.6 mm on a 7-inch screen; retail scales require 9.5 mm."""
