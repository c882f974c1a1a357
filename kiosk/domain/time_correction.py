"""The record that corrects the time of an immutable sale, and how such records are applied."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from pydantic import BaseModel, ConfigDict, Field

from kiosk.domain.sale import Sale
from kiosk.domain.sale_record import MIN_DAY, RecordId, Timestamp


@dataclass(frozen=True, slots=True)
class ClockStamp:
    """A reading of the monotonic clock, which is comparable only within one boot."""

    boot_id: str
    uptime_ms: int


class TimeCorrection(BaseModel):
    """Gives the true time of the record `corrects`. Field names are journal and protocol keys."""

    model_config = ConfigDict(defer_build=True, from_attributes=True, frozen=True)

    id: RecordId
    kiosk: RecordId
    sequence: int = Field(strict=True, ge=0, lt=10**12)
    corrects: RecordId
    uptime_ms: int = Field(strict=True, ge=0, lt=10**15)
    """Monotonic time of the correction. Of several for one sale, the greatest applies."""
    sold_at: Timestamp
    day: date = Field(ge=MIN_DAY)
    hour: int = Field(ge=0, le=23)


def select_latest_corrections(corrections: Iterable[TimeCorrection]) -> dict[str, TimeCorrection]:
    """Return the correction that applies to each corrected record, by that record's ID."""
    ordered_corrections = sorted(corrections, key=lambda entry: (entry.uptime_ms, entry.id))
    return {correction.corrects: correction for correction in ordered_corrections}


def apply_corrections(sales: Iterable[Sale], corrections: Iterable[TimeCorrection]) -> list[Sale]:
    """Return `sales` with corrected times. A void takes the day and hour of its corrected sale."""
    latest_by_sale_id = select_latest_corrections(corrections)

    def correct_sale(sale: Sale) -> Sale:
        if correction := latest_by_sale_id.get(sale.id):
            sale = replace(sale, sold_at=correction.sold_at, time_in_doubt=False)
        if correction := latest_by_sale_id.get(sale.voids or sale.id):
            sale = replace(sale, day=correction.day, hour=correction.hour)
        return sale

    return [correct_sale(sale) for sale in sales]
