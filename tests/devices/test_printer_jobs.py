"""Complete delivery of a job over TCP, and the limits of ZPL and of die-cut labels."""

import io
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import zplkit
from PIL import Image
from zplkit.rendering import Limits

from kiosk.config.schema import LabelSettings
from kiosk.devices.printer.base import PrinterError, PrinterTimeouts
from kiosk.devices.printer.client import print_label
from tests.support.printer import READY_STATUS, STATUS_REQUEST_BYTES, MockPrinter


def make_noise_image(width, height):
    return Image.fromarray(np.random.default_rng(0).random((height, width)) < 0.5)


def capture_job(dialect, image, **settings_fields):
    with MockPrinter(dialect) as printer:
        settings = LabelSettings(**printer.settings, **settings_fields)
        print_label(image, settings, PrinterTimeouts(status_s=30))
        assert printer.request_semaphore.acquire(timeout=30)
        return printer.jobs[0]


@contextmanager
def run_small_buffer_printer(handle_connection):
    """Yield the settings of a printer with a 2 kB window, and the future of its handler."""

    def accept_connection():
        with listener.accept()[0] as connection:
            return handle_connection(connection)

    with socket.socket() as listener, ThreadPoolExecutor(1) as executor:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        yield LabelSettings(printer="escpos", address=address), executor.submit(accept_connection)


def test_late_status_does_not_truncate_job():
    image = make_noise_image(384, 392)

    def reply_after_job_starts(connection):
        connection.recv(STATUS_REQUEST_BYTES)
        connection.recv(1, socket.MSG_PEEK)
        connection.sendall(READY_STATUS["escpos"])
        threading.Event().wait(0.2)
        return b"".join(iter(lambda: connection.recv(4096), b""))

    with run_small_buffer_printer(reply_after_job_starts) as (settings, received_job):
        print_label(image, settings, PrinterTimeouts(send_s=30, status_s=0.01))
        assert received_job.result(30) == capture_job("escpos", image)


def test_unacknowledged_job_is_error():
    is_finished = threading.Event()
    with run_small_buffer_printer(lambda _: is_finished.wait(30)) as (settings, _):
        try:
            with pytest.raises(PrinterError, match="does not answer"):
                print_label(make_noise_image(384, 392), settings, PrinterTimeouts(2, 0.2, 0.01))
        finally:
            is_finished.set()


def test_printer_that_keeps_connection_open_is_success():
    is_finished = threading.Event()

    def read_without_closing(connection):
        while connection.recv(4096):
            pass
        is_finished.wait(30)

    with run_small_buffer_printer(read_without_closing) as (settings, _):
        try:
            print_label(make_noise_image(64, 8), settings, PrinterTimeouts(2, 0.5, 0.01))
        finally:
            is_finished.set()


def test_zpl_graphics_stay_within_byte_limit():
    image = make_noise_image(14, 700).resize((1232, 700))

    job = capture_job("zpl", image, width_mm=104, dpi=300)

    byte_counts = list(map(int, re.findall(rb"\^GFA,(\d+)", job)))
    assert max(byte_counts) <= 99_999 < sum(byte_counts)
    (label,) = zplkit.render(job, limits=Limits(graphic_bytes=99_999)).labels
    assert np.array_equal(Image.open(io.BytesIO(label.png())).convert("1"), image)


def test_die_cut_job_feeds_to_gap_and_continues_on_next_label():
    image = make_noise_image(384, 400)

    zpl_job = capture_job("zpl", image, paper="58x40")
    escpos_job = capture_job("escpos", image, paper="58x40")

    assert (zpl_job.count(b"^XA"), zpl_job.count(b"^MNY"), zpl_job.count(b"^LL")) == (2, 2, 0)
    assert escpos_job.endswith(b"\x1d\x0c") and b"\x1dVB\x00" not in escpos_job
