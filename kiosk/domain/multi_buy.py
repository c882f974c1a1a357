"""Multi-buy prices, such as 3 for 1.00, for one line and across an order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class MultiBuy:
    count: int
    price: int
    """The price of `count` pieces, in minor units."""

    def compute_total(self, unit_price: int, count: int) -> int:
        """Return the price of whole bundles plus singles, capped at one more bundle."""
        bundle_count, single_count = divmod(count, self.count)
        bundle_price = min(self.price, self.count * unit_price)
        return bundle_count * bundle_price + min(single_count * unit_price, bundle_price)


class PricedLine(Protocol):
    @property
    def plu(self) -> str: ...
    @property
    def unit(self) -> "CountableUnit": ...
    @property
    def unit_price(self) -> int: ...
    @property
    def count(self) -> int: ...
    @property
    def total(self) -> int: ...


class CountableUnit(Protocol):
    @property
    def is_by_piece(self) -> bool: ...


def compute_order_savings(
    lines: Sequence[PricedLine], multi_buys_by_plu: Mapping[str, MultiBuy]
) -> tuple[int, ...]:
    """Return each line's further saving when its pieces are bundled with those of other lines.

    `lines` must exclude voids and voided lines. Lines are bundled if they have the same PLU, unit
    and unit price. A saving is assigned to the latest lines, and never exceeds a line's total.
    """
    indices_by_key = defaultdict(list)
    for index, line in enumerate(lines):
        if line.unit.is_by_piece and line.plu in multi_buys_by_plu:
            indices_by_key[line.plu, line.unit, line.unit_price].append(index)
    savings = [0] * len(lines)
    for (plu, _, unit_price), indices in indices_by_key.items():
        count = sum(lines[index].count for index in indices)
        bundled_total = multi_buys_by_plu[plu].compute_total(unit_price, count)
        remaining_saving = max(sum(lines[index].total for index in indices) - bundled_total, 0)
        for index in reversed(indices):
            savings[index] = min(remaining_saving, lines[index].total)
            remaining_saving -= savings[index]
    return tuple(savings)
