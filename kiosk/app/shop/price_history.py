"""Text descriptions of changes to the price list."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from kiosk.domain.price_row import CLEARED_KIND, RawRow
from kiosk.i18n.catalogues import translate_text
from kiosk.i18n.formatting import COLUMN_LABELS, ReportFormatter
from kiosk.storage.shop.price_changes import ProductChange
from kiosk.storage.shop.products import PriceHistoryEntry
from kiosk.util.message import Message

_WITH_KIND = Message("{description}, kind {kind}")


def describe_change(
    formatter: ReportFormatter,
    change: ProductChange,
    matched_kind: str | None = None,
    headings_by_column: Mapping[str, str] = COLUMN_LABELS,
) -> str:
    """Describe `change`, with the product's kind if it is new or `matched_kind` may differ."""
    description = _describe_difference(
        formatter, change.old_row, change.new_row, headings_by_column
    )
    if change.old_row is None and (kind := change.price_row.kind or matched_kind):
        return formatter.translate(_WITH_KIND, description=description, kind=kind)
    if matched_kind and {"name", "name_zh"} & set(change.changed_columns):
        return formatter.translate(_WITH_KIND, description=description, kind=matched_kind)
    return description


def describe_revisions(
    formatter: ReportFormatter, revisions: Sequence[PriceHistoryEntry]
) -> Iterator[tuple[PriceHistoryEntry, str]]:
    """Yield each revision with a description of its change. `revisions` must be newest first."""
    for revision, previous_revision in zip_longest(revisions, revisions[1:]):
        if revision.action == "removed":
            yield revision, formatter.translate(Message("removed"))
            continue
        old_row: RawRow | None
        if revision.action == "added":
            old_row = None
        elif previous_revision:
            old_row = previous_revision.row
        else:
            old_row = {**revision.row, "unit_price": revision.old_unit_price}
        yield revision, _describe_difference(formatter, old_row, revision.row)


def _describe_difference(
    formatter: ReportFormatter,
    old_row: RawRow | None,
    new_row: RawRow,
    headings_by_column: Mapping[str, str] = COLUMN_LABELS,
) -> str:
    if old_row is None:
        return formatter.translate(
            Message("new at {price}"), price=formatter.format_row_price(new_row)
        )
    differences = [
        f"{translate_text(formatter.language, headings_by_column.get(column, label))} "
        f"{format_stored_value(formatter, old_row, column)} → "
        f"{format_stored_value(formatter, new_row, column)}"
        for column, label in COLUMN_LABELS.items()
        if old_row[column] != new_row[column]
    ]
    return ", ".join(differences) or formatter.translate(Message("changed"))


def format_stored_value(formatter: ReportFormatter, row: RawRow, column: str) -> str:
    value = row[column]
    if column == "kind" and value == CLEARED_KIND:
        return formatter.translate(Message("cleared"))
    if column == "active":
        return formatter.translate(Message("yes") if value == "1" else Message("no"))
    text = formatter.format_price(value) if column.endswith("price") else value
    return text or formatter.translate(Message("none"))
