"""Groups concurrent requests, so that they share queries and commits."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


class Batcher(Generic[ItemT, ResultT]):
    """Calls `process_batch` on its own thread, with the items that arrived during the last call.

    No item joins a call that has started, so a result is never older than its request.
    `process_batch` returns one result per item; if it raises, every item of that batch fails.
    A batch ends once the sizes of its items reach `max_size`.
    """

    def __init__(
        self, name: str, process_batch: Callable[[list[ItemT]], Sequence[ResultT]], max_size: int
    ) -> None:
        self._process_batch = process_batch
        self._max_size = max_size
        self._queue: deque[tuple[ItemT, int, asyncio.Future[ResultT]]] = deque()
        self._task: asyncio.Task[None] | None = None
        self._executor = ThreadPoolExecutor(1, thread_name_prefix=name)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    async def submit_item(self, item: ItemT, size: int = 1) -> ResultT:
        future: asyncio.Future[ResultT] = asyncio.get_running_loop().create_future()
        self._queue.append((item, size, future))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._drain_queue())
        return await future

    async def _drain_queue(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            items, futures, batch_size = [], [], 0
            while self._queue and batch_size < self._max_size:
                item, size, future = self._queue.popleft()
                items.append(item)
                futures.append(future)
                batch_size += size
            batch_future = loop.run_in_executor(self._executor, self._process_batch, items)
            await asyncio.wait([batch_future])
            for index, future in enumerate(futures):
                if future.done():
                    continue
                if error := batch_future.exception():
                    future.set_exception(error)
                else:
                    future.set_result(batch_future.result()[index])
