"""The body of the main screen, for each checkout phase."""

from kiosk.domain.checkout.events import (
    AdjustCount,
    ClearTare,
    ConfirmCount,
    ConfirmQuote,
    RemoveSale,
)
from kiosk.domain.checkout.state import (
    Clearing,
    Halted,
    Identifying,
    Idle,
    Page,
    Priced,
    Rejected,
    Selecting,
    Settling,
    Sold,
    Starting,
    Tare,
    Tared,
)
from kiosk.domain.payment import PaymentMethod
from kiosk.domain.pricing import MAX_COUNT, RejectReason
from kiosk.domain.recognition import Verdict, list_sold_out_products
from kiosk.domain.sale import Sale
from kiosk.domain.weighing.events import FaultReason
from kiosk.i18n import customer, tiles
from kiosk.i18n.message import Prompt
from kiosk.ui import theme
from kiosk.ui.customer.cards import build_barcode_image, build_camera_preview
from kiosk.ui.customer.choices import bind_change_product, build_tare_key
from kiosk.ui.customer.not_ready import build_not_ready_screen
from kiosk.ui.toolkit.elements import CENTER, END, START, Action, Elements, Panel, SvgImage, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.icons import load_svg
from kiosk.ui.toolkit.text_layout import measure_width
from kiosk.ui.toolkit.widgets import (
    DANGER,
    PLAIN,
    PRIMARY,
    SUCCESS,
    WARNING,
    ButtonSpec,
    Style,
    build_button,
    build_card,
    build_chip,
    build_icon,
    build_prompt,
)
from kiosk.ui.view_model import ViewModel

_STACKED_CARD_HEIGHT = 282
_CUSTOMER_RECOVERABLE_FAULTS = (FaultReason.OVERLOAD, FaultReason.CLEAR_PLATTER)


def build_sale_screen(view: ViewModel, body: Rect) -> Elements:
    state, translator = view.state, view.translator
    recognition = state.item.recognition
    if body.is_vertical:
        image_rect, card_rect = body.split_top(body.h - _STACKED_CARD_HEIGHT)
    else:
        image_rect, card_rect = body.split_left(body.w * 0.42)
    # Reserve the preview's space while the camera starts, so that the layout does not shift.
    is_frame_expected = isinstance(state.phase, Settling | Identifying)
    has_preview = state.needs_camera and (view.live_image is not None or is_frame_expected)
    menu_button = ButtonSpec(translator.translate(tiles.MENU), view.bind_page(Page.MENU), PRIMARY)
    browse_buttons = menu_button, _make_search_button(view, PLAIN)
    fault_buttons = [_make_search_button(view, PLAIN)] if state.can_select else []

    def build_phase_prompt(
        prompt: Prompt, icon_name: str, style: Style, *buttons: ButtonSpec, **values: str
    ) -> Elements:
        max_weight = translator.format_weight(translator.limits.max_g)
        title, hint = translator.translate_prompt(prompt, max=max_weight, **values)
        if has_preview:
            yield from build_camera_preview(view, image_rect)
        rect = card_rect if has_preview else body
        yield from build_prompt(rect, title, hint, icon_name, style, buttons)

    match state.phase:
        case Starting():
            yield from build_phase_prompt(customer.STARTING, "clock", SUCCESS)
        case Halted(reason) if reason in _CUSTOMER_RECOVERABLE_FAULTS:
            yield from build_phase_prompt(customer.FAULTS[reason], "lift", WARNING)
        case Halted(FaultReason.UNCALIBRATED | FaultReason.UNCHECKED):
            buttons = fault_buttons if state.catalogue.on_sale else []
            yield from build_not_ready_screen(view, body, buttons)
        case Halted(reason):
            yield from build_phase_prompt(customer.FAULTS[reason], "alert", DANGER, *fault_buttons)
        case Clearing():
            yield from build_phase_prompt(customer.CLEAR_PLATTER, "lift", WARNING)
        case Sold() as phase:
            yield from _build_sold_cards(view, image_rect, card_rect, phase)
        case _ if not state.catalogue.on_sale:
            yield from build_not_ready_screen(view, body)
        case Idle() | Tared() if state.tare:
            yield from _build_tared_card(view, body, state.tare)
        case Idle():
            yield from _build_idle_card(view, body)
        case Identifying(fallback_recognition) if fallback_recognition:
            yield from build_phase_prompt(customer.HAND_DETECTED, "hand", WARNING)
        case Settling() | Identifying():
            yield from build_phase_prompt(customer.WEIGHING, "scale", SUCCESS)
        case Selecting() if recognition and recognition.verdict is Verdict.MIXED:
            label = translator.translate(customer.ALL_ONE_KIND)
            override_button = ButtonSpec(label, bind_change_product(view), PLAIN)
            yield from build_phase_prompt(customer.MIXED_KINDS, "alert", WARNING, override_button)
        case Selecting() if recognition and recognition.unsold_kind and not state.selected_product:
            prompt, name = customer.UNSOLD_KIND, ""
            if sold_out_products := list_sold_out_products(recognition, state.catalogue):
                prompt, name = tiles.SOLD_OUT, translator.get_name(sold_out_products[0])
            yield from build_phase_prompt(prompt, "tag", WARNING, *browse_buttons, name=name)
        case Selecting():
            yield from build_phase_prompt(
                customer.NOT_RECOGNIZED, "search", SUCCESS, *browse_buttons
            )
        case Rejected() | Priced() as phase:
            if has_preview:
                yield from build_camera_preview(view, image_rect)
            elif phase.product:
                yield build_card(image_rect)
                product_rect = image_rect.center_box(min(image_rect.h * 0.6, 150))
                yield from view.build_product_image(product_rect, phase.product)
            if isinstance(phase, Priced):
                yield from _build_quote_card(view, card_rect, phase)
            else:
                rect = card_rect if has_preview or phase.product else body
                yield from _build_rejection_card(view, rect, phase)
    if state.catalogue.on_sale and isinstance(state.phase, Selecting | Priced | Rejected):
        yield from build_tare_key(view, Rect(body.x + 8, body.y + 8, 116, 48), PLAIN)


