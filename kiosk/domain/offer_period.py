"""The period of an offer. Its bounds are dates or naive datetimes, in the shop's time zone."""

import re
from datetime import date, datetime, time, timedelta

_BOUND_PATTERN = re.compile(
    r"(\d{4})[-/]?(\d\d?)[-/]?(\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?", re.ASCII
)


def parse_offer_bound(text: str, is_end: bool) -> date:
    """Return a datetime in whole minutes, or a date if the bound covers that whole day.

    A time of 00:00:00, with seconds, is the SQL form of a bare date. Raises ValueError.
    """
    if not (match := _BOUND_PATTERN.fullmatch(text)):
        raise ValueError(f"{text!r} is not an ISO 8601 date or local time")
    year, month, day, hour, minute, second = (int(group or 0) for group in match.groups())
    moment = datetime(year, month, day, hour, minute, second)
    if match[4] is None or (match[6] and moment.time() == time.min):
        return moment.date()
    try:
        moment = moment.replace(second=0) + timedelta(minutes=is_end and second > 0)
        return moment.date() - timedelta(days=is_end) if moment.time() == time.min else moment
    except OverflowError:
        return moment.date()


def format_offer_bound(bound: date) -> str:
    return bound.isoformat(" ", "minutes") if isinstance(bound, datetime) else bound.isoformat()


def get_period_start(bound: date | None) -> datetime:
    """Return the first instant of a period that starts at `bound`; None is unbounded."""
    if isinstance(bound, datetime):
        return bound.replace(tzinfo=None)
    return datetime.combine(bound, time.min) if bound else datetime.min


def get_period_end(bound: date | None) -> datetime:
    """Return the first instant after a period that ends at `bound`. A date is inclusive."""
    if isinstance(bound, datetime):
        return bound.replace(tzinfo=None)
    if bound is None or bound == date.max:
        return datetime.max
    return datetime.combine(bound + timedelta(days=1), time.min)


def has_ended(until_text: str | None, now: date) -> bool:
    """Return whether the unvalidated bound `until_text` has passed; False if it is invalid."""
    try:
        return get_period_end(parse_offer_bound(until_text or "", True)) <= get_period_start(now)
    except ValueError:
        return False
