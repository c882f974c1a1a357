"""Screens for setting the system clock of a kiosk without network time."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from functools import partial
from typing import TypeVar

from kiosk.i18n import staff
from kiosk.i18n.message import Message
from kiosk.ui.staff.input import NumberInputScreen
from kiosk.ui.staff.navigator import StaffNavigator

_VALID_YEARS = range(2025, 2100)

Value = TypeVar("Value")


def show_clock_setup(navigator: StaffNavigator) -> None:
    """Prompt for the date and time, unless the clock is synchronised by NTP.

    The fields start empty: a stale default, accepted unread, could activate an expired offer.
    """
    translator, service = navigator.translator, navigator.service
    now = translator.format_datetime(datetime.now().astimezone(service.zone_info))
    clock_reading = translator.translate(staff.CLOCK_READING, timestamp=now)
    if service.is_clock_synchronized():
        navigator.show_message(translator.translate(staff.NETWORK_TIME), clock_reading)
        return

    def show_masked_input(
        title: Message,
        mask: str,
        parse_digits: Callable[[str], Value],
        on_submit: Callable[[Value], None],
    ) -> None:
        """Prompt for one digit per underscore in `mask`."""
        digit_count = mask.count("_")

        def is_valid(digits: str) -> bool:
            with suppress(ValueError):
                return len(digits) == digit_count and parse_digits(digits) is not None
            return False

        def fill_mask(digits: str) -> str:
            return mask.replace("_", "{}").format(*digits.ljust(digit_count, "_"))

        input_screen = NumberInputScreen(
            navigator,
            title=translator.translate(title),
            caption=clock_reading,
            submit_label=translator.translate(staff.NEXT),
            on_submit=lambda digits: on_submit(parse_digits(digits)),
            max_length=digit_count,
            format_input=fill_mask,
            is_valid=is_valid,
        )
        navigator.push_screen(input_screen)

    def show_time_input(day: date) -> None:
        show_masked_input(staff.CLOCK_TIME, "__:__", time.fromisoformat, partial(confirm_time, day))

    def confirm_time(day: date, time_of_day: time) -> None:
        timestamp = datetime.combine(day, time_of_day, service.zone_info)
        title, hint = translator.translate_prompt(
            staff.CLOCK_QUESTION, timestamp=translator.format_datetime(timestamp)
        )
        set_clock = partial(service.set_clock, timestamp)
        navigator.show_confirmation(
            title, hint, partial(navigator.run_modal_job, set_clock, on_clock_set)
        )

    def on_clock_set(_: None) -> None:
        navigator.pop_to_root()
        navigator.show_message(translator.translate(staff.CLOCK_SET))

    show_masked_input(staff.CLOCK_DATE, "____-__-__", _parse_date, show_time_input)


def _parse_date(digits: str) -> date:
    """Parse YYYYMMDD. The year range rejects most dates entered with the day or month first."""
    day = date.fromisoformat(digits)
    if day.year not in _VALID_YEARS:
        raise ValueError(f"year {day.year} of digits={digits!r} is not in {_VALID_YEARS}")
    return day
