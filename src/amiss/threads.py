"""All parallel work: serial kernels that release the GIL, on one pool of threads.

Unlike numba's own threading this survives both threads and forks in the caller. Work is cut into
pieces that do not depend on the number of threads, so neither do results.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """Limits the work that this thread starts."""
    before, _thread.limit = getattr(_thread, "limit", None), threads
    try:
        yield
    finally:
        _thread.limit = before


def thread_count() -> int:
    asked = str(getattr(_thread, "limit", None) or os.environ.get("AMISS_THREADS", ""))
    if asked.isdigit():
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, "amiss", initializer=setattr, initargs=(_thread, "limit", 1))


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Results in order. A call from inside the pool runs in place, so nesting cannot deadlock."""
    items = list(items)
    if len(items) < 2 or thread_count() == 1:
        return [work(item) for item in items]
    return list(_pool(os.getpid(), thread_count()).map(work, items))


def pieces(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
