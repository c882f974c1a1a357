"""Routes of the Kiosks page: status, pairing and key revocation."""

from typing import NamedTuple

from fastapi import APIRouter, Response

from kiosk.app.shop.pairing import CODE_LIFETIME_MINUTES, create_pairing_code, get_office_host
from kiosk.backoffice.web.context import (
    AuthenticatedContext,
    RequestContext,
    VerifiedForm,
    build_redirect,
)
from kiosk.config.schema import is_loopback
from kiosk.i18n import staff
from kiosk.protocol.identity import PairingCode
from kiosk.storage.shop import fleet
from kiosk.storage.shop.kiosk_names import MAX_NAME_LENGTH, KioskNameError, rename_kiosk

DEVICE_NAMES = {**staff.COMPONENT_NAMES, "prices": staff.PRICES}
"""The keys are those of a heartbeat's `devices`."""
_STATUS_SORT_ORDER = ("faulty", "silent", "working", "revoked")

router = APIRouter()


class _RejectedName(NamedTuple):
    kiosk_id: str
    name: str
    error_message: str


@router.get("/kiosks")
def show_kiosks(context: AuthenticatedContext) -> Response:
    return _render_kiosks_page(context, pairing_code=None)


@router.post("/kiosks")
def issue_pairing_code(context: AuthenticatedContext, _: VerifiedForm) -> Response:
    host = get_office_host(context.settings.office)
    pairing_code = create_pairing_code(context.database, host, context.app_context.kiosk_port)
    return _render_kiosks_page(context, pairing_code)


@router.post("/kiosks/revoke")
def revoke_kiosk(context: AuthenticatedContext, form: VerifiedForm) -> Response:
    with context.database.begin_transaction() as connection:
        fleet.revoke_kiosk(connection, str(form.get("kiosk", "")))
    return build_redirect("/kiosks")


@router.post("/kiosks/rename")
def save_kiosk_name(context: AuthenticatedContext, form: VerifiedForm) -> Response:
    kiosk_id, name = str(form.get("kiosk", "")), str(form.get("name", ""))
    try:
        with context.database.begin_transaction() as connection:
            rename_kiosk(connection, kiosk_id, name)
    except KioskNameError as error:
        return _render_kiosks_page(context, None, _RejectedName(kiosk_id, name, str(error)))
    return build_redirect("/kiosks")


def _render_kiosks_page(
    context: RequestContext,
    pairing_code: PairingCode | None,
    rejected_name: _RejectedName | None = None,
) -> Response:
    now = context.formatter.get_now()
    with context.database.connect() as connection:
        kiosks = fleet.list_kiosks(connection)
    kiosks.sort(key=lambda kiosk: _STATUS_SORT_ORDER.index(kiosk.get_status(now)))
    return context.render_page(
        "kiosks",
        400 if rejected_name else 200,
        rejected_name=rejected_name,
        max_name_length=MAX_NAME_LENGTH,
        device_names=DEVICE_NAMES,
        kiosks=kiosks,
        now=now,
        pairing_code=pairing_code,
        code_lifetime_minutes=CODE_LIFETIME_MINUTES,
        is_loopback_only=is_loopback(context.settings.office.listen),
    )
