"""For a series: which rows to fit on and which to hold out."""

from dataclasses import replace

import numpy as np

from amiss.block import Block

_STRETCHES = 24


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
