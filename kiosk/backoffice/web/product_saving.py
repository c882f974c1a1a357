"""Saving the drafts of a price form, or reporting why nothing was saved."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from kiosk.app.shop.kind_report import list_model_kinds
from kiosk.app.shop.price_history import describe_revisions
from kiosk.backoffice.web.context import RequestContext
from kiosk.backoffice.web.product_fields import Draft, build_edit
from kiosk.domain.catalogue import NOT_PRODUCE
from kiosk.domain.kind_matching import match_misspelling
from kiosk.domain.lexicon import list_kinds
from kiosk.domain.price_row import compute_row_version
from kiosk.storage.shop import products
from kiosk.storage.shop.price_changes import (
    ChangePlan,
    PriceValidationError,
    StaleProductError,
    apply_edits,
    describe_taken_plu,
    preview_edits,
)
from kiosk.util.message import Message

MAX_SEARCHED_REVISIONS = 50


@dataclass(frozen=True, slots=True)
class SaveFailure:
    """The reasons that nothing was saved, by the PLU in the form's field names."""

    errors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Messages by PLU and column."""
    conflicts: Mapping[str, str] = field(default_factory=dict)
    """What another editor changed; empty if that is no longer known."""
    questions: Sequence[str] = ()

    @property
    def status_code(self) -> int:
        return 400 if self.errors else 409 if self.conflicts or self.questions else 200

    @property
    def confirmation_token(self) -> str:
        """The value of the `sure` checkbox, which confirms these questions and no others."""
        return " ".join(
            hashlib.sha256(question.encode()).hexdigest()[:12] for question in self.questions
        )

    def rebase_drafts(self, drafts: Mapping[str, Draft]) -> dict[str, Draft]:
        """Return `drafts` without the versions whose conflicts this failure reports."""
        return {
            plu: replace(draft, version=None) if plu in self.conflicts else draft
            for plu, draft in drafts.items()
        }


def list_known_kinds(context: RequestContext) -> set[str]:
    return {*list_model_kinds(context.app_context.data_directory), *list_kinds(), NOT_PRODUCE}


def save_drafts(
    context: RequestContext, drafts: Mapping[str, Draft], confirmation_token: str
) -> ChangePlan | SaveFailure:
    """Save all of `drafts` or none. `confirmation_token` is that of an earlier failure."""
    edits = [build_edit(context, draft) for draft in drafts.values()]
    arguments = (context.database, edits, context.formatter.currency)
    now = context.formatter.get_now()
    try:
        plan = preview_edits(*arguments, {}, now)
        failure = SaveFailure(questions=[*plan.warnings, *_question_kinds(context, plan)])
        if not set(failure.confirmation_token.split()) <= set(confirmation_token.split()):
            return failure
        return apply_edits(*arguments, {}, bool(plan.warnings), now)
    except StaleProductError as error:
        if "" not in drafts:
            return SaveFailure(
                conflicts={
                    plu: describe_conflict(context, draft)
                    for plu, draft in drafts.items()
                    if plu in error.plu_codes
                }
            )
        with context.database.connect() as connection:
            if not (owner_row := products.get_product(connection, error.plu_codes[0])):
                raise
        return SaveFailure({"": {"plu": describe_taken_plu(owner_row)}})
    except PriceValidationError as error:
        errors: dict[str, dict[str, str]] = {}
        for cell_error in error.errors:
            plu = "" if "" in drafts else cell_error.plu
            errors.setdefault(plu, {})[cell_error.column] = cell_error.message
        return SaveFailure(errors)


def describe_conflict(context: RequestContext, draft: Draft) -> str:
    """Describe the changes to the product since `draft.version`, from its history."""
    with context.database.connect() as connection:
        revisions = products.list_price_history(connection, draft.plu, MAX_SEARCHED_REVISIONS)
    for revision in revisions:
        if compute_row_version(revision.row) == draft.version:
            _, description = next(describe_revisions(context.formatter, [revisions[0], revision]))
            return description
    return ""


def _question_kinds(context: RequestContext, plan: ChangePlan) -> list[str]:
    questions: list[str] = []
    for change in plan.changes:
        if not (kind := change.price_row.kind) or "kind" not in change.changed_columns:
            continue
        if kind not in (known_kinds := list_known_kinds(context)):
            message = Message("{name}: the camera does not know “{kind}”, so it must be taught")
            if suggestion := match_misspelling(kind, known_kinds):
                message = Message(
                    "{name}: the camera does not know “{kind}”; is it “{suggestion}”?"
                )
            questions.append(
                message.format(name=change.price_row.name, kind=kind, suggestion=suggestion)
            )
    return questions
