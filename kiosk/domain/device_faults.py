"""Scale and camera diagnoses, as codes with parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from kiosk.util.message import Message


class FaultCode(StrEnum):
    ADC_SATURATED = auto()
    ADC_INVALID_WORD = auto()
    ADC_STUCK = auto()
    NO_SAMPLES = auto()
    SIGNAL_INTERMITTENT = auto()

    HX711_UNAVAILABLE_GPIO = auto()
    HX711_UNAVAILABLE_SPI = auto()
    HX711_READY_TIMEOUT = auto()
    HX711_DOUT_STUCK_LOW = auto()
    HX711_READ_OVERRUN = auto()
    HX711_PULSE_TOO_LONG = auto()
    READER_START_FAILED = auto()
    READER_HUNG = auto()
    READER_EXITED = auto()

    CERTIFIED_NOT_FOUND = auto()
    CERTIFIED_AMBIGUOUS = auto()
    CERTIFIED_NOT_A_SCALE = auto()
    CERTIFIED_PORT_ERROR = auto()
    CERTIFIED_NO_RESPONSE = auto()
    CERTIFIED_INVALID_RESPONSE = auto()
    CERTIFIED_BUSY = auto()
    CERTIFIED_INTERNAL_ERROR = auto()
    CERTIFIED_OVERLOAD = auto()
    CERTIFIED_ABOVE_MAX = auto()
    CERTIFIED_NEEDS_ZERO = auto()
    CERTIFIED_TARE_ACTIVE = auto()
    CERTIFIED_UNIT_MISMATCH = auto()

    CALIBRATION_MISSING = auto()
    CALIBRATION_UNCHECKED = auto()
    CALIBRATION_LOG_ERROR = auto()
    SCALE_LOCKED = auto()
    SCALE_SUSPENDED = auto()
    SCALE_EXCEPTION = auto()
    OVERLOAD = auto()
    ZERO_NOT_ESTABLISHED = auto()
    ZERO_OFFSET = auto()
    ZERO_DRIFT = auto()
    RESIDUAL_LOAD = auto()
    CREEP_LIMIT_EXCEEDED = auto()

    CAMERA_NOT_FOUND = auto()
    CAMERA_AMBIGUOUS = auto()
    CAMERA_PATH_MISSING = auto()
    CAMERA_OPEN_FAILED = auto()
    CAMERA_READ_FAILED = auto()
    CAMERA_FRAMES_TORN = auto()
    CAMERA_STALLED = auto()
    CAMERA_FROZEN = auto()
    CAMERA_DARK = auto()
    CAMERA_EXPOSURE_UNSTABLE = auto()
    CAMERA_LOCKED = auto()
    CAMERA_EXCEPTION = auto()
    SIMULATED_CAMERA_DISCONNECTED = auto()


MESSAGE_TEMPLATES = {
    FaultCode.ADC_SATURATED: Message(
        "the converter is saturated; check the load cell's four wires for a break"
    ),
    FaultCode.ADC_INVALID_WORD: Message(
        "the converter reads {counts}; check the DOUT and SCK wires and pin numbers"
    ),
    FaultCode.ADC_STUCK: Message(
        "the converter is stuck at {counts}; check its supply, or replace the HX711"
    ),
    FaultCode.NO_SAMPLES: Message("no reading from the HX711; check its wires"),
    FaultCode.SIGNAL_INTERMITTENT: Message(
        "too many of the HX711's readings are missing or invalid; check its wires and "
        "supply, then run `kiosk doctor scale`"
    ),
    FaultCode.HX711_UNAVAILABLE_GPIO: Message(
        "cannot reach the HX711 ({error}); on a Raspberry Pi, install "
        "python3-rpi-lgpio, add this user to the group `gpio`, and switch SPI off, as "
        "`sudo deploy/install` does; elsewhere, try `kiosk demo`"
    ),
    FaultCode.HX711_UNAVAILABLE_SPI: Message(
        "cannot reach the HX711 ({error}); on a Raspberry Pi, install python3-spidev, "
        "add this user to the group `spi`, and switch SPI on, as `sudo deploy/install` "
        "does; elsewhere, try `kiosk demo`"
    ),
    FaultCode.HX711_READY_TIMEOUT: Message(
        "no reading from the HX711; check DOUT on {dout_pin}, the SCK wire and its 3.3 V supply"
    ),
    FaultCode.HX711_DOUT_STUCK_LOW: Message(
        "DOUT stayed low after a word; check DOUT on {dout_pin}, the SCK wire and the "
        "HX711's 3.3 V supply"
    ),
    FaultCode.HX711_READ_OVERRUN: Message(
        "the CPU was too busy to read a word in time; leave the reader a core"
    ),
    FaultCode.HX711_PULSE_TOO_LONG: Message(
        "a clock pulse was held up, which powers the HX711 down; if that is frequent, "
        "set scale.driver to spi"
    ),
    FaultCode.READER_START_FAILED: Message("cannot start the HX711 reader: {error}"),
    FaultCode.READER_HUNG: Message("the HX711 reader hung, and is being restarted"),
    FaultCode.READER_EXITED: Message("the HX711 reader stopped, and is being restarted"),
    FaultCode.CERTIFIED_NOT_FOUND: Message(
        "no scale is connected by USB; plug it in, or set scale.port"
    ),
    FaultCode.CERTIFIED_AMBIGUOUS: Message(
        "there are several possible scales; set scale.port to {ports}"
    ),
    FaultCode.CERTIFIED_NOT_A_SCALE: Message(
        "{port} is not a HID scale; correct or remove scale.port"
    ),
    FaultCode.CERTIFIED_PORT_ERROR: Message(
        "cannot use the scale on {port} ({error}); check its cable and scale.port, that "
        "no other program has it, and that this user is in the group `dialout`"
    ),
    FaultCode.CERTIFIED_NO_RESPONSE: Message(
        "no response from the scale on {port}; check its power and cable, and that its "
        "menu matches scale.driver, scale.baud_rate and scale.framing"
    ),
    FaultCode.CERTIFIED_INVALID_RESPONSE: Message(
        "invalid response from the scale ({response}); check its cable, and that its "
        "menu matches scale.driver, scale.baud_rate and scale.framing"
    ),
    FaultCode.CERTIFIED_BUSY: Message("the scale is not ready; close its menu, or restart it"),
    FaultCode.CERTIFIED_INTERNAL_ERROR: Message(
        "the scale reports an internal fault; restart it, and have it serviced if that recurs"
    ),
    FaultCode.CERTIFIED_OVERLOAD: Message("the scale is overloaded; remove some of the load"),
    FaultCode.CERTIFIED_ABOVE_MAX: Message(
        "more than {max_weight}; remove some, or set scale.max_g from the scale's plate"
    ),
    FaultCode.CERTIFIED_NEEDS_ZERO: Message(
        "the scale is below zero or outside its zero range; empty the platter, and zero it"
    ),
    FaultCode.CERTIFIED_TARE_ACTIVE: Message(
        "the scale has a tare that the screen cannot show; clear it, and use the kiosk's tare"
    ),
    FaultCode.CERTIFIED_UNIT_MISMATCH: Message(
        "the scale reads {weight}, which cannot be shown exactly with e = {interval}; "
        "set scale.units and scale.interval_g to match the scale's display"
    ),
    FaultCode.CALIBRATION_MISSING: Message("the scale is not calibrated; run `kiosk calibrate`"),
    FaultCode.CALIBRATION_UNCHECKED: Message(
        "the calibration is from other hardware; run `kiosk calibrate check`"
    ),
    FaultCode.CALIBRATION_LOG_ERROR: Message("{error}"),
    FaultCode.SCALE_LOCKED: Message("another program is using the scale"),
    FaultCode.SCALE_SUSPENDED: Message("a technician is at work"),
    FaultCode.SCALE_EXCEPTION: Message("the scale stopped: {error}"),
    FaultCode.OVERLOAD: Message("more than {max_weight} {units}"),
    FaultCode.ZERO_NOT_ESTABLISHED: Message(
        "the platter has not been seen empty; empty it, or zero the scale if it is empty"
    ),
    FaultCode.ZERO_OFFSET: Message("the empty scale reads {gross_g:.0f} g; zero it"),
    FaultCode.ZERO_DRIFT: Message("the zero has drifted by {fraction:.0%} of Max; recalibrate"),
    FaultCode.RESIDUAL_LOAD: Message(
        "something was left on the platter; empty it, or zero the scale if it is empty"
    ),
    FaultCode.CREEP_LIMIT_EXCEEDED: Message(
        "the weight has drifted under a load left on the platter; empty it, or zero the "
        "scale if it is empty"
    ),
    FaultCode.CAMERA_NOT_FOUND: Message("there is no camera in {directory}; plug in a USB camera"),
    FaultCode.CAMERA_AMBIGUOUS: Message(
        "there are several cameras; set camera.device to {devices}"
    ),
    FaultCode.CAMERA_PATH_MISSING: Message(
        "there is no camera {device}; plug it in, or correct camera.device"
    ),
    FaultCode.CAMERA_OPEN_FAILED: Message(
        "cannot open camera {device}; check that it is plugged in, that no other "
        "program has it, and that this user is in the group `video`"
    ),
    FaultCode.CAMERA_READ_FAILED: Message(
        "camera {device} sends no pictures; check its cable and the Pi's supply"
    ),
    FaultCode.CAMERA_FRAMES_TORN: Message(
        "camera {device} sends damaged pictures; check its cable, and give it its own USB port"
    ),
    FaultCode.CAMERA_STALLED: Message("the camera has stalled; check its cable"),
    FaultCode.CAMERA_FROZEN: Message(
        "the camera repeats one picture; check its cable, and that it is not covered"
    ),
    FaultCode.CAMERA_DARK: Message("the picture is dark; uncover the lens and switch on the light"),
    FaultCode.CAMERA_EXPOSURE_UNSTABLE: Message(
        "the camera's exposure does not settle; look for a flickering light"
    ),
    FaultCode.CAMERA_LOCKED: Message(
        "another program is using the camera; wait until it has finished"
    ),
    FaultCode.CAMERA_EXCEPTION: Message("{error}"),
    FaultCode.SIMULATED_CAMERA_DISCONNECTED: Message(
        "the simulated camera is unplugged; plug it in"
    ),
}
"""Shown on the staff screen, in logs and in the back office."""


@dataclass(frozen=True, slots=True)
class DeviceFault:
    """A fault code and the values of its template's placeholders; `str` formats it in English."""

    code: FaultCode
    parameters: Mapping[str, object] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return MESSAGE_TEMPLATES[self.code].format(**self.parameters)
