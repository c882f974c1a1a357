"""A `LoadCell` backed by the HX711 reader subprocess, which is restarted if it exits or hangs."""

import json
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from kiosk.config.schema import ScaleSettings
from kiosk.domain.device_faults import DeviceFault, FaultCode
from kiosk.domain.weighing.adc import Sample

STARTUP_TIMEOUT_S = 15.0
OUTPUT_TIMEOUT_S = 3.0
"""A working reader prints a sample or a fault at least once a second."""
MIN_RETRY_DELAY_S, MAX_RETRY_DELAY_S = 0.2, 10.0
REJECTED_WORD_CODES = {
    FaultCode.HX711_DOUT_STUCK_LOW,
    FaultCode.HX711_READ_OVERRUN,
    FaultCode.HX711_PULSE_TOO_LONG,
}


class Hx711Process:
    def __init__(
        self, data_directory: Path, settings: ScaleSettings, reader_module: str = "reader"
    ) -> None:
        """`reader_module` names the module of this package that the subprocess runs."""
        self._data_directory = data_directory
        pins = [settings.dout_pin, settings.sck_pin]
        arguments = [settings.spi_bus] if settings.driver == "spi" else pins
        module = f"{__package__}.{reader_module}"
        self._command = [sys.executable, "-P", "-m", module, settings.driver, *map(str, arguments)]
        self.fault: DeviceFault | None = None
        self.rejected_word_count = 0
        self.reader_process: subprocess.Popen[bytes] | None = None
        self._buffer = b""
        self._retry_delay_s = MIN_RETRY_DELAY_S
        self._restart_at = 0.0
        """Time at which to kill a reader that has no output, or to start one if none is running."""

    def open(self) -> None:
        self._buffer = b""
        try:
            self.reader_process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                bufsize=0,
                cwd=self._data_directory,  # lgpio creates a FIFO in the working directory.
                process_group=0,  # Ctrl-C reaches only the parent, which then calls `close`.
            )
            self._restart_at = time.monotonic() + STARTUP_TIMEOUT_S
        except OSError as error:
            fault = DeviceFault(FaultCode.READER_START_FAILED, {"error": str(error)})
            self._schedule_restart(fault)

    def read_sample(self, timeout_s: float) -> Sample | None:
        deadline = time.monotonic() + timeout_s
        while True:
            while b"\n" in self._buffer:
                line, self._buffer = self._buffer.split(b"\n", 1)
                if sample := self._handle_line(line.decode(errors="replace")):
                    return sample
            remaining_s = deadline - time.monotonic()
            if not self._fill_buffer(max(remaining_s, 0)) and remaining_s <= 0:
                return None

    def close(self) -> None:
        process, self.reader_process = self.reader_process, None
        if process and process.stdout:
            process.stdout.close()
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # It may be in uninterruptible sleep.
                process.wait(timeout=2)

    def _fill_buffer(self, timeout_s: float) -> bool:
        """Wait up to `timeout_s` for output, restarting the reader if due; return True on data."""
        process = self.reader_process
        if process is None or process.stdout is None:
            time.sleep(timeout_s)
            if time.monotonic() >= self._restart_at:
                self.open()
        elif not select.select([process.stdout], [], [], timeout_s)[0]:
            if time.monotonic() >= self._restart_at:
                self._schedule_restart(DeviceFault(FaultCode.READER_HUNG))
        elif chunk := os.read(process.stdout.fileno(), 65536):
            self._buffer += chunk
            self._restart_at = time.monotonic() + OUTPUT_TIMEOUT_S
            return True
        else:
            self._schedule_restart(self.fault or DeviceFault(FaultCode.READER_EXITED))
        return False

    def _handle_line(self, line: str) -> Sample | None:
        line_type, _, payload = line.partition(" ")
        if line_type == "sample":
            seconds, counts = payload.split()
            self.fault, self._retry_delay_s = None, MIN_RETRY_DELAY_S
            return Sample(float(seconds), int(counts))
        if line_type == "fault":
            code, parameters = payload.split(" ", 1)
            self.fault = DeviceFault(FaultCode(code), json.loads(parameters))
            self.rejected_word_count += self.fault.code in REJECTED_WORD_CODES
        return None

    def _schedule_restart(self, fault: DeviceFault) -> None:
        """Kill the reader, record `fault`, and set the restart time with exponential backoff."""
        self.close()
        self.fault = fault
        self._restart_at = time.monotonic() + self._retry_delay_s
        self._retry_delay_s = min(2 * self._retry_delay_s, MAX_RETRY_DELAY_S)
