"""The subprocess that reads the HX711. It has few imports, so that it starts quickly.

Its arguments are `gpio DOUT SCK` or `spi BUS`. Each line of its output is `sample SECONDS COUNTS`
or `fault CODE PARAMETERS`, where PARAMETERS is a JSON object.
"""

import gc
import json
import os
import signal
import sys
import time
from contextlib import suppress

from kiosk.devices.scale.hx711.driver import Hx711, Transport
from kiosk.domain.device_faults import DeviceFault, FaultCode

UNAVAILABLE_CODES = {
    "gpio": FaultCode.HX711_UNAVAILABLE_GPIO,
    "spi": FaultCode.HX711_UNAVAILABLE_SPI,
}


def open_transport(driver: str, arguments: list[int]) -> Transport:
    if driver == "spi":
        from kiosk.devices.scale.hx711.spi import SpiTransport

        return SpiTransport(bus=arguments[0])
    from kiosk.devices.scale.hx711.gpio import GpioTransport

    return GpioTransport(dout_pin=arguments[0], sck_pin=arguments[1], clock=time)


def print_readings(transport: Transport) -> None:
    gc.freeze()  # Garbage collections then take microseconds.
    for reading in Hx711(transport, time).stream_readings():
        if isinstance(reading, DeviceFault):
            _print_fault(reading)
        else:
            print("sample", *reading, flush=True)


def _print_fault(fault: DeviceFault) -> None:
    print("fault", fault.code, json.dumps(fault.parameters), flush=True)


def main(driver: str, *arguments: str) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Exit without a traceback if the parent exits.
    with suppress(OSError):
        # Real-time priority, where permitted, stops inference from preempting a pulse.
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(10))
    try:
        print_readings(open_transport(driver, [int(argument) for argument in arguments]))
    except Exception as error:
        error_message = " ".join(str(error).split())
        _print_fault(DeviceFault(UNAVAILABLE_CODES[driver], {"error": error_message}))
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
