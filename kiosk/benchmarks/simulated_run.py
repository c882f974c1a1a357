"""The subprocess that `processes` measures: `kiosk run` with simulated HX711 pins and camera.

Usage: `python -m kiosk.benchmarks.simulated_run PIN EMPTY_FRAME FRAME...`. It prints one line when
it is ready to weigh, and the reader's process id when the workload is complete.
"""

import sys
from contextlib import closing
from pathlib import Path

from kiosk.app.bootstrap import open_application
from kiosk.config.paths import get_data_directory
from kiosk.config.settings import load_settings
from kiosk.devices.camera.simulated import SimulatedCamera
from kiosk.devices.scale.hx711.process import Hx711Process
from kiosk.devices.scale.hx711.simulated import COUNTS_FILE
from kiosk.devices.scale.simulated import SIMULATED_CALIBRATION
from kiosk.ui.application import handle_stop_signals, show_window, start_qt


def main(pin: str, empty_frame_path: str, *frame_paths: str) -> None:
    data_directory = get_data_directory()
    settings, qt_application = load_settings(data_directory), start_qt()

    def set_load(grams: float) -> None:
        counts = SIMULATED_CALIBRATION.zero_counts + grams * SIMULATED_CALIBRATION.counts_per_gram
        (temporary_path := data_directory / f"{COUNTS_FILE}.tmp").write_text(str(round(counts)))
        temporary_path.replace(data_directory / COUNTS_FILE)

    set_load(0)
    load_cell = Hx711Process(data_directory, settings.scale, reader_module="simulated")
    camera = SimulatedCamera()
    with (
        handle_stop_signals(qt_application) as run_event_loop,
        open_application(data_directory, settings, load_cell, camera) as application,
    ):
        # As in `kiosk run`, the UI is imported while the worker threads start.
        from kiosk.benchmarks.harness import BenchmarkHarness
        from kiosk.ui.watchdog import WatchdogNotifier
        from kiosk.ui.window import KioskWindow

        with (
            KioskWindow(application.checkout, application.staff) as window,
            closing(WatchdogNotifier(window, application.liveness.check_liveness)),
        ):
            show_window(window, is_windowed=True)
            harness = BenchmarkHarness(
                application, window, set_load, camera, Path(empty_frame_path)
            )
            harness.wait_until_ready()
            print("ready", flush=True)
            for frame_path in frame_paths:
                harness.sell_item(Path(frame_path))
            harness.measure_customer_pages(Path(frame_paths[0]))
            harness.measure_staff_pages(pin)
            assert load_cell.reader_process
            print(load_cell.reader_process.pid, flush=True)
            run_event_loop()


if __name__ == "__main__":
    main(*sys.argv[1:])
