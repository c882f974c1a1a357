"""A closed-loop load generator for the back office's socket."""

import asyncio
import time
from datetime import UTC, datetime

from kiosk.benchmarks.fixtures import SalesGenerator
from kiosk.protocol.client import create_client_context
from kiosk.protocol.framing import decode_line, encode_message, parse_message
from kiosk.protocol.messages import PROTOCOL_VERSION, HelloRequest, SalesRequest, SalesResponse


async def generate_load(
    port: int, keys_by_kiosk_id: dict[str, str], generator: SalesGenerator, duration_s: float
) -> tuple[list[float], float]:
    """Run one loopback client per kiosk for `duration_s`, each with one sale in flight.

    Returns the latency of each stored sale and the total elapsed time, both in seconds.
    """
    ssl_context, latencies_s = create_client_context(), []
    start_barrier = asyncio.Barrier(len(keys_by_kiosk_id) + 1)

    async def run_client(kiosk_id: str, key: str) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, ssl=ssl_context)
        hello = HelloRequest(version=PROTOCOL_VERSION, kiosk=kiosk_id, key=key)
        writer.write(encode_message(hello))
        await reader.readline()
        await start_barrier.wait()
        previous_id, sequence, deadline = None, 0, time.perf_counter() + duration_s
        while (sent_at := time.perf_counter()) < deadline:
            sequence += 1
            record = generator.generate_record(kiosk_id, sequence, datetime.now(UTC))
            writer.write(encode_message(SalesRequest(after=previous_id, sales=[record])))
            fields = decode_line(await reader.readline())
            response: SalesResponse = parse_message(fields, SalesResponse)
            latencies_s.extend([time.perf_counter() - sent_at] * response.outcomes.count("stored"))
            previous_id = record["id"]
        writer.transport.abort()

    async with asyncio.TaskGroup() as task_group:
        for kiosk_id, key in keys_by_kiosk_id.items():
            task_group.create_task(run_client(kiosk_id, key))
        await start_barrier.wait()
        started_at = time.perf_counter()
    return latencies_s, time.perf_counter() - started_at
