"""A forked child inherits polars' pool but not its threads, and would wait on them for ever."""

import multiprocessing
import os
import threading
from functools import cache

import polars as pl

from amiss.errors import AmissError

_IMPORTED_IN = os.getpid()
_PATIENCE_SECONDS = 5


def require_working_polars() -> None:
    is_child = os.getpid() != _IMPORTED_IN or multiprocessing.parent_process() is not None
    if is_child and not _polars_answers(os.getpid()):
        raise AmissError(
            'polars cannot work in a process forked after it started. Use multiprocessing.get_context("spawn").'
        )


@cache
def _polars_answers(process: int) -> bool:
    probe = threading.Thread(target=lambda: pl.DataFrame({"a": [1, 2, 3], "b": [1, 2, 3]})[[2, 0]], daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return not probe.is_alive()
