"""How a category becomes one feature or several."""

from typing import NamedTuple

import numpy as np

from amiss.block import Kind
from amiss.kernels.encoding import FIRST_LEVEL, MISSING_ENTRY, UNKNOWN_ENTRY
from amiss.threads import pieces

# Rarer levels share one further slot.
MOST_SLOTS = 32

_TWO_VALUES = {"zero-one": (0.0, 1.0), "quarters": (0.25, 0.75), "equal-interval": (1 / 3, 2 / 3)}


class CategoryCode(NamedTuple):
    """`slots` and `values` have an entry for missing, one for an unknown level, then one for each level."""

    kind: Kind
    width: int
    slots: np.ndarray
    values: np.ndarray


def count_entries(cells: np.ndarray, levels: int) -> np.ndarray:
    counts = np.zeros(levels + FIRST_LEVEL, np.intp)
    for at in pieces(len(cells), 1 << 16):
        entries = np.where(np.isnan(cells[at]), MISSING_ENTRY, cells[at] + FIRST_LEVEL)
        counts += np.bincount(entries.astype(np.intp), minlength=len(counts))
    return counts


def learn_category(counts: np.ndarray, *, ordered: bool, categorical: str, binary: str) -> CategoryCode:
    levels = len(counts) - FIRST_LEVEL
    if ordered:
        return _one_feature(Kind.NUMBER, np.arange(1, levels + 1) / (levels + 1), counts)
    seen = np.flatnonzero(counts[FIRST_LEVEL:])
    if len(seen) == 2 and not counts[UNKNOWN_ENTRY]:
        if binary == "one-over-n-hot":
            return _slots(counts, binary)
        values = np.full(levels, np.mean(_TWO_VALUES[binary]))
        values[seen] = _TWO_VALUES[binary]
        return _one_feature(Kind.SWITCH, values, counts)
    return _slots(counts, categorical)


def _one_feature(kind: Kind, level_values: np.ndarray, counts: np.ndarray) -> CategoryCode:
    usual = level_values[counts[FIRST_LEVEL:].argmax()]
    return CategoryCode(kind, 1, np.zeros(len(counts), np.intp), np.r_[usual, usual, level_values])


def _slots(counts: np.ndarray, categorical: str) -> CategoryCode:
    level_counts = counts[FIRST_LEVEL:]
    commonest = np.argsort(-level_counts, kind="stable")[:MOST_SLOTS]
    own = np.sort(commonest[level_counts[commonest] > 0]) + FIRST_LEVEL
    slots = np.full(len(counts), -1)
    slots[own] = np.arange(len(own))
    if counts[UNKNOWN_ENTRY:].sum() > counts[own].sum():
        slots[UNKNOWN_ENTRY:][slots[UNKNOWN_ENTRY:] < 0] = len(own)
    height = 1.0 if categorical == "one-hot" else 1 / max(slots.max() + 1, 1)
    if counts[MISSING_ENTRY]:
        slots[MISSING_ENTRY] = slots.max() + 1
    return CategoryCode(Kind.SLOT, int(slots.max()) + 1, np.maximum(slots, 0), height * (slots >= 0))
