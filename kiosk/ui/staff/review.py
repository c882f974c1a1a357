"""The screen on which staff approve or reject customers' examples and suspended teaching."""

from kiosk.app.staff_service import PendingReview
from kiosk.domain.examples import Approval
from kiosk.i18n import staff
from kiosk.ui import theme
from kiosk.ui.staff.navigator import StaffNavigator
from kiosk.ui.toolkit.elements import CENTER, END, START, Action, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.images import build_raster_image, decode_qimage
from kiosk.ui.toolkit.widgets import DANGER, PRIMARY, build_button, build_heading, split_heading
from kiosk.ui.view_model import ViewModel


def show_review(navigator: StaffNavigator) -> None:
    navigator.run_modal_job(
        navigator.service.get_next_review,
        lambda review: navigator.push_screen(ReviewScreen(navigator, review)),
    )


class ReviewScreen:
    def __init__(self, navigator: StaffNavigator, review: PendingReview | None) -> None:
        self._navigator, self._review = navigator, review

    def __call__(self, view: ViewModel, screen: Rect) -> Elements:
        translate, review = view.translator.translate, self._review
        heading_row, body = split_heading(screen)
        count_rect, heading_row = heading_row.split_right(120)
        yield from build_heading(heading_row, translate(staff.REVIEW), self._navigator.back_action)
        if review is None:
            yield Text(body, translate(staff.REVIEW_EMPTY), 20, theme.MUTED, h_align=CENTER)
            return
        count_label = translate(staff.PENDING_COUNT, count=review.pending_count)
        yield Text(count_rect, count_label, 17, theme.MUTED, h_align=END)
        if screen.is_vertical:
            image_rect, sidebar = body.split_top(380)
        else:
            image_rect, sidebar = body.split_left(body.h, gap=16)
        yield Panel(image_rect, theme.BORDER)
        if review.jpeg and not (image := decode_qimage(review.jpeg)).isNull():
            yield build_raster_image(image_rect, image, theme.RADIUS, letterbox=True)
        yield from self._build_question(view, sidebar, review)

    def _build_question(self, view: ViewModel, rect: Rect, review: PendingReview) -> Elements:
        translate, example, teaching = view.translator.translate, review.example, review.teaching
        reject_rect, remainder = rect.split_bottom(60)
        approve_rect, remainder = remainder.split_bottom(60)
        reason_rect, question_rect = remainder.split_bottom(70, gap=4)
        product = teaching.product if teaching else view.state.catalogue.by_plu.get(example.plu)
        name = view.translator.get_name(product) if product else example.plu
        question = translate(staff.REVIEW_QUESTION, name=name)
        yield Text(question_rect, question, 30, bold=True, v_align=END)
        if teaching:
            previous_name = teaching.previous_name or example.plu
            reason = translate(staff.SUSPENDED, name=previous_name, count=len(teaching.examples))
            yield Text(reason_rect, reason, 18, theme.AMBER, v_align=START)
        elif example.approval is Approval.FLAGGED:
            yield Text(reason_rect, translate(staff.FLAGGED), 18, theme.AMBER, v_align=START)
        else:
            yield Text(reason_rect, translate(staff.UNREVIEWED), 18, theme.MUTED, v_align=START)
        for button_rect, message, is_correct, style, icon_name in (
            (approve_rect, staff.APPROVE, True, PRIMARY, "check"),
            (reject_rect, staff.DISMISS, False, DANGER, "bin"),
        ):
            action = Action(self._resolve_review, review, is_correct)
            yield from build_button(
                button_rect, translate(message), action, style, icon_name=icon_name, font_size=20
            )

    def _resolve_review(self, review: PendingReview, is_correct: bool) -> None:
        service = self._navigator.service

        def resolve_and_fetch_next() -> PendingReview | None:
            service.resolve_review(review, is_correct)
            return service.get_next_review()

        self._navigator.run_modal_job(resolve_and_fetch_next, self._set_review)

    def _set_review(self, review: PendingReview | None) -> None:
        self._review = review
