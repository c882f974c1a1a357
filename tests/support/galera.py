"""Three MariaDB Galera nodes on loopback, configured by deploy/galera.cnf and docs/chain.md."""

import getpass
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pymysql

from kiosk.config.schema import DatabaseSettings
from kiosk.storage.shop.database import ShopDatabase
from tests.support.mariadb import DatabaseServer, ScratchDatabase, find_free_port
from tests.support.waiting import wait_until

PROJECT_DIRECTORY = Path(__file__).parents[2]
NODE_COUNT = 3
JOIN_TIMEOUT_S = 240


class GaleraNode(DatabaseServer):
    def __init__(self, directory):
        directory.mkdir()
        super().__init__(directory)
        self.group_port, self.ist_port, self.sst_port = (find_free_port() for _ in range(3))
        self.data_directory = directory / "data"
        self.log_path = directory / "server.log"
        self._config_path = directory / "my.cnf"

    def write_config(self, nodes):
        """Write the shipped configuration with only addresses, paths and sizes replaced."""
        text = (PROJECT_DIRECTORY / "deploy/galera.cnf").read_text()
        replacements = {
            "db1,db2,db3": ",".join(f"127.0.0.1:{node.group_port}" for node in nodes),
            "= db1": f"= 127.0.0.1:{self.group_port}",
            "0.0.0.0": "127.0.0.1",
            "/etc/mysql": str(self.directory.parent),
            "= mysql:": f"= {getpass.getuser()}:",
            "gcache.size=1G": f"gcache.size=64M;gmcast.listen_addr=ssl://127.0.0.1:{self.group_port}"
            f";ist.recv_addr=127.0.0.1:{self.ist_port}",
        }
        for old_text, new_text in replacements.items():
            assert old_text in text
            text = text.replace(old_text, new_text)
        self._config_path.write_text(
            f"""{text}sockopt = ,bind=127.0.0.1
[mysqld]
user = {getpass.getuser()}
port = {self.port}
datadir = {self.data_directory}
tmpdir = {self.directory / "tmp"}
socket = {self.directory / "socket"}
log_error = {self.log_path}
innodb_log_file_size = 16M
wsrep_node_name = {self.directory.name}
wsrep_sst_receive_address = 127.0.0.1:{self.sst_port}
"""
        )

    def start(self, *options):
        """Start the process without waiting for it to join."""
        self.process = subprocess.Popen(
            [self.executable, f"--defaults-file={self._config_path}", *options],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def restart(self):
        """Recover the last applied position and start from it, as Debian's systemd unit does."""
        self.start("--wsrep-recover")
        self.process.wait()
        position = re.findall(r"Recovered position: (\S+)", self.log_path.read_text())[-1]
        self.start(f"--wsrep-start-position={position}")

    def restart_with_empty_disk(self):
        shutil.rmtree(self.data_directory)
        self.data_directory.mkdir()
        self.start()

    def kill_process(self):
        """Kill the server and its state transfer scripts, which share its process group."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def wait_until_synced(self):
        wait_until(self._is_synced, JOIN_TIMEOUT_S, interval_s=0.2)

    def _is_synced(self):
        assert self.process.poll() is None, self.log_path.read_text()[-6000:]
        with suppress(pymysql.OperationalError):
            return self.get_status("wsrep_local_state_comment") == "Synced"
        return False

    def get_status(self, variable_name):
        with self.open_connection() as connection, connection.cursor() as cursor:
            cursor.execute("SHOW GLOBAL STATUS LIKE %s", (variable_name,))
            return cursor.fetchone()[1]


class GaleraCluster:
    def __init__(self, directory):
        self.ca_path = directory / "cluster.crt"
        manual = (PROJECT_DIRECTORY / "docs/chain.md").read_text().replace("\\\n", "")
        command = re.search(r"openssl req .*", manual)[0].replace("DNS:db1", "IP:127.0.0.1")
        subprocess.run(shlex.split(command), cwd=directory, check=True, capture_output=True)
        self.nodes = [GaleraNode(directory / f"node{index}") for index in range(NODE_COUNT)]
        for node in self.nodes:
            node.write_config(self.nodes)

    def start(self):
        """Start every node from a copy of one data directory, which avoids two state transfers."""
        first_node, *other_nodes = self.nodes
        first_node.create_data_directory()
        first_node.start("--wsrep-new-cluster")
        first_node.wait_until_synced()
        first_node.process.terminate()
        first_node.process.wait()
        for node in other_nodes:
            shutil.copytree(first_node.data_directory, node.data_directory)
        first_node.start("--wsrep-new-cluster")
        first_node.wait_until_synced()
        for node in other_nodes:
            node.start()
        self.wait_until_synced()

    def wait_until_synced(self):
        for node in self.nodes[::-1]:
            node.wait_until_synced()

    def find_writing_node(self):
        """Return the node that is the first to replicate three more transactions of its own."""

        def count_commits(node):
            return int(node.get_status("wsrep_replicated"))

        initial_counts = {node: count_commits(node) for node in self.nodes}
        return wait_until(
            lambda: [
                node for node in self.nodes if count_commits(node) >= initial_counts[node] + 3
            ],
            JOIN_TIMEOUT_S,
            interval_s=0.2,
        )[0]

    def create_database(self):
        """Return a new ScratchDatabase with the schema, whose own URL is that of node 0."""
        scratch_database = ScratchDatabase(self.nodes[0])
        settings = self.build_settings(scratch_database.name, self.nodes)
        with ShopDatabase(self.ca_path.parent, settings) as database:
            database.initialize_schema()
        return scratch_database

    def build_settings(self, database_name, nodes, login="root"):
        hosts = ",".join(f"127.0.0.1:{node.port}" for node in nodes)
        return DatabaseSettings(url=f"mysql://{login}@{hosts}/{database_name}", ca=self.ca_path)


@contextmanager
def run_galera_cluster():
    with tempfile.TemporaryDirectory(prefix="galera-") as directory:
        cluster = GaleraCluster(Path(directory))
        try:
            cluster.start()
            yield cluster
        finally:
            for node in cluster.nodes:
                node.kill_process()
