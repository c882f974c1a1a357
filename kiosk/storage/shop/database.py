"""Connections to the shop database: MySQL if `database.url` is set, otherwise a SQLite file."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Self, cast

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from kiosk.config.schema import DatabaseSettings
from kiosk.domain.checksums import compute_crc
from kiosk.storage.shop.errors import DatabaseError as DatabaseError
from kiosk.storage.shop.errors import WriteConflictError as WriteConflictError
from kiosk.storage.shop.errors import translate_driver_error
from kiosk.storage.shop.mysql_nodes import MysqlNodes, parse_node_urls
from kiosk.storage.shop.sqlite_file import SHOP_DATABASE_FILE as SHOP_DATABASE_FILE
from kiosk.storage.shop.sqlite_file import ShopDatabaseFile
from kiosk.storage.sqlite_files import (
    BUSY_TIMEOUT_S,
    REPAIR_HINT,
    create_private_file,
    decode_text,
    is_corrupt,
    is_corruption_error,
    passes_check,
)
from kiosk.util.file_lock import lock_directory
from kiosk.util.message import Message

SCHEMA_VERSION = 8
MIGRATION_TIMEOUT_S = 3600
"""Indexing a large table can take minutes on an SD card."""

_LARGE_TABLES = ("sales", "examples", "price_history")
"""Too slow to check whenever a SQLite file is opened."""
_HAS_ERASED_KEY = "has_erased"

transaction_prologue: ContextVar[Callable[[Connection], None] | None] = ContextVar(
    "transaction_prologue", default=None
)
"""If set, `begin_transaction` calls it first in each transaction of the current context."""


class ShopDatabase:
    """A lazily connected SQLAlchemy Core engine that raises driver errors as DatabaseError.

    A SQLite file in `data_directory` is created and migrated on first use, and refused if it is
    damaged or has been lost. MySQL requires an explicit `initialize_schema`.
    """

    def __init__(self, data_directory: Path, settings: DatabaseSettings) -> None:
        self._sqlite_file: ShopDatabaseFile | None = None
        self._node_urls = parse_node_urls(settings.url) if settings.url else []
        self._is_cluster = len(self._node_urls) > 1
        self._engine: Engine | MysqlNodes
        if self._node_urls:
            self._engine = MysqlNodes(self._node_urls, settings.ca)
            hosts = dict.fromkeys(url.host or "localhost" for url in self._node_urls)
            self.name = f"the database {self._node_urls[0].database} on {', '.join(hosts)}"
        else:
            self._sqlite_file = ShopDatabaseFile(data_directory)
            self._engine = _create_sqlite_engine(self._sqlite_file.path)
            self.name = str(self._sqlite_file.path)
        self._ca_path = settings.ca
        self._is_schema_verified = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()
        if self._sqlite_file:
            self._sqlite_file.release_lock()
            self._is_schema_verified = False

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Yield a pooled connection for queries. Nothing is committed."""
        self._require_current_schema()
        with self._translate_errors(), self._engine.connect() as connection:
            yield connection
            self._purge_wal(connection)

    @contextmanager
    def begin_transaction(self) -> Iterator[Connection]:
        """Yield a connection in a transaction that commits on exit or rolls back on error."""
        self._require_current_schema()
        with self._begin_unchecked_transaction() as connection:
            if prologue := transaction_prologue.get():
                prologue(connection)
            yield connection

    def check_cluster(self) -> dict[str, str | None]:
        """Return the fault of each node, or None if it has none; empty unless it is a cluster."""
        if not (isinstance(self._engine, MysqlNodes) and self._is_cluster):
            return {}
        with self._translate_errors():
            return self._engine.check_nodes()

    def initialize_schema(self) -> bool:
        """Create the database and apply pending migrations; return False if none was pending."""
        if file := self._sqlite_file:
            with lock_directory(file.path.parent):
                if (
                    file.is_lost()
                    or not file.acquire_lock()
                    or is_corrupt(file.path, _LARGE_TABLES)
                ):
                    self.close()
                    raise _build_damage_error(self.name)
                create_private_file(file.path)
                has_migrated = self._migrate_schema()
                file.mark_created()
                return has_migrated
        self._create_mysql_database()
        return self._migrate_schema()

    def _purge_wal(self, connection: Connection) -> None:
        has_erased = connection.info.pop(_HAS_ERASED_KEY, False)
        if self._sqlite_file:
            self._sqlite_file.purge_wal(_get_sqlite_connection(connection), has_erased)

    def _create_mysql_database(self) -> None:
        name = str(self._node_urls[0].database)
        with self._begin_ddl([url.set(database="") for url in self._node_urls]) as connection:
            if name not in connection.exec_driver_sql("SHOW DATABASES").scalars():
                quoted_name = connection.dialect.identifier_preparer.quote_identifier(name)
                connection.exec_driver_sql(f"CREATE DATABASE {quoted_name} CHARACTER SET utf8mb4")

    @contextmanager
    def _begin_ddl(self, urls: list[URL]) -> Iterator[Connection]:
        """Begin a transaction on a new MySQL connection whose timeout is MIGRATION_TIMEOUT_S."""
        nodes = MysqlNodes(urls, self._ca_path, MIGRATION_TIMEOUT_S)
        try:
            with self._translate_errors(), nodes.connect() as connection, connection.begin():
                yield connection
        finally:
            nodes.dispose()

    def _migrate_schema(self) -> bool:
        if self._is_schema_current():
            return False
        from kiosk.storage.shop.migrate import run_migrations

        if self._sqlite_file:
            with self._translate_errors(), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self._begin_unchecked_transaction() as connection:
                run_migrations(connection)
            return True
        with self._begin_ddl(self._node_urls) as connection:
            run_migrations(connection)
        return True

    def _require_current_schema(self) -> None:
        if self._is_schema_verified and not (self._sqlite_file and self._sqlite_file.is_empty):
            return
        if self._sqlite_file:
            self.initialize_schema()
        elif not self._is_schema_current():
            raise DatabaseError(
                Message(
                    "{name} is not at schema version {schema_version}; run `kiosk db init`"
                ).format(name=self.name, schema_version=SCHEMA_VERSION)
            )
        self._is_schema_verified = True

    def _is_schema_current(self) -> bool:
        """Raises DatabaseError if the schema is newer than SCHEMA_VERSION."""
        with self._translate_errors(), self._engine.connect() as connection:
            if "alembic_version" not in inspect(connection).get_table_names():
                return False
            version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if version not in (None, *map(str, range(1, SCHEMA_VERSION + 1))):
            raise DatabaseError(
                Message(
                    "{name} belongs to a newer release (schema version {version}, expected at most "
                    "{schema_version}); upgrade this machine"
                ).format(name=self.name, version=version, schema_version=SCHEMA_VERSION)
            )
        return version == str(SCHEMA_VERSION)

    @contextmanager
    def _begin_unchecked_transaction(self) -> Iterator[Connection]:
        """Begin a transaction without checking the schema version."""
        with self._translate_errors(), self._engine.connect() as connection:
            with connection.begin():
                if self._sqlite_file:
                    # SQLite waits for the write lock at BEGIN, but fails at once on a lock upgrade.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
            self._purge_wal(connection)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeoutError as error:
            raise DatabaseError(
                Message("timed out waiting for a free connection to {name}; try again").format(
                    name=self.name
                )
            ) from error
        except (ValueError, TypeError, ArithmeticError) as error:
            # A damaged page can yield values that cannot be converted, and no SQLite error.
            if self._sqlite_file and is_corrupt(self._sqlite_file.path):
                raise _build_damage_error(self.name) from error
            raise
        except DBAPIError as error:
            if self._sqlite_file and is_corruption_error(error.orig):
                raise _build_damage_error(self.name) from error
            default_hint = (
                Message("check that the disk is writable and has free space").format()
                if self._sqlite_file
                else Message(
                    "check that the server is running, and database.url and database.ca"
                ).format()
            )
            raise translate_driver_error(
                error, self.name, default_hint, self._is_cluster
            ) from error


def mark_erasure(connection: Connection) -> None:
    """Have the content that this transaction deletes removed from SQLite's WAL after the commit."""
    connection.info[_HAS_ERASED_KEY] = True


def verify_table(connection: Connection, table_name: str) -> None:
    """Raise DatabaseError if the table is damaged. SQLite, unlike InnoDB, has no page checksums."""
    if connection.dialect.name == "sqlite" and not passes_check(
        _get_sqlite_connection(connection), [table_name]
    ):
        raise _build_damage_error(str(connection.engine.url.database))


def _get_sqlite_connection(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


def _build_damage_error(name: str) -> DatabaseError:
    return DatabaseError(
        Message("{name} is damaged or missing; {repair_hint}").format(
            name=name, repair_hint=REPAIR_HINT
        )
    )


def _create_sqlite_engine(path: Path) -> Engine:
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_S})

    @event.listens_for(engine, "connect")
    def set_pragmas(connection: sqlite3.Connection, _: object) -> None:
        connection.create_function("CRC32", 1, compute_crc, deterministic=True)
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cell_size_check = ON"
        )
        connection.text_factory = decode_text

    return engine
