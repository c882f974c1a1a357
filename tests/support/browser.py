"""Actions and checks on a Playwright page of the back office."""

import os
from pathlib import Path

from tests.support.shop import execute_sql


def click_button(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()
    assert not has_horizontal_overflow(page)


def has_horizontal_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def get_unit_price(office, plu):
    rows = execute_sql(office.database, f"SELECT unit_price FROM products WHERE plu = '{plu}'")
    return float(rows[0][0])


def set_animation_rate(page, playback_rate):
    """Scale the duration of CSS animations, which include the guard against a double tap."""
    session = page.context.new_cdp_session(page)
    session.send("Animation.enable")
    session.send("Animation.setPlaybackRate", {"playbackRate": playback_rate})


def save_screenshots(page, name, is_full_page=False):
    """Save the page in light and dark to the KIOSK_SCREENS directory, if that is set."""
    if directory := os.environ.get("KIOSK_SCREENS"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            path = Path(directory) / f"web-{name}-{scheme}.png"
            page.screenshot(path=path, full_page=is_full_page)