def _make_search_button(view: ViewModel, style: Style) -> ButtonSpec:
    label = view.translator.translate(customer.SEARCH)
    return ButtonSpec(label, view.bind_page(Page.SEARCH), style)


def _build_idle_card(view: ViewModel, body: Rect) -> Elements:
    state, translator = view.state, view.translator
    yield build_card(body)
    content_rect = body.inset_by(24, 14)
    if body.is_vertical:
        image_rect, text_rect = content_rect.split_top(content_rect.h * 0.52)
    else:
        image_rect, text_rect = content_rect.split_left(236, gap=18)
    button_row, text_rect = text_rect.inset_by(0, 4).split_bottom(54, gap=12)
    hint_rect, title_rect = text_rect.split_bottom(52, gap=6)
    hint_color = theme.MUTED
    if product := state.selected_product:
        yield from view.build_product_image(image_rect.center_box(150), product)
        unit_price = translator.format_unit_price(product.unit_price, product.unit)
        title = translator.translate(customer.LOAD_SELECTED_PRODUCT)
        hint = f"{translator.get_name(product)} · {unit_price}"
    else:
        yield SvgImage(image_rect, load_svg("welcome"))
        prompt = customer.NEXT_ITEM if state.basket else customer.WELCOME
        title, hint = translator.translate_prompt(prompt)
        if state.basket:
            undo_row, title_rect = title_rect.split_top(theme.TOUCH_TARGET_SIZE + 4, gap=4)
            yield from _build_undo_row(view, undo_row, state.basket[-1])
        else:
            hint_rect, tare_hint_rect = hint_rect.split_grid(1, 2, gap=0)
            h_align = CENTER if body.is_vertical else START
            tare_hint = translator.translate(tiles.TARE_HINT)
            yield Text(tare_hint_rect, tare_hint, 19, theme.MUTED, h_align=h_align, v_align=START)
        if state.has_print_failure:
            hint, hint_color = translator.translate(customer.PRINT_FAILED), theme.AMBER
    h_align = CENTER if body.is_vertical else START
    yield Text(title_rect, title, 36, bold=True, h_align=h_align, v_align=END)
    yield Text(hint_rect, hint, 19, hint_color, h_align=h_align, v_align=START)
    menu_rect, search_rect = button_row.split_left(button_row.w * 0.38, gap=8)
    menu_label = translator.translate(tiles.MENU)
    yield from build_button(menu_rect, menu_label, view.bind_page(Page.MENU), icon_name="grid")
    yield from build_button(search_rect, *_make_search_button(view, PLAIN), icon_name="search")


