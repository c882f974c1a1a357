"""Routes that show, upload and remove a product's picture."""

from fastapi import APIRouter, HTTPException, Response
from starlette.datastructures import UploadFile

from kiosk.app.shop.picture_upload import set_picture
from kiosk.backoffice.web.context import (
    PICTURE_PATH,
    AuthenticatedContext,
    VerifiedForm,
    build_redirect,
)
from kiosk.storage.shop import pictures

router = APIRouter()


@router.get(PICTURE_PATH)
def show_picture(context: AuthenticatedContext, digest: str) -> Response:
    with context.database.connect() as connection:
        if not (jpeg := pictures.get_jpegs(connection, [digest]).get(digest)):
            raise HTTPException(404)
    return Response(jpeg, media_type="image/jpeg")


@router.post(PICTURE_PATH)
def save_picture(context: AuthenticatedContext, form: VerifiedForm, plu: str) -> Response:
    upload = form.get("file")
    content = upload.file.read() if isinstance(upload, UploadFile) else b""
    set_picture(context.database, plu, None if "remove" in form else content)
    return build_redirect("/prices/product", plu=plu)
