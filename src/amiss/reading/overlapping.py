"""Work on later blocks goes on while the earlier are in use, so that unpacking, parsing and typing overlap."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_AT_ONCE = 2


def made_ahead(items: Iterator[Item]) -> Iterator[Item]:
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def mapped_ahead(work: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        futures = (pool.submit(work, item) for item in items)
        coming = deque(islice(futures, _AT_ONCE))
        while coming:
            result = coming.popleft().result()
            coming.extend(islice(futures, 1))
            yield result
