"""Connections to a MySQL server, or to one node at a time of a Galera cluster.

Every client uses the first listed node that is synchronised, and keeps it until it fails, so
writers normally share one node and queue on its row locks. Correctness does not depend on that:
between nodes, Galera aborts the later of two transactions that change the same row.
"""

import logging
import re
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from kiosk.config.schema import is_loopback
from kiosk.storage.shop.errors import (
    DEADLOCK_ERROR_CODE,
    DatabaseError,
    TransientError,
    get_error_details,
    is_node_failure,
)
from kiosk.util.errors import KioskError

CONNECT_TIMEOUT_S = 3
QUERY_TIMEOUT_S = 15
MAX_CONNECTION_AGE_S = 300
"""In a cluster, older connections are reopened, so that an idle timeout causes no failover."""
STATE_CHECK_INTERVAL_S = 0.5
"""A connection that is used more often than this is not checked each time."""

_URL_PATTERN = re.compile(r"(?P<prefix>.*?://(?:[^?]*@|.*@)?)(?P<hosts>[^/?]*)(?P<suffix>.*)")
_IS_GALERA_KEY = "is_galera"
_NEXT_CHECK_KEY = "next_check_at"

logger = logging.getLogger(__name__)


def split_hosts(url_text: str) -> tuple[str, list[str], str]:
    """Return the text before the comma-separated hosts of a URL, the hosts, and the text after."""
    if not (match := _URL_PATTERN.fullmatch(url_text)):
        raise ValueError("the URL has no scheme")
    return match["prefix"], [host.strip() for host in match["hosts"].split(",")], match["suffix"]


def parse_node_urls(text: str) -> list[URL]:
    """Return one URL per host. Raises KioskError without quoting `text`, which has a password."""
    try:
        prefix, hosts, suffix = split_hosts(text)
        urls = [make_url(f"{prefix}{host}{suffix}") for host in hosts]
    except (ArgumentError, ValueError):
        urls = []
    if (
        not urls
        or urls[0].get_backend_name() not in ("mysql", "mariadb")
        or not urls[0].database
        or (len(urls) > 1 and not all(url.host for url in urls))
    ):
        raise KioskError(
            "database.url must look like mysql://USER:PASSWORD@HOST/DATABASE, or have "
            "HOST1,HOST2,HOST3 for a cluster; correct it, or remove it to use the built-in database"
        )
    return [url.set(drivername="mysql+pymysql") for url in urls]


