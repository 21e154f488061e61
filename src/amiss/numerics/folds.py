"""Which rows to fit on and which to hold out, in a table and in a series."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from amiss.numerics import columnwise
from amiss.numerics.block import Block
from amiss.runtime.threads import row_pieces

Rows = TypeVar("Rows", np.ndarray, Block)
Split = tuple[np.ndarray, np.ndarray]
_STRETCHES = 24


def sample_rows(count: int, most: int | None, rng: np.random.Generator) -> np.ndarray:
    """At most `most` row numbers, in order."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(rng.choice(count, most, replace=False))


def sample_of(rows: Rows, most: int | None, rng: np.random.Generator) -> Rows:
    """Those rows of an array or a block. Where that is all of them, nothing is copied."""
    return rows if most is None or len(rows) <= most else rows[sample_rows(len(rows), most, rng)]


def shuffled_folds(count: int, folds: int, rng: np.random.Generator) -> Iterator[Split]:
    """Pairs of (rows to fit on, rows held out); every row is held out once."""
    fold = rng.permutation(count) % folds
    for held in range(min(folds, count)):
        yield np.flatnonzero(fold != held), np.flatnonzero(fold == held)


def without_copies(values: np.ndarray, popular_share: float = 0.05) -> np.ndarray:
    """Row numbers, leaving out repeats that would not recur in new data.

    A held-out copy of a fitted row looks perfectly normal, so a file with every row five times would
    calibrate to nothing. Repeats stay where they are the nature of the data: where the columns have so
    few values that chance explains them, and where one row is far commoner than the rest:
    its copies may amount to `popular_share` of the distinct rows.
    """
    keys = row_keys(values)
    if np.diff(np.sort(keys)).all():
        return np.arange(len(values))
    first, row_kind = _kinds(keys)
    copies = np.bincount(row_kind)
    repeated = np.flatnonzero(copies > 1)
    log_chance = np.zeros(len(repeated))
    for ordered, cells in zip(columnwise.sorted_columns(values[first]), values[first[repeated]].T, strict=True):
        log_chance += np.log((ordered.searchsorted(cells, "right") - ordered.searchsorted(cells)) / len(first))
    allowed = np.where(copies > 5 * np.median(copies), max(5, int(popular_share * len(first))), 1)
    allowed[repeated[log_chance + np.log(len(values)) > 0]] = len(values)
    order = np.argsort(row_kind, kind="stable")
    nth_copy = np.arange(len(values)) - np.repeat(np.cumsum(copies) - copies, copies)
    return np.sort(order[nth_copy < allowed[row_kind[order]]])


def distinct_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each kind, rising, and every row's kind."""
    return _kinds(row_keys(values))


def _kinds(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, first, row_kind = np.unique(keys, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[row_kind]


def row_keys(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row."""
    keys = np.empty(len(values), np.uint64)
    for at in row_pieces(*values.shape):
        bits = np.add(values[at], 0.0, dtype=np.float64).view(np.uint64)  # adding 0 turns −0 into 0
        bits ^= bits >> np.uint64(32)
        keys[at] = np.einsum("ij,j->i", bits, _multipliers(values.shape[1]))
    return keys


@lru_cache(8)
def _multipliers(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 1 << 63, count, np.uint64) * 2 + 1


def forward_folds(count: int) -> list[tuple[slice, slice]]:
    """Fit on the first half and hold out the next quarter, then the same a quarter later."""
    half, three_quarters = count // 2, 3 * count // 4
    return [
        (slice(0, half), slice(half, three_quarters)),
        (slice(0, three_quarters), slice(three_quarters, count)),
    ]


def with_lead_in(rows: slice, memory: int) -> tuple[slice, int]:
    """`rows` with the history that their scores need, and how many rows that added."""
    lead_in = min(rows.start, memory)
    return slice(rows.start - lead_in, rows.stop), lead_in


def spread_stretches(count: int, most: int) -> np.ndarray:
    """Which rows to keep so that about `most` are left, in long stretches from all over the series."""
    return np.arange(count) * _STRETCHES % count < most


def only(block: Block, kept: np.ndarray) -> Block:
    """The rows where `kept` is true. The series starts afresh after each hole."""
    if kept.all():
        return block
    return replace(block, starts=block.starts_given({}) | np.append(False, ~kept[:-1]))[kept]
