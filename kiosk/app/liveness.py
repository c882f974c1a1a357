"""Decides whether the process may notify the systemd watchdog."""

import logging
from collections.abc import Callable, Mapping

from kiosk.app.controller import CheckoutController
from kiosk.devices.scale.base import Scale

logger = logging.getLogger(__name__)


class LivenessMonitor:
    """Detects dead worker threads, and a blocked controller or scale thread.

    A worker that reports a device fault counts as live, because a restart would not repair the
    device. `worker_probes` maps each other worker's name to its `is_alive` getter.
    """

    def __init__(
        self,
        controller: CheckoutController,
        scale: Scale,
        worker_probes: Mapping[str, Callable[[], bool]],
    ) -> None:
        self._controller, self._scale = controller, scale
        self._worker_probes = {
            "controller": lambda: controller.is_alive,
            "scale": lambda: scale.get_status().is_alive,
            **worker_probes,
        }
        self._previous_heartbeat_at = scale.get_status().heartbeat_at
        self._previous_posted_sequence = 0
        self._logged_dead_workers: list[str] = []

    def list_dead_workers(self) -> list[str]:
        return [name for name, is_alive in self._worker_probes.items() if not is_alive()]

    def check_liveness(self) -> bool:
        """Return True if no worker is dead and there was progress since the previous call.

        Progress means that the scale's loop has iterated, and that the controller has applied
        every event posted before the previous call. Call it from one thread only.
        """
        dead_workers = self.list_dead_workers()
        if dead_workers and dead_workers != self._logged_dead_workers:
            logger.error("dead worker threads: %s; restart the kiosk", ", ".join(dead_workers))
        self._logged_dead_workers = dead_workers

        heartbeat_at = self._scale.get_status().heartbeat_at
        has_progress = (
            heartbeat_at != self._previous_heartbeat_at
            and self._controller.versioned_state.event_sequence >= self._previous_posted_sequence
        )
        self._previous_heartbeat_at = heartbeat_at
        self._previous_posted_sequence = self._controller.posted_sequence
        return has_progress and not dead_workers
