import resource
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest

from kiosk.domain.checkout.state import Halted
from kiosk.ui.watchdog import WatchdogNotifier

INTERVAL_S = 0.02
NOTIFICATION = b"READY=1\nWATCHDOG=1"


@pytest.fixture
def notify_socket(tmp_path_factory, monkeypatch):
    path = str(tmp_path_factory.mktemp("systemd") / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(path)
        listener.setblocking(False)
        yield listener


def drain_notifications(notify_socket):
    messages = []
    with suppress(BlockingIOError):
        while True:
            messages.append(notify_socket.recv(100))
    return messages


def wait_for_notifications(harness, notify_socket):
    return harness.wait_until(lambda: drain_notifications(notify_socket), "a notification")


@pytest.fixture
def watchdog(harness, notify_socket):
    check_liveness = harness.application.liveness.check_liveness
    with closing(WatchdogNotifier(harness.canvas, check_liveness, INTERVAL_S)) as notifier:
        assert wait_for_notifications(harness, notify_socket)[0] == NOTIFICATION
        yield notifier


def test_watchdog_continues_on_scale_fault_and_stops_on_hang(harness, watchdog, notify_socket):
    harness.load_cell.is_connected = False
    harness.wait_for_phase(Halted)
    drain_notifications(notify_socket)
    wait_for_notifications(harness, notify_socket)

    read_started, resume_read = threading.Event(), threading.Event()

    def block_read(timeout_s):
        read_started.set()
        resume_read.wait()

    harness.load_cell.read_sample = block_read
    try:
        harness.wait_until(read_started.is_set, "the scale thread to block")
        drain_notifications(notify_socket)
        harness.process_events(20 * INTERVAL_S)
        assert len(drain_notifications(notify_socket)) <= 1
    finally:
        resume_read.set()


def test_watchdog_stops_while_screen_is_not_painted(harness, watchdog, notify_socket):
    harness.canvas.setUpdatesEnabled(False)
    harness.load_cell.is_connected = False
    harness.wait_until(lambda: isinstance(harness.displayed_state.phase, Halted), "the fault")
    drain_notifications(notify_socket)

    harness.process_events(20 * INTERVAL_S)

    assert len(drain_notifications(notify_socket)) <= 1
    harness.canvas.setUpdatesEnabled(True)
    wait_for_notifications(harness, notify_socket)


def test_serve_notifies_systemd_when_ready(notify_socket):
    notify_socket.settimeout(60)
    command = [sys.executable, "-m", "kiosk", "serve", "--port", "0", "--no-web"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            assert notify_socket.recv(100) == NOTIFICATION
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize("is_disk_repaired", [True, False])
def test_run_notifies_watchdog_while_disk_is_unwritable(
    notify_socket, data_directory, is_disk_repaired
):
    notify_socket.settimeout(60)
    command = ["prlimit", "--fsize=0:unlimited", sys.executable, "-B", "-m", "kiosk", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("File too large; waiting" in line for line in process.stderr)
            assert notify_socket.recv(100) == NOTIFICATION
            if is_disk_repaired:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
                assert any("kiosk calibrate" in line for line in process.stderr)
        finally:
            process.terminate()
    assert (process.returncode, (data_directory / "kiosk.db").exists()) == (0, is_disk_repaired)
