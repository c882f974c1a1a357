import io
import os
import socket
import threading
import tty
from decimal import Decimal

import numpy as np
import pytest
import zplkit
import zxingcpp
from escpos.printer import Dummy
from PIL import Image
from pydantic import ValidationError

from kiosk.config.schema import LabelSettings
from kiosk.devices.printer.base import PrinterError, PrinterTimeouts
from kiosk.devices.printer.client import print_label
from kiosk.domain.language import Language
from kiosk.domain.money import Currency
from kiosk.domain.pricing import price_line
from kiosk.i18n.translator import Translator
from kiosk.labels.renderer import render_label
from tests.support.checkout import BANANA, PRICING, make_sale
from tests.support.printer import NO_PAPER_STATUS, READY_STATUS, MockPrinter

LONG_STATUS_TIMEOUT = PrinterTimeouts(status_s=30)
SHORT_STATUS_TIMEOUT = PrinterTimeouts(status_s=0.05)


def make_label():
    """Render a label with a euro sign, umlauts, and ZPL and ESC/POS commands in its name."""
    translator = Translator(Language.ENGLISH, "de_DE", Currency("EUR", 2), PRICING.limits)
    sale = make_sale(price_line(BANANA, Decimal(250), PRICING))
    return render_label(sale, "Grüne Äpfel ^XZ \x1b@", "", translator, LabelSettings())


def capture_jobs(dialect, job_count=1):
    with MockPrinter(dialect) as printer:
        for _ in range(job_count):
            print_label(make_label(), LabelSettings(**printer.settings), LONG_STATUS_TIMEOUT)
            assert printer.request_semaphore.acquire(timeout=30)
        return printer.jobs


@pytest.mark.parametrize("dialect", READY_STATUS)
def test_non_ascii_label_job_is_deterministic(dialect):
    first_job, second_job = capture_jobs(dialect, job_count=2)
    assert first_job == second_job


def test_escpos_job_matches_python_escpos():
    reference_printer = Dummy()
    reference_printer.image(make_label(), fragment_height=128)
    reference_printer.cut(feed=False)
    assert capture_jobs("escpos") == [b"\x1b@" + reference_printer.output]


def test_zpl_job_renders_identical_bitmap():
    (job,) = capture_jobs("zpl")
    (zpl_label,) = zplkit.render(job).labels
    image = Image.open(io.BytesIO(zpl_label.png())).convert("L")
    assert [barcode.text for barcode in zxingcpp.read_barcodes(image)] == ["2304011001031"]
    assert np.array_equal(np.asarray(image) > 127, np.asarray(make_label()))


@pytest.mark.parametrize("dialect", READY_STATUS)
def test_printer_without_paper_receives_no_job(dialect):
    with MockPrinter(dialect) as printer:
        printer.status = NO_PAPER_STATUS[dialect]
        with pytest.raises(PrinterError, match="out of paper"):
            print_label(make_label(), LabelSettings(**printer.settings), LONG_STATUS_TIMEOUT)
        assert printer.request_semaphore.acquire(timeout=30)
        assert printer.jobs == []


def test_zpl_status_timeout_is_error():
    with MockPrinter("zpl") as printer:
        printer.status = b""
        with pytest.raises(PrinterError, match="no status"):
            print_label(make_label(), LabelSettings(**printer.settings), SHORT_STATUS_TIMEOUT)
        print_label(make_label(), LabelSettings(**printer.settings, ask_status=False))
        for _ in range(2):
            assert printer.request_semaphore.acquire(timeout=30)
        assert len(printer.jobs) == 1


def test_regular_file_is_not_overwritten(tmp_path):
    (path := tmp_path / "notes.txt").write_text("keep")
    with pytest.raises(PrinterError, match="not a printer"):
        print_label(make_label(), LabelSettings(printer="zpl", address=str(path)))
    assert path.read_text() == "keep"


def test_usb_escpos_prints_after_status_timeout():
    (expected_job,) = capture_jobs("escpos")
    master_descriptor, device_descriptor = os.openpty()
    tty.setraw(device_descriptor)
    settings = LabelSettings(printer="escpos", address=os.ttyname(device_descriptor))
    thread = threading.Thread(
        target=print_label, args=(make_label(), settings, SHORT_STATUS_TIMEOUT)
    )
    thread.start()
    with os.fdopen(master_descriptor, "rb") as master_file, os.fdopen(device_descriptor, "wb"):
        assert master_file.read(3 + len(expected_job)) == b"\x10\x04\x02" + expected_job
        thread.join()


def test_unreachable_or_blocked_printer_raises_error(tmp_path):
    master_descriptor, device_descriptor = os.openpty()
    with (
        socket.socket() as non_listening_socket,
        os.fdopen(master_descriptor),
        os.fdopen(device_descriptor),
    ):
        non_listening_socket.bind(("127.0.0.1", 0))
        tty.setraw(device_descriptor)
        for address in (
            f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}",
            tmp_path / "lp0",
            os.ttyname(device_descriptor),
        ):
            with pytest.raises(PrinterError, match="check its power and cable"):
                print_label(
                    make_label().resize((1200, 1200)),
                    LabelSettings(printer="escpos", address=str(address)),
                    PrinterTimeouts(send_s=0.05, status_s=0.05),
                )


@pytest.mark.parametrize("address", ["lp0", "tcp://", "tcp://printer:port", "http://printer"])
def test_label_settings_reject_invalid_address(address):
    with pytest.raises(ValidationError):
        LabelSettings(address=address)
