"""Generates `v1/` by running release 0.1.0, commit b4665fb. Needs MariaDB and the `train` extra.

    git worktree add ../release b4665fb
    cd ../release && PYTHONPATH=. python PROJECT/tests/golden/generate_v1.py OUTPUT_DIRECTORY

The committed files record what shops already have, so never regenerate them to make a test pass.
All images are rendered, and the keys and passwords exist only in these fixtures. The `kiosk` and
`tests` imports below are the release's modules.
"""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import yaml
from kiosk.config.rules import terms_from
from kiosk.config.shop import OfficeSettings
from kiosk.core.pricing import price_line
from kiosk.core.verdict import Candidate, Recognition, Verdict, choice_flag
from kiosk.core.weighing import WeighingRules
from kiosk.devices.recording import write_recording
from kiosk.devices.sample_produce import samples
from kiosk.devices.scenarios import Scene
from kiosk.link import client
from kiosk.link.messages import Heartbeat, Ok
from kiosk.office.service import back_office
from kiosk.runtime.backup import archive
from kiosk.runtime.recognition import ShopEye
from kiosk.runtime.shop import Shop
from kiosk.runtime.shop.pairing import new_code
from kiosk.store.database import ShopDatabase
from PIL import Image
from support import (
    FORECAST_FIELDS,
    REPORT_COMMAND,
    STAFF_PIN,
    WEB_PASSWORD,
    connect_client,
    copy_inputs,
    describe_commands,
    run_command,
    run_json_command,
)
from tiny_model import INPUT_SIZE, KINDS, build_network

from kiosk.config.paths import shipped
from kiosk.config.settings import Settings, load_settings
from kiosk.vision.images import read_photo
from kiosk.vision.manifest import Manifest, Network, read_manifest
from tests.support.mariadb import Database, running_server

SETTINGS = {
    "shop": {
        "name": "Golden Greens",
        "currency": "GBP",
        "locale": "en_GB",
        "timezone": "Europe/London",
    },
    "screen": {"containers": [{"name": "Paper bag", "name_zh": "纸袋", "tare_g": 8}]},
    "label": {"barcode": "uk-price"},
}
PRICES_CSV = """\
plu,name,name_zh,kind,unit,price,tare_g
4011,Banana,香蕉,banana,kg,1.09,0
4012,Orange,橙子,orange,kg,2.40,0
4664,Tomato,番茄,tomato,100g,0.35,6
4062,Cucumber,黄瓜,cucumber,each,0.89,0
7001,Quince,,quince,lb,1.50,0
7002,Pak choi,小白菜,,jin,1.20,0
"""
PRICE_EDITS = (
    "4011 1.19",
    "4012 --offer 1.99",
    "4664 --offer 0.25 --offer-from 2026-02-01 --offer-until 2026-02-07",
    "7002 --off-sale",
)
SAMPLE_NAMES = {
    "banana": "Bananas",
    "orange": "Oranges",
    "tomato": "Tomatoes",
    "quince": "Something odd",
}
FIRST_SALE_AT = datetime(2026, 3, 9, 9, 30, tzinfo=UTC)
SQL_QUERIES = (
    "SELECT plu, name, name_zh, kind, unit, unit_price, tare_g, active, offer_price, offer_from,"
    " offer_until FROM products ORDER BY plu",
    "SELECT day, currency, items, pieces, kilograms, takings FROM sales_by_day ORDER BY day",
    "SELECT day, hour, currency, items, pieces, kilograms, takings FROM sales_by_hour"
    " ORDER BY day, hour",
    "SELECT day, plu, name, currency, items, pieces, kilograms, takings FROM sales_by_product"
    " ORDER BY day, plu",
)