def _bind_undo(view: ViewModel, sale: Sale) -> Action | None:
    return None if sale.id in view.state.pending_void_ids else view.bind_event(RemoveSale(sale.id))


def _build_undo_row(view: ViewModel, row: Rect, sale: Sale) -> Elements:
    """Show the last sale, so that it can still be undone after its load has been lifted."""
    translator = view.translator
    yield Panel(row, theme.SUCCESS_SURFACE, 14)
    label = translator.translate(tiles.UNDO)
    is_narrow = row.w < 430
    undo_width = min(measure_width(label, 18, True) + 56, 104 if is_narrow else 130)
    undo_rect, text_rect = row.inset_by(2).split_right(undo_width)
    text_rect = text_rect.inset_by(8, 1)
    if not is_narrow:
        icon_rect, text_rect = text_rect.split_left(22, gap=8)
        yield build_icon(icon_rect, "check", theme.GREEN)
    total_rect, name_rect = text_rect.split_right(60 if is_narrow else 76, gap=4)
    yield Text(name_rect, translator.get_line_name(sale.line, view.state.catalogue), 18, bold=True)
    yield Text(total_rect, translator.format_money(sale.line.total), 18, bold=True, h_align=END)
    yield from build_button(undo_rect, label, _bind_undo(view, sale), icon_name="undo")


def _build_tared_card(view: ViewModel, body: Rect, tare: Tare) -> Elements:
    translator = view.translator
    title, hint = translator.translate_prompt(
        tiles.TARED, tare=translator.format_weight(tare.grams)
    )
    button = ButtonSpec(translator.translate(tiles.CLEAR_TARE), view.bind_event(ClearTare()), PLAIN)
    yield from build_prompt(body, title, hint, "bowl", SUCCESS, [button])


def _build_quote_card(view: ViewModel, rect: Rect, quote: Priced) -> Elements:
    translator, line = view.translator, quote.line
    yield build_card(rect)
    confirm_rect, content_rect = rect.inset_by(14).split_bottom(68)
    options_row, header_rect = content_rect.split_bottom(52)
    yield from _build_product_header(view, header_rect, quote)

    change_rect, option_rect = options_row.split_left(options_row.w * 0.37)
    change_label = translator.translate(customer.CHANGE_PRODUCT)
    yield from build_button(change_rect, change_label, bind_change_product(view))
    confirm_label = translator.translate(customer.ADD_TO_BASKET)
    if line.unit.is_by_piece:
        yield from _build_count_stepper(view, option_rect, line.count)
        pieces = translator.format_piece_count(line.count, line.unit)
        if quote.count_conflict:
            label = translator.translate(customer.CONFIRM_COUNT, pieces=pieces)
            action = view.bind_event(ConfirmCount(quote.quote_id))
            yield from build_button(confirm_rect, label, action, WARNING, icon_name="alert")
            return
        confirm_label = translator.translate(customer.ADD_PIECES, pieces=pieces)
    elif view.state.config.containers:
        if container := view.state.item.container:
            label, style = translator.get_name(container), SUCCESS
        else:
            label, style = translator.translate(customer.CONTAINER_QUESTION), PLAIN
        action = view.bind_page(Page.CONTAINERS)
        yield from build_button(option_rect, label, action, style, icon_name="bag")
    if quote.countdown_s:
        confirm_label = translator.translate(customer.ADD_COUNTDOWN, seconds=quote.countdown_s)
    yield from build_button(
        confirm_rect,
        confirm_label,
        view.bind_event(ConfirmQuote(quote.quote_id)),
        PRIMARY,
        icon_name="basket",
        font_size=24,
        trailing_text=translator.format_money(line.total),
    )


