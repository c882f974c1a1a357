"""Asks the questions of one topic, one screen each, and saves after the last."""

from functools import partial

from kiosk.app.setup.draft import SettingsDraft
from kiosk.app.setup.questions import Question, Topic, iter_questions
from kiosk.i18n import staff
from kiosk.ui.setup.inputs import ChoiceScreen, FreeTextScreen, show_weight_input
from kiosk.ui.setup.navigator import SetupNavigator
from kiosk.ui.staff.navigator import Callback

_MAX_ANSWER_LENGTH = 400


def show_topic(navigator: SetupNavigator, topic: Topic, show_next: Callback | None = None) -> None:
    """Each answer pushes the next screen, so the back button returns to the previous question."""
    draft = SettingsDraft(navigator.service.settings)

    def show_question(previous_question: Question | None) -> None:
        question = next(iter_questions(topic, draft, previous_question), None)
        if question is None:
            navigator.save_and_continue(partial(navigator.service.save_draft, draft), show_next)
            return

        def submit_answer(answer: str) -> None:
            apply_answer = partial(question.apply_answer, draft, answer)
            navigator.run_modal_job(apply_answer, lambda _: show_question(question))

        translate, answer = navigator.translator.translate, question.get_answer(draft)
        title = translate(question.title)
        if question.list_choices:
            choices, is_multiple = question.list_choices(draft), question.is_multiple_choice
            selected_keys = answer.split(", ") if draft.is_explicit(question.key) else []
            navigator.push_screen(
                ChoiceScreen(
                    navigator,
                    title,
                    choices,
                    submit_answer,
                    selected_keys,
                    is_multiple,
                    question.is_optional,
                )
            )
        elif question.is_weight:
            show_weight_input(
                navigator,
                question.title,
                lambda grams: submit_answer(f"{grams:.9f} g"),
                draft.get_value(question.key),
            )
        else:
            input_screen = FreeTextScreen(
                navigator,
                title,
                submit_label=translate(staff.NEXT),
                on_submit=submit_answer,
                max_length=_MAX_ANSWER_LENGTH,
                input_text=answer,
                is_valid=lambda text: bool(text) or question.is_optional,
            )
            navigator.push_screen(input_screen)

    show_question(None)
