"""Routes of the price import: an upload renders a preview, and Save applies that preview."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Response
from pydantic import BaseModel, StringConstraints
from starlette.datastructures import FormData, UploadFile

from kiosk.app.shop.import_preview import (
    PreviewedChange,
    apply_previewed_changes,
    list_field_changes,
)
from kiosk.app.shop.kind_report import build_kind_warnings, list_model_kinds
from kiosk.app.shop.price_import import import_prices, load_import_choices, save_import_choices
from kiosk.backoffice.web.context import (
    UPLOAD_PATH,
    AuthenticatedContext,
    RequestContext,
    VerifiedForm,
    build_redirect,
    get_text_fields,
)
from kiosk.i18n.formatting import COLUMN_LABELS
from kiosk.storage.shop.errors import DatabaseError
from kiosk.storage.shop.price_changes import (
    MAX_REPORTED_ERRORS,
    PriceValidationError,
    StaleProductError,
)
from kiosk.storage.spreadsheets.fields import DERIVING_FIELD_LABELS
from kiosk.storage.spreadsheets.io import MAX_COLUMNS, is_workbook
from kiosk.storage.spreadsheets.layout import ImportOptions, Layout, SheetChoiceError, read_layout
from kiosk.storage.spreadsheets.price_list import parse_price_list
from kiosk.util.errors import KioskError
from kiosk.util.message import Message

MAX_PREVIEWED_CHANGES = 20_000
_FIELD_INPUT_PREFIX = "field:"
_ENCODINGS = (
    *("utf-8", "utf-16", "windows-1252", "mac-roman", "cp850", "windows-1250", "windows-1251"),
    *("windows-1253", "windows-1254", "windows-1255", "windows-1256", "windows-1257"),
    *("gb18030", "big5", "shift-jis", "euc-kr"),
)
_COMMON_FIELDS = ("plu", "name", "unit_price", "unit", "offer_price", "active", "cost_price")
_FIELD_LABELS = {
    **{name: COLUMN_LABELS[name] for name in _COMMON_FIELDS},
    **COLUMN_LABELS,
    **DERIVING_FIELD_LABELS,
}

_ShortText = Annotated[str, StringConstraints(max_length=32)]

router = APIRouter()


class _Preview(BaseModel):
    """What a page showed. Its form resubmits this, so that the server stays stateless."""

    options_text: str
    changes: list[PreviewedChange]
    has_questioned_prices: bool
    choices_by_key: dict[_ShortText, _ShortText | None]


@dataclass(frozen=True, slots=True)
class _Submission:
    file_name: str
    content: bytes
    options: ImportOptions
    preview: _Preview | None = None
    """The preview to save; None asks for a new one."""

    @classmethod
    def from_form(cls, form: FormData) -> Self:
        """Parse an upload, or a preview's form. Raises ValueError if it is malformed."""
        if isinstance(upload := form.get("file"), UploadFile):
            return cls(upload.filename or "", upload.file.read(), ImportOptions())
        fields = get_text_fields(form)
        preview = None
        if "save" in fields:
            preview = _Preview.model_validate_json(base64.b64decode(fields.get("preview", "")))
        content = base64.b64decode(fields.get("content", ""))
        return cls(fields.get("name", ""), content, _parse_options(fields), preview)


@router.get(UPLOAD_PATH)
def show_upload_form(context: AuthenticatedContext) -> Response:
    return context.render_page("price_import", error_message="")


@router.post(UPLOAD_PATH)
def import_price_list(context: AuthenticatedContext, form: VerifiedForm) -> Response:
    """Save the submitted preview if it still holds. Otherwise, show a new one."""
    try:
        submission = _Submission.from_form(form)
    except ValueError:
        error_message = Message("the file did not arrive whole; choose it again").format()
        return context.render_page("price_import", 400, error_message=error_message)
    if not (preview := submission.preview):
        return _render_preview(context, submission)
    if preview.options_text != _format_options(submission.options):
        notice = Message("Nothing is saved yet, because your choices changed what would be saved.")
        return _render_preview(context, submission, notice=notice)
    if preview.has_questioned_prices and "sure" not in form:
        notice = Message("Nothing was saved. Confirm the prices that are questioned below.")
        return _render_preview(context, submission, notice=notice)
    try:
        apply_previewed_changes(context.database, context.settings.shop, preview.changes)
    except (StaleProductError, PriceValidationError) as error:
        return _render_preview(
            context,
            submission,
            notice=Message(
                "Nothing was saved, because products in this list were changed after the preview. "
                "This is what would change now."
            ),
            stale_plu_codes=set(error.plu_codes if isinstance(error, StaleProductError) else ()),
        )
    save_import_choices(context.database, preview.choices_by_key)
    return build_redirect("/prices", saved=str(len(preview.changes)))


