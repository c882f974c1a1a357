"""A released MariaDB dump migrates with its data, views and triggers intact."""

import gzip
import json
import subprocess

import pytest
import yaml

from tests.golden.matching import assert_contains_rows
from tests.golden.support import (
    FORECAST_FIELDS,
    V1_DIRECTORY,
    read_golden_json,
    run_command,
    run_json_command,
)
from tests.support.mariadb import ScratchDatabase

EXPECTED = read_golden_json("mariadb_expected.json")


@pytest.fixture
def migrated_database(mariadb_server, data_directory):
    if mariadb_server.is_mysql:
        pytest.skip("the dump is in MariaDB's dialect")
    if mariadb_server.process.poll() is not None:
        mariadb_server.start()
    database = ScratchDatabase(mariadb_server)
    with mariadb_server.open_connection() as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {database.name} CHARACTER SET utf8mb4")
    dump = gzip.decompress((V1_DIRECTORY / "mariadb_dump.sql.gz").read_bytes())
    client_command = [*mariadb_server.build_client_command("mysql"), database.name]
    subprocess.run(client_command, input=dump, check=True)
    settings = yaml.safe_load((V1_DIRECTORY / "data_directory/settings.yaml").read_text())
    settings["database"]["url"] = database.url
    (data_directory / "settings.yaml").write_text(yaml.safe_dump(settings))
    run_command("db init")
    return database


def test_dump_keeps_command_output(migrated_database):
    for command_line, expected_rows in EXPECTED["commands"].items():
        assert_contains_rows(run_json_command(command_line), expected_rows, FORECAST_FIELDS)


def test_dump_keeps_documented_columns_and_views(migrated_database):
    for query, expected_rows in EXPECTED["queries"].items():
        rows = json.loads(json.dumps(migrated_database.execute_sql(query), default=str))
        assert rows == expected_rows, query


def test_dump_triggers_record_sql_edits(migrated_database):
    migrated_database.execute_sql("UPDATE products SET unit_price = 1.49 WHERE plu = '4011'")

    assert run_json_command("prices history 4011")[0]["unit_price"] == "1.49"
    assert run_json_command("price --plu 4011 --grams 1000")[0]["total"] == "1.49"
