"""Calibrating a load cell, or trying a certified scale, with a live reading."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from kiosk.app.setup.questions import Topic
from kiosk.app.setup.scale_calibrator import (
    CalibrationResult,
    Position,
    ScaleCalibrator,
    validate_check_weight,
)
from kiosk.domain.weighing.calibration import ScaleCalibration
from kiosk.domain.weighing.limits import WeighingLimits
from kiosk.i18n import setup, staff
from kiosk.i18n.message import Message
from kiosk.ui import theme
from kiosk.ui.setup.inputs import show_weight_input
from kiosk.ui.setup.navigator import LiveScreen, SetupNavigator
from kiosk.ui.setup.questions import show_topic
from kiosk.ui.staff.navigator import Callback
from kiosk.ui.toolkit.elements import CENTER, END, START, Action, Elements, Panel, Text
from kiosk.ui.toolkit.geometry import Rect
from kiosk.ui.toolkit.widgets import PRIMARY, build_button, build_heading, split_heading

_POSITION_STEPS = {
    Position.MIDDLE: (setup.PLACE_IN_MIDDLE, 0, 0),
    Position.FRONT_LEFT: (setup.MOVE_FRONT_LEFT, -1, 1),
    Position.BACK_LEFT: (setup.MOVE_BACK_LEFT, -1, -1),
    Position.BACK_RIGHT: (setup.MOVE_BACK_RIGHT, 1, -1),
    Position.FRONT_RIGHT: (setup.MOVE_FRONT_RIGHT, 1, 1),
}
"""The instruction, and the x and y offsets in the diagram, in quarters of the platter."""


def show_scale_setup(navigator: SetupNavigator) -> None:
    show_topic(navigator, Topic.SCALE, partial(_show_measurements, navigator))


def _show_measurements(navigator: SetupNavigator) -> None:
    service, status = navigator.service, navigator.status
    if service.settings.scale.is_certified:
        on_next = partial(navigator.save_and_continue, service.release_devices)
        instruction = navigator.translator.translate(setup.TRY_SCALE)
        read_weight = service.read_certified_weight
        navigator.push_screen(
            _ReadingScreen(navigator, read_weight, instruction, Position.MIDDLE, on_next)
        )
        return
    wizard = _CalibrationWizard(navigator)
    if status and status.history.needs_check and (calibration := status.history.latest_scale):
        title, hint = navigator.translator.translate_prompt(setup.SAME_CELL_QUESTION)
        on_yes = partial(wizard.start_check_weighing, calibration)
        navigator.show_confirmation(title, hint, on_yes, wizard.start_calibration)
    else:
        wizard.start_calibration()


class _ReadingScreen(LiveScreen[str]):
    """An instruction, a diagram of the platter with the weight at `position`, and the reading."""

    def __init__(
        self,
        navigator: SetupNavigator,
        read_text: Callable[[], str],
        instruction: str,
        position: Position | None,
        on_next: Callback,
    ) -> None:
        super().__init__(navigator, read_text)
        self._instruction, self._position, self._on_next = instruction, position, on_next

    def __call__(self, view: None, screen: Rect) -> Elements:
        translate = self.navigator.translator.translate
        heading_row, body = split_heading(screen)
        yield from build_heading(heading_row, translate(setup.SCALE), self.navigator.back_action)
        reading_rect, body = body.split_top(96)
        next_rect, body = body.split_bottom(64)
        diagram_rect, text_rect = (
            body.split_top(300) if screen.is_vertical else body.split_left(300)
        )

        yield Panel(reading_rect, theme.DARK_SURFACE)
        reading_rect = reading_rect.inset_by(20, 6)
        if self.error_message:
            yield Text(reading_rect, self.error_message, 18, theme.WHITE)
        else:
            yield Text(reading_rect, self.value or "…", 48, theme.ACCENT, bold=True, h_align=END)
        platter_rect = diagram_rect.center_box(260, 200)
        yield Panel(platter_rect, theme.WHITE, 24, theme.MUTED, 3)
        if self._position:
            _, x_offset, y_offset = _POSITION_STEPS[self._position]
            x, y, width, height = platter_rect.center_box(60)
            x, y = x + x_offset * platter_rect.w / 4, y + y_offset * platter_rect.h / 4
            yield Panel(Rect(x, y, width, height), theme.GREEN, width / 2)
        h_align = CENTER if screen.is_vertical else START
        yield Text(text_rect.inset_by(8), self._instruction, 28, bold=True, h_align=h_align)
        action = Action(self._on_next)
        yield from build_button(next_rect, translate(staff.NEXT), action, PRIMARY, font_size=22)


class _CalibrationWizard:
    """The screens for each step of a `ScaleCalibrator`. Nothing is saved before the last one."""

    def __init__(self, navigator: SetupNavigator) -> None:
        self._navigator, self._service = navigator, navigator.service
        self._calibrator = ScaleCalibrator(self._service.stream_samples)
        self._limits = navigator.translator.limits
        self._reference_g = Decimal(0)
        self._result: CalibrationResult | None = None

    def start_calibration(self) -> None:
        navigator = self._navigator

        def on_capacity(max_g: Decimal) -> None:
            on_submit = partial(on_interval, max_g)
            show_weight_input(navigator, setup.ASK_INTERVAL, on_submit, self._limits.interval_g)

        def on_interval(max_g: Decimal, interval_g: Decimal) -> None:
            navigator.run_modal_job(
                partial(self._service.create_limits, max_g, interval_g), on_limits
            )

        def on_limits(limits: WeighingLimits) -> None:
            self._limits = limits
            self._ask_weight(self._show_span_steps)

        show_weight_input(navigator, setup.ASK_CAPACITY, on_capacity, self._limits.max_g)

    def start_check_weighing(self, calibration: ScaleCalibration) -> None:
        calibrator = self._calibrator

        def measure_zero() -> None:
            calibrator.measure_zero()
            calibrator.adopt_span(calibration, self._limits)

        def check_span() -> None:
            _, self._result = calibrator.check_existing_span(self._reference_g)

        def show_steps(grams: Decimal) -> None:
            self._reference_g = grams
            show_load_step = partial(
                self._show_step,
                setup.PLACE_IN_MIDDLE,
                Position.MIDDLE,
                check_span,
                self._save_result,
            )
            self._show_step(setup.EMPTY_PLATTER, None, measure_zero, show_load_step)

        self._ask_weight(
            lambda grams: self._navigator.run_modal_job(
                partial(validate_check_weight, grams, self._limits), show_steps
            )
        )

    def _ask_weight(self, on_submit: Callable[[Decimal], object]) -> None:
        translator = self._navigator.translator
        half_capacity = translator.format_weight(self._limits.max_g / 2)
        caption = translator.translate(setup.WEIGHT_HINT, weight=half_capacity)
        show_weight_input(self._navigator, setup.ASK_WEIGHT, on_submit, caption=caption)

    def _show_span_steps(self, grams: Decimal) -> None:
        calibrator, self._reference_g = self._calibrator, grams

        def fit_span() -> None:
            calibrator.clear_references()
            calibrator.measure_reference(grams)
            calibrator.fit_span(self._limits)

        def show_span_step() -> None:
            self._show_step(setup.PLACE_IN_MIDDLE, Position.MIDDLE, fit_span, show_zero_check)

        def show_zero_check() -> None:
            self._show_step(
                setup.EMPTY_PLATTER_AGAIN, None, calibrator.check_zero, ask_check_weight
            )

        def ask_check_weight() -> None:
            caption = self._navigator.translator.translate(setup.CHECK_WEIGHT_HINT)
            on_submit = partial(self._show_position_check, list(Position))
            show_weight_input(self._navigator, setup.ASK_CHECK_WEIGHT, on_submit, grams, caption)

        self._show_step(setup.EMPTY_PLATTER, None, calibrator.measure_zero, show_span_step)

    def _show_position_check(self, positions: list[Position], grams: Decimal) -> None:
        if not positions:
            self._result = self._calibrator.build_result()
            self._save_result()
            return
        position, self._reference_g = positions[0], grams
        check_position = partial(self._calibrator.check_position, grams, position)
        show_next = partial(self._show_position_check, positions[1:], grams)
        self._show_step(_POSITION_STEPS[position][0], position, check_position, show_next)

    def _show_step(
        self, message: Message, position: Position | None, measure: Callback, show_next: Callback
    ) -> None:
        navigator, translator = self._navigator, self._navigator.translator

        def read_text() -> str:
            sample = next(self._service.stream_samples())
            return translator.translate_text(self._calibrator.format_reading(sample.counts))

        weight_text = translator.format_weight(self._reference_g)
        instruction = translator.translate(message, weight=weight_text)
        on_next = partial(navigator.run_modal_job, measure, lambda _: show_next())
        navigator.push_screen(_ReadingScreen(navigator, read_text, instruction, position, on_next))

    def _save_result(self) -> None:
        assert self._result
        navigator = self._navigator
        navigator.save_and_continue(
            partial(self._service.save_calibration, self._result),
            partial(
                navigator.show_message, *navigator.translator.translate_prompt(setup.CALIBRATED)
            ),
        )
