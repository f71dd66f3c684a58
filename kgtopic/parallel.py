"""Threads for work that releases the interpreter lock: NumPy, Polars and libsvm."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

from threadpoolctl import threadpool_limits

# More threads than this mostly wait for the lock, and each holds a batch in memory.
MAX_THREADS = 8


def thread_count() -> int:
    """How many threads to use on the cores that this process may run on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map in order, reading only a few items ahead so that memory stays flat."""
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    threads = thread_count()
    running: deque[Future[Result]] = deque()
    # The threads of BLAS would only spin on cores that ours need.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        for item in chain(first, remaining):
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
