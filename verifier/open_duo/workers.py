"""Apply a function to blocks of bytes on several cores, in order and in flat memory.

Workers get the very bytes that the caller read, through shared memory, and never open the file themselves:
what was checked is what the caller hashes and copies, even while the agent is still writing.
"""

from __future__ import annotations

import marshal
import os
from collections import deque

from . import common

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

MOST_WORKERS = 4
SLOTS = 4  # blocks in flight for each worker
SLOT_BYTES = 1 << 19


def map_blocks(
    function: Callable[[bytes], Any], blocks: Iterable[bytes], parallel: bool
) -> Iterator[tuple[bytes, Any]]:
    workers = _start(function) if parallel else []
    in_flight: deque[tuple[bytes, _Worker]] = deque()

    def finish(leave: int) -> Iterator[tuple[bytes, Any]]:
        while len(in_flight) > leave:
            block, worker = in_flight.popleft()
            yield block, worker.receive()

    try:
        for number, block in enumerate(blocks):
            if workers and len(block) <= SLOT_BYTES:
                worker = workers[number % len(workers)]
                worker.send(block)
                in_flight.append((block, worker))
                yield from finish(leave=SLOTS * len(workers) - 1)
            else:
                yield from finish(leave=0)
                yield block, function(block)
        yield from finish(leave=0)
    finally:
        for worker in workers:
            worker.stop()


def _start(function: Callable[[bytes], Any]) -> list[_Worker]:
    """No workers where there is one core or no process can be started: the caller then does it all."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers: list[_Worker] = []
    try:
        while hasattr(os, "fork") and cores > 1 and len(workers) < min(cores, MOST_WORKERS):
            workers.append(_Worker(function))
    except OSError:
        pass
    return workers


class _Worker:
    def __init__(self, function: Callable[[bytes], Any]) -> None:
        import mmap

        self.memory, self.sent = mmap.mmap(-1, SLOTS * SLOT_BYTES), 0
        (orders_in, self.orders), (results, results_out) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            self._serve(function, orders_in, results_out)
        os.close(orders_in)
        os.close(results_out)
        self.results = open(results, "rb")

    def _serve(self, function: Callable[[bytes], Any], orders: int, results: int) -> None:
        try:
            # Hold nothing of the parent's: not its locks, nor the pipe whose end means that it is gone.
            for low, high in ((0, orders), (orders + 1, results), (results + 1, max(results, self.orders) + 256)):
                os.closerange(low, high)
            with open(orders, "rb") as incoming, open(results, "wb") as outgoing:
                while True:
                    start, end = marshal.load(incoming)
                    marshal.dump(function(self.memory[start:end]), outgoing)
                    outgoing.flush()
        finally:
            os._exit(0)

    def send(self, block: bytes) -> None:
        start = self.sent % SLOTS * SLOT_BYTES
        self.sent += 1
        self.memory[start : start + len(block)] = block
        try:
            os.write(self.orders, marshal.dumps((start, start + len(block))))
        except BrokenPipeError:
            raise _died() from None

    def receive(self) -> Any:
        try:
            return marshal.load(self.results)
        except (EOFError, ValueError):
            raise _died() from None

    def stop(self) -> None:
        os.close(self.orders)
        self.results.close()
        os.waitpid(self.pid, 0)


def _died() -> common.Error:
    return common.Error("a worker process died, so the store was not checked. Run it again.")
