"""A MariaDB server for tests, with a temporary data directory and a free loopback port.

Set KIOSK_MYSQLD to the path of another server executable, such as MySQL 8.4's `mysqld`, to use it.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pymysql
import pytest

from kiosk.config.schema import DatabaseSettings
from kiosk.config.settings import Settings
from kiosk.storage.shop.database import ShopDatabase

SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
STARTUP_TIMEOUT_S = 120


def find_free_port():
    with socket.socket() as probe_socket:
        probe_socket.bind(("127.0.0.1", 0))
        return probe_socket.getsockname()[1]


class DatabaseServer:
    def __init__(self, directory, *options):
        self.directory = Path(directory)
        self.port = find_free_port()
        self.executable = os.environ.get("KIOSK_MYSQLD") or shutil.which(
            "mariadbd", path=SEARCH_PATH
        )
        if not self.executable:
            pytest.fail("mariadbd not found; run `apt-get install mariadb-server`")
        self.is_mysql = Path(self.executable).name == "mysqld"
        self.options = options
        self.process = None
        (self.directory / "tmp").mkdir()
        self._base_options = [
            "--no-defaults",
            f"--datadir={self.directory / 'data'}",
            f"--tmpdir={self.directory / 'tmp'}",
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]

    def create_data_directory(self):
        if self.is_mysql:
            install_command = [self.executable, *self._base_options, "--initialize-insecure"]
        else:
            install_command = ["mariadb-install-db", *self._base_options, "--skip-test-db"]
            install_command.append("--auth-root-authentication-method=normal")
        subprocess.run(install_command, check=True, capture_output=True)

    def start(self):
        """Start the server process and block until it accepts connections."""
        log_path = self.directory / "server.log"
        self.process = subprocess.Popen(
            [
                self.executable,
                *self._base_options,
                "--bind-address=127.0.0.1",
                f"--port={self.port}",
                f"--socket={self.directory / 'socket'}",
                f"--log-error={log_path}",
                *(["--mysqlx=OFF"] if self.is_mysql else []),
                *self.options,
            ],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + STARTUP_TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.open_connection().close()
            except pymysql.OperationalError:
                time.sleep(0.1)
        self.kill_process()
        pytest.fail(f"{self.executable} did not start:\n{log_path.read_text()}")

    def kill_process(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def suspend_process(self):
        """Stop the server with SIGSTOP, so that TCP connections succeed but get no response."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def open_connection(self, database_name=None):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="root",
            database=database_name,
            autocommit=True,
            ssl_disabled=True,
        )

    def build_client_command(self, name):
        """Return the command that runs the client `name` (`mysql` or `mysqldump`) as root."""
        executable = Path(self.executable).with_name(name) if self.is_mysql else name
        return [
            *(str(executable), "--no-defaults", "--default-character-set=utf8mb4"),
            *("--host=127.0.0.1", f"--port={self.port}", "--user=root"),
        ]


class ScratchDatabase:
    """A randomly named database on `server`. The constructor does not create it."""

    def __init__(self, server):
        self.server = server
        self.name = f"shop_{secrets.token_hex(4)}"
        self.url = self.build_url("root")

    def build_url(self, login):
        return f"mysql://{login}@127.0.0.1:{self.server.port}/{self.name}"

    def initialize_schema(self):
        with ShopDatabase(self.server.directory, DatabaseSettings(url=self.url)) as database:
            database.initialize_schema()
        return self

    def execute_sql(self, statement, *parameters):
        with self.server.open_connection(self.name) as connection, connection.cursor() as cursor:
            cursor.execute(statement, parameters or None)
            return list(cursor.fetchall())

    def run_script(self, script):
        """Run `script` in the `mysql` client; return its output or raise pymysql.DatabaseError."""
        command = [*self.server.build_client_command("mysql"), self.name]
        result = subprocess.run(command, input=script, capture_output=True, text=True)
        if result.returncode:
            raise pymysql.DatabaseError(result.stderr)
        return result.stdout

    def dump_sql(self):
        command = [
            *self.server.build_client_command("mysqldump"),
            "--single-transaction",
            self.name,
        ]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def run_database_server(*options):
    # pytest's temporary directory can exceed the path length limit of a Unix socket.
    with tempfile.TemporaryDirectory(prefix="mariadb-") as directory:
        server = DatabaseServer(directory, *options)
        server.create_data_directory()
        server.start()
        try:
            yield server
        finally:
            server.kill_process()


@pytest.fixture(scope="session")
def mariadb_server():
    with run_database_server() as server:
        yield server


@pytest.fixture
def mariadb(mariadb_server):
    """A new ScratchDatabase with the schema and no products."""
    if mariadb_server.process.poll() is not None:
        mariadb_server.start()
    return ScratchDatabase(mariadb_server).initialize_schema()


@pytest.fixture(params=["sqlite", "mariadb"])
def backend_settings(request):
    """Settings parametrised over both shop database back ends."""
    url = request.getfixturevalue("mariadb").url if request.param == "mariadb" else None
    return Settings(database=DatabaseSettings(url=url))


@pytest.fixture
def shop_database(data_directory, backend_settings):
    with ShopDatabase(data_directory, backend_settings.database) as database:
        yield database