class MysqlNodes:
    """A thread-safe connection pool for each of `urls`. Several URLs must be one Galera cluster."""

    def __init__(
        self, urls: Sequence[URL], ca_path: Path | None, read_timeout_s: int = QUERY_TIMEOUT_S
    ) -> None:
        self._is_cluster = len(urls) > 1
        self._engines = [
            _create_engine(url, ca_path, read_timeout_s, self._is_cluster) for url in urls
        ]
        self._current_index = 0

    def dispose(self) -> None:
        for engine in self._engines:
            engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Yield a connection to the current node, or else to the next one that is synchronised."""
        index, connection = self._open_connection()
        try:
            with connection:
                yield connection
        except DBAPIError as error:
            if is_node_failure(error) and index == self._current_index:
                self._current_index = (index + 1) % len(self._engines)
            elif get_error_details(error)[0] == DEADLOCK_ERROR_CODE:
                # Another client may be writing to another node. Both converge on the first one.
                self._current_index = 0
            raise

    def check_nodes(self) -> dict[str, str | None]:
        """Return why each node cannot be used, or None if it can, by HOST[:PORT]."""
        faults: dict[str, str | None] = {}
        for engine in self._engines:
            try:
                _connect_to_node(engine).close()
                faults[format_address(engine.url)] = None
            except TransientError as error:
                faults[format_address(engine.url)] = str(error)
        return faults

    def _open_connection(self) -> tuple[int, Connection]:
        if not self._is_cluster:
            return 0, self._engines[0].connect()
        first_index, faults = self._current_index, []
        for offset in range(len(self._engines)):
            index = (first_index + offset) % len(self._engines)
            engine = self._engines[index]
            try:
                connection = _connect_to_node(engine)
            except TransientError as error:
                faults.append(f"{format_address(engine.url)}: {error}")
                continue
            if offset and self._current_index == first_index:
                self._current_index = index
                logger.warning("using database node %s; %s", format_address(engine.url), faults[0])
            return index, connection
        raise TransientError(
            f"no node of the database cluster is usable ({'; '.join(faults)}); "
            "check that at least two are running, and database.url and database.ca"
        )


def _connect_to_node(engine: Engine) -> Connection:
    """Raises TransientError if the node is unreachable, has no quorum or is transferring state."""
    connection = None
    try:
        connection = engine.connect()
        if not connection.info[_IS_GALERA_KEY]:
            raise DatabaseError(
                f"database.url lists several hosts, but {format_address(engine.url)} is not a "
                "Galera node, so their data would diverge; enable Galera there, or list one host"
            )
        if time.monotonic() >= connection.info.get(_NEXT_CHECK_KEY, 0):
            query = "SHOW GLOBAL STATUS LIKE 'wsrep_local_state_comment'"
            _, state = connection.exec_driver_sql(query).one()
            if state != "Synced":
                raise TransientError(f"its state is {state}, expected Synced")
            connection.commit()
            connection.info[_NEXT_CHECK_KEY] = time.monotonic() + STATE_CHECK_INTERVAL_S
        return connection
    except BaseException as error:
        if connection:
            connection.close()
        if isinstance(error, DBAPIError) and is_node_failure(error):
            raise TransientError(get_error_details(error)[1]) from error
        raise


def format_address(url: URL) -> str:
    """Return HOST[:PORT], omitting the end of a password that has an unescaped `@`."""
    host = url.host and url.host.rpartition("@")[2]
    return str(URL.create("", host=host, port=url.port)).removeprefix("://")


def _create_engine(url: URL, ca_path: Path | None, read_timeout_s: int, is_cluster: bool) -> Engine:
    """Verified TLS is required unless the host is loopback and `ca_path` is None."""
    options: dict[str, Any] = {
        "charset": "utf8mb4",
        "connect_timeout": CONNECT_TIMEOUT_S,
        "read_timeout": read_timeout_s,
        "write_timeout": QUERY_TIMEOUT_S,
        "init_command": "SET SESSION innodb_lock_wait_timeout = 5",
    }
    if ca_path or not is_loopback(url.host or "localhost"):
        try:
            options["ssl"] = ssl.create_default_context(cafile=ca_path)
        except OSError as error:
            raise KioskError(f"cannot read database.ca, {ca_path}: {error}; correct it") from error
        # Python 3.13's strict mode rejects a self-signed CA that lacks X.509 v3 extensions.
        options["ssl"].verify_flags &= ~ssl.VERIFY_X509_STRICT
    else:
        options["ssl_disabled"] = True
    engine = create_engine(
        url,
        connect_args=options,
        isolation_level="READ COMMITTED",
        # In a cluster, the query of `_connect_to_node` serves as the ping.
        pool_pre_ping=not is_cluster,
        pool_recycle=MAX_CONNECTION_AGE_S if is_cluster else -1,
        pool_timeout=QUERY_TIMEOUT_S,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _enable_causal_reads)
    return engine


def _enable_causal_reads(driver_connection: Any, pool_entry: Any) -> None:
    """On Galera, make each transaction wait until its node has applied every earlier commit."""
    with driver_connection.cursor() as cursor:
        cursor.execute("SHOW GLOBAL VARIABLES LIKE 'wsrep_on'")
        pool_entry.info[_IS_GALERA_KEY] = cursor.fetchone() == ("wsrep_on", "ON")
        if pool_entry.info[_IS_GALERA_KEY]:
            cursor.execute("SET SESSION wsrep_sync_wait = 7")
