"""Separates the days on which a shop traded from those that have only stray sales."""

from collections.abc import Collection, Mapping
from datetime import date, timedelta
from statistics import median_high

RECENT_DAYS = 28
LEAD_IN_DAYS = 14
"""A shop or product counts as established on a day if it sold within this many days up to it."""
STRAY_FRACTION = 0.1
"""A day with less than this share of the median day's sales has only tests or misdated sales."""


def find_trading_days(item_counts: Mapping[date, int]) -> set[date]:
    """Return the days of `item_counts` on which the shop was open."""
    positive_counts = [count for count in item_counts.values() if count > 0]
    threshold = STRAY_FRACTION * median_high(positive_counts or [1])
    return {day for day, count in item_counts.items() if count >= threshold}


def find_next_trading_day(trading_days: Collection[date], today: date) -> date | None:
    """Return the first day after `today` whose weekday the shop has not recently been closed on.

    Return None if it has not traded in the last RECENT_DAYS.
    """
    recent_days = {day for day in trading_days if 0 <= (today - day).days < RECENT_DAYS}
    if not recent_days:
        return None
    open_weekdays, first_day = {day.weekday() for day in recent_days}, min(recent_days)
    candidates = (today + timedelta(offset) for offset in range(1, 8))
    return next(
        day for day in candidates if day.weekday() in open_weekdays or (day - first_day).days < 7
    )


def is_comparable(
    trading_days: Collection[date], first_day: date, last_day: date, offset: timedelta
) -> bool:
    """Return whether an inclusive period can be compared with the one `offset` earlier.

    The shop must already have been trading when the earlier one began, and on at least half as
    many of its days.
    """
    current_count = sum(first_day <= day <= last_day for day in trading_days)
    previous_count = sum(first_day <= day + offset <= last_day for day in trading_days)
    was_trading = any(0 <= (first_day - offset - day).days < LEAD_IN_DAYS for day in trading_days)
    return was_trading and previous_count > 0 and 2 * previous_count >= current_count
