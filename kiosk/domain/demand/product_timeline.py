"""Converts a product's price history into its daily availability and offer depth."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from kiosk.domain.demand.count_filter import FloatArray
from kiosk.domain.money import Currency
from kiosk.domain.offer_period import get_period_end, get_period_start
from kiosk.domain.price_row import PriceRow, RawRow
from kiosk.domain.row_faults import InvalidRowError

MULTI_BUY_UPTAKE = 0.5
"""The share of a multi-buy's discount that counts as an offer, as not every customer takes it."""
MAX_OFFER_DEPTH = math.log(3)


@dataclass(frozen=True, slots=True)
class TradingCalendar:
    """Measures a span of local time as a share of each day's trade."""

    first_day: date
    day_count: int
    hourly_shares: FloatArray
    """The share of a usual day's sales in each of the 24 hours."""

    def get_position(self, moment: datetime) -> float:
        """Return the day index of `moment`, plus the share of that day's trade before it."""
        elapsed_share = self.hourly_shares[: moment.hour].sum()
        elapsed_share += self.hourly_shares[moment.hour] * moment.minute / 60
        return (moment.date() - self.first_day).days + float(elapsed_share)

    def compute_coverage(self, start: float, end: float) -> FloatArray:
        """Return the share of each day that lies between the positions `start` and `end`."""
        days = np.arange(self.day_count)
        coverage: FloatArray = np.clip(max(start, end) - days, 0, 1) - np.clip(start - days, 0, 1)
        return coverage


class RowRevision(NamedTuple):
    changed_at: datetime
    """In the shop's time zone."""
    row: RawRow | None
    """None if the product was removed."""


def compute_timeline(
    calendar: TradingCalendar, revisions: Sequence[RowRevision], currency: Currency
) -> tuple[FloatArray, FloatArray]:
    """Return the availability and the mean offer depth of each day. `revisions` is oldest first.

    Before its first revision a product counts as on sale, because a restore rewrites the history.
    """
    availability, offer_depth = np.ones(calendar.day_count), np.zeros(calendar.day_count)
    starts = [calendar.get_position(revision.changed_at) for revision in revisions]
    for (_, row), start, end in zip(revisions, starts, [*starts[1:], math.inf], strict=True):
        if row is None or row["active"] != "1":
            availability -= calendar.compute_coverage(start, end)
        elif row["offer_price"] or row["multi_buy"]:
            with suppress(InvalidRowError):
                offer_depth += _compute_offer_depth(
                    calendar, PriceRow.parse(row, currency), start, end
                )
    return np.maximum(availability, 0), np.minimum(offer_depth, MAX_OFFER_DEPTH)


def _compute_offer_depth(
    calendar: TradingCalendar, row: PriceRow, start: float, end: float
) -> FloatArray:
    depth = np.zeros(calendar.day_count)
    if multi_buy := row.multi_buy:
        price_ratio = max(1, row.unit_price * multi_buy.count / multi_buy.price)
        depth += MULTI_BUY_UPTAKE * math.log(price_ratio) * calendar.compute_coverage(start, end)
    if row.offer_price and row.offer_price < row.unit_price:
        start = max(start, calendar.get_position(get_period_start(row.offer_from)))
        end = min(end, calendar.get_position(get_period_end(row.offer_until)))
        offer_depth = math.log(row.unit_price / row.offer_price)
        depth = np.maximum(depth, offer_depth * calendar.compute_coverage(start, end))
    return depth