# Commands whose values are pinned, each with the fields of which only the type is pinned.
VALUE_COMMANDS = {
    "prices list": (),
    "prices history 4011": (),
    "prices history 4664": (),
    "prices set 4011 1.29": (),
    "prices import prices.csv --dry-run": (),
    REPORT_COMMAND: FORECAST_FIELDS,
    f"{REPORT_COMMAND} --csv sales.csv": (),
    "calibrate --log": (),
    "calibrate --zero-counts -30100 --counts-per-gram 430": ("at", "software"),
    "label --plu 4011 --grams 486 --out label.png": (),
    "price --plu 4062 --grams 620 --count 2": (),
    "price dataset/banana/0.jpg --grams 486": (),
    "price dataset/banana/0.jpg --grams 486 --plu 4012": (),
    "price dataset/quince/0.jpg --grams 454": (),
    "recognize dataset/orange/0.jpg": ("candidates", "boxes"),
    "teach 4664 dataset/tomato/0.jpg": (),
    "teach 7001 --forget": (),
    "model taught taught": (),
    "pair --list": ("state",),
    "pair --revoke Door": (),
}
# Commands of which only the field names and types are pinned.
SHAPE_COMMANDS = (
    "price mixed.jpg --grams 500",
    "replay trace.csv",
    "pair --new",
    "doctor model database",
    "model check dataset --out sheet.png",
    "model eval dataset",
    "model compare --no-family detector_only_model",
    "bench --photos dataset --rounds 1 --against model/namer.onnx",
    "bench scale --seeds 1",
    "bench office --kiosks 1 --seconds 0.1 --backlog 1 --sales 1 --rows 1",
)


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False, default=str) + "\n")


def write_inputs(directory):
    images = {sample.name: Image.fromarray(sample.picture).reduce(2) for sample in samples()}
    for kind, sample_name in SAMPLE_NAMES.items():
        (kind_directory := directory / "dataset" / kind).mkdir(parents=True)
        for index in range(2):
            images[sample_name].rotate(180 * index).save(kind_directory / f"{index}.jpg")
    mixed_image = images["Oranges"].copy()
    mixed_image.paste(images["Tomatoes"].crop((152, 0, 320, 240)), (152, 0))
    mixed_image.save(directory / "mixed.jpg")
    (directory / "prices.csv").write_text(PRICES_CSV)
    scenario = Scene(0).load(3, 500).load(8, 0).load(10, 6000)
    scenario.counts_per_gram = 429
    write_recording(directory / "trace.csv", scenario.record(14)[0])
    write_model(directory / "model", ("detector", "namer"))
    write_model(directory / "detector_only_model", ("detector",))


def write_model(directory, roles):
    directory.mkdir()
    networks = {"namer": None}
    for role in roles:
        (path := directory / f"{role}.onnx").write_bytes(content := build_network(role))
        digest = hashlib.sha256(content).hexdigest()
        networks[role] = Network(file=path.name, sha256=digest, input_size=INPUT_SIZE)
    shipped_manifest = read_manifest(shipped("models"))
    manifest = Manifest(
        kinds=KINDS,
        training_photos=(10,) * len(KINDS),
        anchors=shipped_manifest.anchors,
        rules=shipped_manifest.rules,
        **networks,
    )
    (directory / "manifest.json").write_text(manifest.model_dump_json(indent=2) + "\n")


def select_directory(data_directory):
    return patch.dict(os.environ, KIOSK_HOME=str(data_directory))


def write_settings(data_directory, **sections):
    """Write every settings key, so that the fixture pins all of them."""
    data_directory.mkdir()
    settings = Settings.model_validate(SETTINGS | sections).model_dump(mode="json")
    settings_yaml = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
    (data_directory / "settings.yaml").write_text(settings_yaml)


@contextmanager
def open_shop(data_directory, first_sale_at):
    """Yield the shop, and a function that records one sale and advances its clock by 5 hours."""
    settings, now = load_settings(data_directory), first_sale_at
    with Shop(data_directory, settings, clock=lambda: now.timestamp()) as shop:
        assert shop.refresh(30)

        def record_sale(plu, grams, count=1, recognition=None):
            nonlocal now
            catalogue = shop.catalogue()
            product = catalogue.by_plu[plu]
            line = price_line(product, Decimal(grams), terms_from(settings, WeighingRules()), count)
            if recognition:
                flag = choice_flag(recognition, catalogue, product)
                line = replace(line, flag=flag, model=read_manifest(Path("model")).checksum)
            sale = shop.record(line)
            now += timedelta(hours=5)
            return sale

        yield shop, record_sale


