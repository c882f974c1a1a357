"""The connection handling that serial and HID scales share."""

import os
import termios
from abc import ABC, abstractmethod
from pathlib import Path

from kiosk.domain.device_faults import FaultCode
from kiosk.domain.weighing.certified import Report, create_link_fault


class LinkError(Exception):
    """A request that got no usable response."""

    def __init__(self, code: FaultCode, **parameters: object) -> None:
        self.fault = create_link_fault(code, **parameters)
        super().__init__(self.fault.detail)


class CertifiedDevice(ABC):
    """Opens its port on first use, and again after an I/O error. Use it from one thread."""

    poll_interval_s: float
    """Time that the caller must leave between two requests."""
    can_set_zero: bool

    def __init__(self, configured_port: Path | None) -> None:
        self.port = self._configured_port = configured_port

    def read_report(self) -> Report:
        """Return the scale's current state, or a NO_SIGNAL fault after at most a few seconds."""
        try:
            return self._read_report()
        except LinkError as error:
            return error.fault
        except (OSError, termios.error) as error:
            self.close()
            error_number = error.args[0]
            reason = os.strerror(error_number) if isinstance(error_number, int) else "disconnected"
            return create_link_fault(FaultCode.CERTIFIED_PORT_ERROR, port=self.port, error=reason)

    @abstractmethod
    def request_zero(self) -> None:
        """Send the zero command, if connected. Later reports show whether the scale obeyed."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _read_report(self) -> Report: ...

    @abstractmethod
    def _list_ports(self) -> list[Path]: ...

    def _resolve_port(self) -> Path:
        """Return the configured port, or else the only candidate."""
        ports = [self._configured_port] if self._configured_port else self._list_ports()
        if not ports:
            raise LinkError(FaultCode.CERTIFIED_NOT_FOUND)
        if len(ports) > 1:
            raise LinkError(FaultCode.CERTIFIED_AMBIGUOUS, ports=" or ".join(map(str, ports)))
        self.port = ports[0]
        return self.port

    def _create_response_error(self, response: bytes) -> LinkError:
        if not response:
            return LinkError(FaultCode.CERTIFIED_NO_RESPONSE, port=self.port)
        return LinkError(FaultCode.CERTIFIED_INVALID_RESPONSE, response=response[:32].hex(" "))
