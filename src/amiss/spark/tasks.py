"""What fitting and scanning share on an executor."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark import TaskContext
from threadpoolctl import threadpool_limits

from amiss.runtime import threads


@contextmanager
def task_cores() -> Iterator[None]:
    """Kernels and BLAS use only the cores that Spark gave this task."""
    context = TaskContext.get()
    cores = context.cpus() if context is not None else 1
    with threads.thread_limit(cores), threadpool_limits(cores):
        yield
