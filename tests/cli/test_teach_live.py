from typer.testing import CliRunner

from kiosk.cli import teach
from kiosk.devices.camera import usb
from kiosk.devices.camera.simulated import SimulatedCamera
from tests.support.recognition import draw_novel_fruit


def test_teach_live_captures_per_line_and_saves_nothing_on_abort(kiosk, monkeypatch):
    monkeypatch.setattr(usb, "UsbCamera", lambda settings: SimulatedCamera(draw_novel_fruit(0)))
    kiosk.run_json("prices", "set", 7001, "8.00", "--name", "Blue gourd")
    arguments = ["7001", "--live", "--shots", "2"]

    aborted_result = CliRunner().invoke(teach.app, arguments, input="\n")
    completed_result = CliRunner().invoke(teach.app, arguments, input="\n\n")

    assert aborted_result.exit_code != 0
    assert "Learned Blue gourd from 2" in completed_result.output
    assert kiosk.run_json("teach", 7001, "--forget")[0]["forgotten"] == 2
