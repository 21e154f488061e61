"""All parallel work: serial kernels that release the GIL, on one pool of threads.

Unlike numba's own threading this survives both threads and forks in the caller. Work is cut into
pieces that do not depend on the number of threads, so neither do results.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_VALUES_PER_PIECE = 1 << 18
_WORTH_A_THREAD = 15_000
_thread = threading.local()


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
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
def _helpers(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, "amiss")


class _SerialBlas:
    """While any thread is inside, BLAS starts no threads of its own: they would only compete with ours."""

    def __init__(self) -> None:
        self._lock, self._inside, self._libraries = threading.Lock(), 0, ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limiter = self._libraries.limit(limits=1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limiter.restore_original_limits()


@cache
def _serial_blas(process: int) -> _SerialBlas:
    return _SerialBlas()


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], values_each: float = math.inf) -> list[Result]:
    """Results in order, or the error of the first item that failed. A call from within `work` runs in place.

    So does work on few values, which spends its time in Python, where threads only hold each other up.
    """
    items = list(items)
    if len(items) < 2 or values_each < _WORTH_A_THREAD or (threads := thread_count()) == 1:
        return [work(item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def take_turns() -> None:
        with thread_limit(1), suppress(IndexError):
            while not errors:
                number, item = waiting.popleft()
                try:
                    results[number] = work(item)
                except Exception as error:
                    errors[number] = error

    with _serial_blas(os.getpid()):
        helping = [_helpers(os.getpid(), threads - 1).submit(take_turns) for _ in range(min(threads, len(items)) - 1)]
        try:
            take_turns()
        finally:
            waiting.clear()
            for helper in helping:
                if not helper.cancel():
                    helper.result()
    if errors:
        raise errors[min(errors)]
    return [results.pop(number) for number in range(len(items))]


def pieces(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def rows_in_cache(width: int) -> int:
    """How many rows to work on at once. Arrays too large for the processor's cache are slow even to make."""
    return max(256, _VALUES_PER_PIECE // width)


def row_pieces(rows: int, width: int) -> list[slice]:
    return pieces(rows, rows_in_cache(width))
