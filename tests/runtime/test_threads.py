import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import amiss
from amiss.runtime.threads import in_parallel, thread_limit


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]}


def test_items_run_side_by_side_and_results_keep_their_order():
    together = threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return in_parallel(lambda inner: item * inner, [1, 10])

    with thread_limit(3):
        assert in_parallel(work, range(6)) == [[item, 10 * item] for item in range(6)]


def test_the_error_is_that_of_the_first_item_to_have_one():
    later_failed = threading.Event()

    def work(item):
        if item:
            later_failed.set()
            raise KeyError
        later_failed.wait(30)
        raise IndexError

    with thread_limit(2), pytest.raises(IndexError):
        in_parallel(work, range(4))


def test_blas_gets_its_threads_back():
    with threadpool_limits(2), thread_limit(2):
        before = blas_threads()
        assert in_parallel(lambda _: blas_threads() - {1}, range(2)) == [set(), set()]
        assert blas_threads() == before


@pytest.mark.parametrize(("method", "time"), [("auto", False), ("pca", False), ("kmeans", False), ("auto", True)])
def test_results_do_not_depend_on_the_number_of_threads(method, time):
    rows, found = np.random.default_rng(0).normal(size=(60_000, 10)), []
    for threads in (1, 3):
        with thread_limit(threads), threadpool_limits(1):
            found.append(amiss.scan(rows, method=method, time=time).rows)
    assert found[0].equals(found[1])
