"""A back office and a kiosk in two network namespaces, joined by a virtual Ethernet cable."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.shop import write_settings

pytestmark = [
    pytest.mark.soak,
    pytest.mark.skipif(os.geteuid() != 0, reason="creating network namespaces needs root"),
]

OFFICE_HOST, KIOSK_HOST = "192.0.2.1", "192.0.2.2"
PORT, WEB_PORT = 17450, 17451
PASSWORD = secrets.token_hex(8)
SELL_SCRIPT = """
from kiosk.app.bootstrap import open_shop
from kiosk.config.paths import get_data_directory
from kiosk.config.settings import Settings
from tests.support.shop import BANANAS

with open_shop(get_data_directory(), Settings()) as shop:
    shop.sales.record_sale(BANANAS)
    shop.sync.sync_all()
"""


class Machine:
    """A network namespace and a data directory."""

    def __init__(self, namespace, data_directory):
        self.namespace = namespace
        self._environment = {**os.environ, "KIOSK_HOME": str(data_directory)}

    def configure_network(self, arguments):
        subprocess.run(["ip", "-n", self.namespace, *arguments.split()], check=True)

    def start_python(self, *arguments):
        command = ["ip", "netns", "exec", self.namespace, sys.executable, *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=self._environment, text=True, **pipes)

    def run_python(self, *arguments, input="", expected_status=0):
        """Return stdout, or stderr if `expected_status` is not 0."""
        process = self.start_python(*arguments)
        stdout, stderr = process.communicate(input)
        assert process.returncode == expected_status, stderr
        return stderr if expected_status else stdout


@contextmanager
def create_machine(data_directory, **settings):
    namespace = f"kiosk-test-{secrets.token_hex(4)}"
    write_settings(data_directory, **settings)
    subprocess.run(["ip", "netns", "add", namespace], check=True)
    try:
        yield Machine(namespace, data_directory)
    finally:
        subprocess.run(["ip", "netns", "delete", namespace], check=True)


def test_kiosk_pairs_and_merchant_browses_from_another_machine(tmp_path):
    office_settings = {"listen": OFFICE_HOST, "port": PORT, "web_port": WEB_PORT}
    with ExitStack() as stack:
        office = stack.enter_context(create_machine(tmp_path / "office", office=office_settings))
        kiosk = stack.enter_context(create_machine(tmp_path / "kiosk"))
        office.configure_network(f"link add eth0 type veth peer eth0 netns {kiosk.namespace}")
        for machine, host in ((office, OFFICE_HOST), (kiosk, KIOSK_HOST)):
            machine.configure_network(f"address add {host}/24 dev eth0")
            machine.configure_network("link set eth0 up")
            machine.configure_network("link set lo up")
        office.run_python("-m", "kiosk", "db", "init", "--sample")
        office.run_python("-m", "kiosk", "serve", "--set-password", input=PASSWORD)
        server = stack.enter_context(office.start_python("-m", "kiosk", "serve"))
        stack.callback(server.kill)
        assert f"{OFFICE_HOST}:{PORT}" in server.stdout.readline()
        web_url = server.stdout.readline().split()[-1]
        assert web_url == f"https://{OFFICE_HOST}:{WEB_PORT}/"

        # Playwright controls Chromium through pipes, which cross namespaces.
        launcher_path = tmp_path / "chromium"
        launcher_path.write_text(
            f"#!/bin/sh\nexec ip netns exec {kiosk.namespace} {shutil.which('chromium')} "
            '--no-proxy-server "$@"\n'
        )
        launcher_path.chmod(0o755)
        playwright = stack.enter_context(sync_playwright())
        browser = stack.enter_context(playwright.chromium.launch(executable_path=launcher_path))
        page = browser.new_page(
            base_url=web_url, ignore_https_errors=True, viewport={"width": 360, "height": 740}
        )
        assert page.goto("/").security_details()["protocol"] == "TLS 1.3"
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Kiosks").click()
        assert all(cookie["secure"] for cookie in page.context.cookies())
        page.get_by_role("button", name="Add a kiosk").click()
        code = page.locator(".code-block").inner_text().split()[-1]

        output = kiosk.run_python("-m", "kiosk", "pair", code, "--name", "By the door")
        assert "Paired" in output and "; 0 products" not in output
        kiosk.run_python("-c", SELL_SCRIPT)
        office.configure_network("link set eth0 down")
        assert "no answer" in kiosk.run_python("-c", SELL_SCRIPT, expected_status=1)
        office.configure_network("link set eth0 up")
        kiosk.run_python("-c", SELL_SCRIPT)

        report = json.loads(office.run_python("-m", "kiosk", "report", "--json").splitlines()[0])
        assert report["takings"] == "3.09"
        page.goto("/")
        expect(page.get_by_text("$3.09").first).to_be_visible()
        page.goto("/kiosks")
        expect(page.get_by_text("By the door").first).to_be_visible()
