"""Factories and helpers for tests of the shop database and the back office."""

import os
import re
import subprocess
import sys
import uuid
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import yaml
from sqlalchemy import text

from kiosk.config.settings import SETTINGS_FILE, load_settings
from kiosk.domain.catalogue import Unit
from kiosk.domain.examples import Approval, Example, Origin
from kiosk.domain.sale import Line, Sale
from kiosk.domain.sale_record import to_record
from kiosk.storage.shop.ingest import SalesBatch, ingest_sales

BANANAS = Line("4011", "Banana", Unit.KG, 410, Decimal(250), Decimal(0), 1, 103, "USD")
NOON = datetime(2027, 3, 10, 12, tzinfo=UTC)


def make_sale(sold_at=NOON, kiosk_id="till", sequence=1, **line_fields):
    """Return a sale of BANANAS with a random ID, overriding `line_fields`."""
    line = replace(BANANAS, **line_fields)
    return Sale(str(uuid.uuid4()), kiosk_id, sequence, sold_at, sold_at.date(), sold_at.hour, line)


def store_sales(database, *records, previous_id=None):
    """Ingest `records` (Sale objects or raw JSON values) as one batch; return its IngestResult."""
    raw_records = [to_record(record) if isinstance(record, Sale) else record for record in records]
    return ingest_sales(database, [SalesBatch("till", previous_id, raw_records)])[0]


def make_example(approval=Approval.APPROVED, sale_id=None):
    origin = Origin.CUSTOMER if sale_id else Origin.STAFF
    return Example(uuid.uuid4().hex, "4011", origin, approval, NOON, sale_id)


def execute_sql(database, statement):
    """Execute and commit `statement`; return its rows as tuples, or None if it is not a query."""
    with database.begin_transaction() as connection:
        result = connection.execute(text(statement))
        return [tuple(row) for row in result] if result.returns_rows else None


def write_settings(data_directory, **sections):
    """Write `sections` to the settings file in `data_directory` and return the loaded Settings."""
    data_directory.mkdir(exist_ok=True)
    (data_directory / SETTINGS_FILE).write_text(yaml.safe_dump(sections))
    return load_settings(data_directory)


def start_python(data_directory, *arguments, **popen_options):
    environment = {**os.environ, "KIOSK_HOME": str(data_directory)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, **popen_options)


@contextmanager
def run_server_process(data_directory, *arguments, python_arguments=("-m", "kiosk")):
    """Run `kiosk serve` in a subprocess, and yield the process and its protocol port."""
    with start_python(
        data_directory, *python_arguments, "serve", *arguments, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, int(re.search(r":(\d+);", process.stdout.readline())[1])
        finally:
            process.kill()