def populate_shop(data_directory):
    """Add prices, the model, taught images, delivered sales, a void and three flagged sales."""
    run_command("db init")
    run_command("prices import prices.csv")
    for edit in PRICE_EDITS:
        run_command(f"prices set {edit}")
    run_command("model install model")
    run_command("teach 7001 dataset/quince")
    run_command("teach 4012 dataset/orange/1.jpg")
    run_command("teach 4012 --undo")
    run_command("serve --set-password", WEB_PASSWORD)
    orange_recognition = Recognition(Verdict.CERTAIN, (Candidate("orange", 0.99),))
    with open_shop(data_directory, FIRST_SALE_AT) as (shop, record_sale):
        record_sale("4011", 486)
        record_sale("4012", 642)
        shop.void(record_sale("4664", 378).id)
        record_sale("4062", 620, count=2)
        record_sale("7001", 454, recognition=orange_recognition)
        record_sale("4664", 250, recognition=Recognition(Verdict.MIXED))
        flagged_sale = record_sale("4011", 640, recognition=orange_recognition)
        recognizer = ShopEye(Settings().recognition, shop.examples)
        image, banana = read_photo(Path("dataset/orange/0.jpg")), shop.catalogue().by_plu["4011"]
        recognizer.learn_from_choice(image, banana, flagged_sale.id, flagged=True)
        shop.deliver()


@contextmanager
def serve_directory(data_directory):
    """Yield the port of a back office on `data_directory`, and a pairing code for it."""
    settings = load_settings(data_directory).model_copy(update={"office": OfficeSettings(port=0)})
    with (
        ShopDatabase(data_directory, settings.database) as database,
        back_office(database, settings, web=False) as server,
    ):
        yield server.port, new_code(database, "127.0.0.1", server.port)


def send_heartbeat(shop):
    devices = {"scale": "ok", "camera": "it is unplugged"}
    heartbeat = Heartbeat(software="0.1.0", sales_waiting=0, devices=devices)
    shop._routes.for_sales().ask(heartbeat, Ok)


def write_data_directories(output_directory):
    """Write a standalone kiosk that is also a back office, and a second kiosk paired with it."""
    office_directory = output_directory / "data_directory"
    kiosk_directory = output_directory / "paired_kiosk"
    write_settings(office_directory)
    write_settings(kiosk_directory)
    with select_directory(office_directory):
        run_command("calibrate --zero-counts -30000 --counts-per-gram 425")
        run_command("calibrate --region 10,5,90,95")
        run_command("calibrate --zero-counts -30200 --counts-per-gram 429 --max 5kg --interval 2g")
        run_command("pin", STAFF_PIN)
        populate_shop(office_directory)
    with serve_directory(office_directory) as (_, pairing_code), select_directory(kiosk_directory):
        run_command(f"pair {pairing_code} --name Door")
        with open_shop(kiosk_directory, FIRST_SALE_AT) as (shop, record_sale):
            record_sale("4012", 300)
            shop.deliver_sales()
            send_heartbeat(shop)
            record_sale("4011", 1000)  # Unsent.
    with open_shop(office_directory, FIRST_SALE_AT + timedelta(days=2)) as (shop, record_sale):
        record_sale("4011", 250)  # Unsent, as are the next sale and its void.
        shop.void(record_sale("4012", 500).id)