def _parse_options(fields: Mapping[str, str]) -> ImportOptions:
    sheet_name = fields.get("sheet") or None
    field_choices: dict[str | int, str] = {
        int(name.removeprefix(_FIELD_INPUT_PREFIX)): choice
        for name, choice in fields.items()
        # The choices belong to the sheet whose columns were shown.
        if name.startswith(_FIELD_INPUT_PREFIX)
        and choice
        and fields.get("shown_sheet", "") == (sheet_name or "")
    }
    return ImportOptions(sheet_name, fields.get("encoding") or None, field_choices)


def _format_options(options: ImportOptions) -> str:
    return repr((options.sheet_name, options.encoding, sorted(options.field_choices.items())))


def _render_preview(context: RequestContext, submission: _Submission, **variables: Any) -> Response:
    """Render the file's layout, and its questions, its errors or the changes that it makes."""
    variables = {
        "file_name": submission.file_name,
        "content_base64": base64.b64encode(submission.content).decode(),
        "encoding": submission.options.encoding,
        "encodings": () if is_workbook(submission.content) else _ENCODINGS,
        "field_labels": _FIELD_LABELS,
        "max_item_count": MAX_REPORTED_ERRORS,
        **dict.fromkeys(("notice", "error_message", "sheet_name", "result")),
        **dict.fromkeys(("sheet_names", "columns", "questions", "cell_errors"), ()),
        "stale_plu_codes": (),
        **variables,
    }
    load_choices = partial(load_import_choices, context.database)
    try:
        layout = read_layout(
            submission.content, context.settings.shop, submission.options, load_choices
        )
        variables.update(
            sheet_names=layout.sheet_names,
            sheet_name=layout.sheet_name,
            columns=[
                column
                for column in layout.mapping.columns
                if column.index < MAX_COLUMNS or column.question
                if column.heading or column.texts_by_line
            ],
            questions=layout.mapping.list_questions(),
        )
        if not variables["questions"]:
            _add_changes(context, submission, layout, variables)
    except SheetChoiceError as error:
        question = Message("it has several sheets; choose the one with the prices").format()
        variables.update(sheet_names=error.sheet_names, questions=[question])
    except PriceValidationError as error:
        variables["cell_errors"] = error.errors
    except DatabaseError:
        raise
    except KioskError as error:
        message = Message("cannot import {file_name}: {cause}")
        variables["error_message"] = message.format(file_name=submission.file_name, cause=error)
    has_failed = variables["error_message"] or variables["cell_errors"]
    return context.render_page("price_import_preview", 400 if has_failed else 200, **variables)


def _add_changes(
    context: RequestContext, submission: _Submission, layout: Layout, variables: dict[str, Any]
) -> None:
    """Add the planned changes to the template's `variables`. Raises KioskError."""
    data_directory = context.app_context.data_directory
    price_list = parse_price_list(layout, context.settings.shop)
    variables["headings"] = headings = price_list.headings_by_column
    model_kinds = list_model_kinds(data_directory)
    result = import_prices(
        context.database, context.settings, price_list, model_kinds, dry_run=True
    )
    changes = result.plan.changes
    if len(changes) > MAX_PREVIEWED_CHANGES:
        message = Message(
            "it changes over {limit:,} products, which is too many to show; split it, or use "
            "`kiosk prices import`"
        )
        raise KioskError(message.format(limit=MAX_PREVIEWED_CHANGES))
    shown_choices: dict[str | int, str] = {
        column.index: column.choice for column in variables["columns"] if column.choice
    }
    sheet_name = layout.sheet_name if layout.sheet_names[1:] else None
    preview = _Preview(
        options_text=_format_options(
            ImportOptions(sheet_name, submission.options.encoding, shown_choices)
        ),
        changes=[PreviewedChange.from_change(change) for change in changes],
        has_questioned_prices=bool(result.plan.warnings),
        choices_by_key=dict(layout.choices_by_key),
    )
    new_rows = (change.new_row for change in changes)
    variables.update(
        result=result,
        field_changes=[list_field_changes(context.formatter, item, headings) for item in changes],
        kind_warnings=build_kind_warnings(context.database, data_directory, new_rows),
        can_save=bool(changes or layout.choices_by_key),
        preview_base64=base64.b64encode(preview.model_dump_json().encode()).decode(),
    )