def _build_product_header(view: ViewModel, rect: Rect, quote: Priced) -> Elements:
    translator, product = view.translator, quote.product
    image_rect, text_rect = rect.split_left(84, gap=16)
    yield from view.build_product_image(image_rect, product)
    name = translator.get_name(product)
    fitted_name = Text(text_rect._replace(h=text_rect.h - 28), name, 34, bold=True)
    block = text_rect.center_box(text_rect.w, fitted_name.height + 28)
    name_rect, details_row = block.split_top(fitted_name.height, gap=4)
    yield Text(name_rect, name, fitted_name.layout.font_size, bold=True)
    if quote.count_conflict:
        pieces = translator.format_piece_count(quote.line.count, quote.line.unit)
        hint = translator.translate(customer.COUNT_CONFLICTS[quote.count_conflict], pieces=pieces)
        yield Text(details_row, hint, 17, theme.AMBER, bold=True)
        return
    if product.on_offer:
        offer_label = translator.translate(customer.OFFER)
        chip, details_row = build_chip(details_row, offer_label, DANGER, "tag")
        yield from chip
    if product.unit.is_by_piece:
        hint = translator.translate(customer.CHECK_COUNT)
        yield Text(details_row, hint, 17, theme.AMBER, bold=True)
    else:
        plu_label = translator.translate(customer.PLU, plu=product.plu)
        yield Text(details_row, plu_label, 16, theme.MUTED)


def _build_count_stepper(view: ViewModel, rect: Rect, count: int) -> Elements:
    minus_rect, remainder = rect.split_left(72)
    plus_rect, count_rect = remainder.split_right(72)
    for button_rect, icon_name, delta in ((minus_rect, "minus", -1), (plus_rect, "plus", 1)):
        action = view.bind_event(AdjustCount(delta)) if 1 <= count + delta <= MAX_COUNT else None
        yield from build_button(
            button_rect, "", action, SUCCESS, icon_name=icon_name, is_repeatable=True
        )
    yield Text(count_rect, str(count), 36, bold=True, h_align=CENTER)


def _build_rejection_card(view: ViewModel, rect: Rect, rejection: Rejected) -> Elements:
    state, translator = view.state, view.translator
    product, reason = rejection.product, rejection.reason
    label = translator.translate(customer.CHANGE_PRODUCT if product else tiles.MENU)
    buttons = [ButtonSpec(label, bind_change_product(view), PLAIN)]
    if container := state.item.container:
        label = translator.get_name(container)
        buttons.append(ButtonSpec(label, view.bind_page(Page.CONTAINERS), SUCCESS))
    elif product and product.unit.is_by_piece and reason is RejectReason.BARCODE_OVERFLOW:
        label = translator.translate(customer.DECREMENT_COUNT)
        buttons.append(ButtonSpec(label, view.bind_event(AdjustCount(-1)), PLAIN))
    title, hint = translator.format_rejection(
        reason, product, state.config.pricing, state.container_g
    )
    if product:
        hint = f"{translator.get_name(product)} · {hint}"
    yield from build_prompt(rect, title, hint, "alert", WARNING, buttons)


def _build_sold_cards(view: ViewModel, line_rect: Rect, prompt_rect: Rect, phase: Sold) -> Elements:
    state, translator, line = view.state, view.translator, phase.line
    yield build_card(line_rect)
    name_rect, remainder = line_rect.inset_by(14).split_top(54, gap=2)
    calculation_rect, barcode_rect = remainder.split_top(24)
    name = translator.get_line_name(line, state.catalogue)
    yield Text(name_rect, name, 24, bold=True, h_align=CENTER)
    calculation = translator.format_calculation(line)
    yield Text(calculation_rect, calculation, 17, theme.MUTED, h_align=CENTER)
    if not phase.sale:
        yield from build_prompt(prompt_rect, translator.translate(customer.SAVING), "", "clock")
        return
    barcode_rect = barcode_rect.center_box(barcode_rect.w, min(barcode_rect.h, 136))
    if PaymentMethod.TILL in state.config.payment.methods and not phase.sale.saving:
        yield from build_barcode_image(view, barcode_rect, line)
    elif product := state.catalogue.by_plu.get(line.plu):
        yield from view.build_product_image(barcode_rect.inset_by(0, 8), product)
    if state.has_print_failure:
        hint_message = customer.PRINT_FAILED
    elif state.can_select:
        hint_message = customer.NEXT_ITEM.hint
    else:
        hint_message = customer.TAKE_LABEL if state.config.prints_labels else customer.TAKE_ITEM
    title, hint = translator.translate(customer.ADDED), translator.translate(hint_message)
    buttons = [ButtonSpec(translator.translate(tiles.UNDO), _bind_undo(view, phase.sale), WARNING)]
    if state.can_select:
        buttons.append(_make_search_button(view, PLAIN))
    yield from build_prompt(prompt_rect, title, hint, "check", PRIMARY, buttons)