@contextmanager
def copy_data_directory(output_directory):
    """Yield a temporary copy of the released data directory, selected as KIOSK_HOME."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        data_directory = Path(temporary_directory, "data")
        shutil.copytree(output_directory / "data_directory", data_directory, symlinks=True)
        with select_directory(data_directory):
            yield data_directory


def write_backup(output_directory):
    # Without a machine id, a restore behaves the same on every machine.
    with copy_data_directory(output_directory), patch.object(archive, "MACHINE_IDS", ()):
        run_command("backup backup.zip")
    shutil.move("backup.zip", output_directory / "inputs")


def write_command_outputs(output_directory):
    outputs = {}
    for command_line in (*VALUE_COMMANDS, *SHAPE_COMMANDS):
        with copy_data_directory(output_directory):
            outputs[command_line] = {
                "compare": "values" if command_line in VALUE_COMMANDS else "shape",
                "volatile_fields": VALUE_COMMANDS.get(command_line, ()),
                "rows": run_json_command(command_line),
            }
    write_json(output_directory / "json_outputs.json", outputs)
    shutil.move("sales.csv", output_directory / "sales_export.csv")
    with copy_data_directory(output_directory):
        run_command("prices export export.csv")
    shutil.move("export.csv", output_directory / "prices_export.csv")


def write_transcript(output_directory):
    """Record the released client's session, then the server's responses to invalid requests."""
    exchanges = []
    encode_message, decode_line = client.encode, client.read_object

    def record_request(message):
        exchanges.append({"request": json.loads(line := encode_message(message))})
        return line

    def record_response(line):
        exchanges[-1]["response"] = json.loads(line)
        return decode_line(line)

    with (
        copy_data_directory(output_directory) as office_directory,
        serve_directory(office_directory) as (port, pairing_code),
    ):
        write_settings(kiosk_directory := office_directory.with_name("kiosk"))
        with (
            select_directory(kiosk_directory),
            patch.multiple(client, encode=record_request, read_object=record_response),
        ):
            run_command(f"pair {pairing_code} --name Window")
            run_command("model install model")
            run_command("teach 4664 dataset/tomato/0.jpg")
            with open_shop(kiosk_directory, FIRST_SALE_AT) as (shop, record_sale):
                record_sale("4011", 486, recognition=Recognition(Verdict.MIXED))
                shop.void(record_sale("4062", 620, count=2).id)
                shop.deliver()
                send_heartbeat(shop)
        requests = {exchange["request"]["type"]: exchange["request"] for exchange in exchanges}
        hello, sale = requests["hello"], requests["sales"]["sales"][0]
        invalid_sales = [sale, sale | {"total": 1}, sale | {"id": "invalid", "unit": "tonne"}]
        for connection_requests in (
            [
                hello,
                {"type": "sales", "after": None, "sales": invalid_sales},
                {"type": "sales", "after": "unknown", "sales": []},
                {"type": "greetings"},
            ],
            [hello | {"key": "0" * 64}],
            [hello | {"version": 0}],
            [requests["pair"]],
        ):
            with connect_client(port) as connection:
                for request in connection_requests:
                    response = connection.send_request(request)
                    exchanges.append({"request": request, "response": response})
    write_json(output_directory / "protocol_transcript.json", exchanges)


def write_mariadb_dump(output_directory):
    with running_server() as server, tempfile.TemporaryDirectory() as temporary_directory:
        database, data_directory = Database(server), Path(temporary_directory, "data")
        write_settings(data_directory, database={"url": database.url})
        with select_directory(data_directory):
            populate_shop(data_directory)
            commands = ("prices list", "prices history 4011", REPORT_COMMAND)
            expected = {
                "commands": {command: run_json_command(command) for command in commands},
                "queries": {query: database.sql(query) for query in SQL_QUERIES},
            }
        command = [*server.tool("mysqldump"), "--single-transaction", database.name]
        dump = subprocess.run(command, check=True, capture_output=True).stdout
    (output_directory / "mariadb_dump.sql.gz").write_bytes(gzip.compress(dump, mtime=0))
    write_json(output_directory / "mariadb_expected.json", expected)


def write_checksums(output_directory):
    shutil.copyfile(shipped("models") / "manifest.json", output_directory / "shipped_manifest.json")
    checksums = {"shipped_manifest.json": read_manifest(shipped("models")).checksum}
    for name in ("model", "detector_only_model"):
        checksums[f"inputs/{name}/manifest.json"] = read_manifest(Path(name)).checksum
    write_json(output_directory / "manifest_checksums.json", checksums)


def generate_fixtures(output_directory):
    output_directory.mkdir()
    write_inputs(output_directory / "inputs")
    write_json(output_directory / "commands.json", describe_commands())
    with tempfile.TemporaryDirectory() as temporary_directory:
        copy_inputs(output_directory, working_directory := Path(temporary_directory, "work"))
        with chdir(working_directory), select_directory(working_directory / "unused"):
            write_checksums(output_directory)
            write_data_directories(output_directory)
            write_backup(output_directory)
            write_command_outputs(output_directory)
            write_transcript(output_directory)
            write_mariadb_dump(output_directory)


if __name__ == "__main__":
    generate_fixtures(Path(sys.argv[1]).resolve())
