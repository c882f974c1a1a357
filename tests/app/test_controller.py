"""The controller's threading contract and the timer scheduler, without any workers."""

import threading
from decimal import Decimal
from queue import SimpleQueue

import pytest

from kiosk.app import controller as controller_module
from kiosk.app.change_notifier import ChangeNotifier
from kiosk.app.controller import CheckoutController
from kiosk.app.timers import TimerScheduler
from kiosk.domain.checkout import effects, events
from kiosk.domain.checkout.state import Halted, Page, Priced, Sold
from kiosk.domain.checkout.transitions import apply_event
from kiosk.domain.weighing.events import Loaded
from tests.support.checkout import CheckoutDriver, make_recognition

TIMEOUT_S = 10


@pytest.fixture
def notifier():
    return ChangeNotifier()


@pytest.fixture
def controller(notifier):
    """An unstarted controller whose state has a quote for 500 g of bananas."""
    driver = CheckoutDriver().weigh_item(Decimal(500), make_recognition("banana"))
    assert isinstance(driver.phase, Priced)
    controller = CheckoutController(driver.state, notifier.notify_listeners)
    yield controller
    controller.stop()


@pytest.fixture
def expired_events():
    return SimpleQueue()


def confirm_current_quote(controller):
    return controller.post_event(events.ConfirmQuote(controller.state.phase.quote_id))


def fail_transition(monkeypatch, event_type):
    def apply_or_raise(state, event):
        if isinstance(event, event_type):
            raise RuntimeError("injected")
        return apply_event(state, event)

    monkeypatch.setattr(controller_module, "apply_event", apply_or_raise)


def test_effects_and_listeners_run_on_controller_thread(controller, notifier):
    thread_names = []

    def record_thread_name(*_):
        thread_names.append(threading.current_thread().name)

    notifier.add_listener(record_thread_name)
    controller.start(record_thread_name)
    sequence = confirm_current_quote(controller)
    controller.wait_until_drained()

    assert set(thread_names) == {"controller"}
    assert controller.versioned_state.event_sequence == sequence
    assert isinstance(controller.state.phase, Sold)


def test_post_event_does_not_wait_for_blocked_effect(controller):
    blocked_event, release_event = threading.Event(), threading.Event()

    def block_effect(_):
        blocked_event.set()
        release_event.wait(TIMEOUT_S)

    controller.start(block_effect)
    controller.post_event(events.UserActivity())
    assert blocked_event.wait(TIMEOUT_S)
    controller.post_event(events.OpenPage(Page.STAFF))
    with pytest.raises(TimeoutError, match="2 checkout events"):
        controller.wait_until_drained(timeout_s=0)
    assert controller.state.page is Page.SALE

    release_event.set()
    controller.wait_until_drained()
    assert controller.state.page is Page.STAFF


@pytest.mark.parametrize(
    ("earlier_event", "expected_sale_count"), [(events.UserActivity(), 1), (Loaded(), 0)]
)
def test_queued_confirm_sells_only_its_own_quote(controller, earlier_event, expected_sale_count):
    controller.post_event(earlier_event)
    confirm_current_quote(controller)
    confirm_current_quote(controller)
    controller.start((dispatched_effects := []).append)
    controller.wait_until_drained()

    sale_count = sum(isinstance(effect, effects.RecordSale) for effect in dispatched_effects)
    assert sale_count == expected_sale_count


def test_effect_exception_does_not_skip_later_effects(controller):
    effect_types = []

    def raise_error(effect):
        effect_types.append(type(effect))
        raise RuntimeError("injected")

    controller.start(raise_error)
    confirm_current_quote(controller)
    controller.wait_until_drained()

    assert {effects.RecordSale, effects.StartTimer} <= set(effect_types)
    assert controller.is_alive


def test_listener_exception_does_not_skip_later_listeners(notifier):
    notification_event = threading.Event()
    notifier.add_listener(lambda: 1 / 0)
    notifier.add_listener(notification_event.set)
    notifier.notify_listeners()
    assert notification_event.is_set()


def test_failed_user_transition_keeps_state(controller, monkeypatch):
    fail_transition(monkeypatch, events.UserActivity)
    expected_state = controller.state
    controller.start(lambda _: None)
    controller.post_event(events.UserActivity())
    controller.wait_until_drained()
    assert controller.state is expected_state


def test_failed_scale_transition_withdraws_quote(controller, monkeypatch):
    fail_transition(monkeypatch, Loaded)
    controller.start(lambda _: None)
    controller.post_event(Loaded())
    controller.wait_until_drained()
    assert isinstance(controller.state.phase, Halted)


def test_timer_exception_does_not_stop_other_timers(expired_events):
    def record_and_raise(event):
        expired_events.put(event)
        raise RuntimeError("injected")

    expected_events = [events.TimerExpired(timer, 1) for timer in events.Timer]
    timers = TimerScheduler(record_and_raise)
    for event in expected_events:
        timers.schedule_event(event, 0)
    timers.start()
    assert [expired_events.get(timeout=TIMEOUT_S) for _ in expected_events] == expected_events
    assert timers.is_alive
    timers.stop()


def test_schedule_event_replaces_pending_timer(expired_events):
    timers = TimerScheduler(expired_events.put)
    timers.schedule_event(events.TimerExpired(events.Timer.INACTIVITY, 1), 3600)
    for token in (1, 2):
        timers.schedule_event(events.TimerExpired(events.Timer.COUNTDOWN, token), 0)
    timers.start()
    assert expired_events.get(timeout=TIMEOUT_S) == events.TimerExpired(events.Timer.COUNTDOWN, 2)
    timers.stop()
    assert expired_events.empty()
