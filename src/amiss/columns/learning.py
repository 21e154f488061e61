"""Learns an `Encoder`, and how rare each oddity is, from training rows."""

from typing import NamedTuple

import numpy as np

from amiss.block import Kind
from amiss.columns import filling
from amiss.columns.categories import count_entries, learn_category
from amiss.columns.encoder import Encoder
from amiss.columns.numbers import LARGEST_FEATURE, SMALLEST_SPREAD, learn_number
from amiss.columns.recording import Recording
from amiss.columns.schema import Column
from amiss.kernels.encoding import (
    FIRST_LEVEL,
    INFINITE,
    MISSING,
    MISSING_ENTRY,
    MOVED,
    NEGATIVE,
    ODDITIES,
    UNKNOWN_ENTRY,
    UNSEEN,
)
from amiss.settings import Settings
from amiss.threads import in_parallel, pieces

_ROWS_FOR_FILLING = 5000
_CELLS_TOGETHER, _NEIGHBOURS = 1 << 18, 4
_RARE_LEVEL = 3
_NO_ENTRIES = np.zeros(0, np.intp)


class OddityCounts(NamedTuple):
    """Each is oddities × columns."""

    seen: np.ndarray
    """Training cells that were odd in this way."""
    firsts: np.ndarray
    """Training cells that would have been the first of their kind, had they come last."""


class _Learned(NamedTuple):
    kinds: list[Kind]
    numbers: tuple[float, ...]
    tame: tuple[float, float]
    wild: int
    levels: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
    seen: np.ndarray
    firsts: np.ndarray


def learn_encoder(
    recording: Recording, rows: np.ndarray, columns: list[Column], settings: Settings, *, known_normal: bool
) -> tuple[Encoder, OddityCounts]:
    """`settings.scale` must not be "auto" any more."""

    def learn(some: slice) -> list[_Learned]:
        return [
            _number(cells, settings.scale, known_normal)
            if column.levels is None
            else _category(cells, column, settings, known_normal)
            for cells, column in zip(recording.cells(rows, some), columns[some], strict=True)
        ]

    together = max(_CELLS_TOGETHER // len(rows), _NEIGHBOURS if recording.lies_by_rows else 1)
    learned = [column for some in in_parallel(learn, pieces(len(columns), together)) for column in some]
    slots, values, oddities, counts = (np.concatenate(part) for part in zip(*(c.levels for c in learned), strict=True))
    encoder = Encoder(
        first_feature=np.cumsum([0, *(len(c.kinds) for c in learned)]),
        kinds=np.array([kind for c in learned for kind in c.kinds], np.int8),
        numbers=np.array([c.numbers for c in learned]).T.copy(),
        tame=np.array([c.tame for c in learned]).T.copy(),
        wild=np.array([c.wild for c in learned]),
        first_entry=np.cumsum([0, *(len(c.levels[0]) for c in learned)]),
        slots=slots,
        level_values=values.astype(np.float64),
        level_oddities=oddities.astype(np.int8),
        level_counts=counts,
    )
    tally = OddityCounts(np.array([c.seen for c in learned]).T, np.array([c.firsts for c in learned]).T)
    if (tally.seen[[MISSING, INFINITE]].any() or encoder.wild.any()) and len(encoder.kinds) <= filling.MOST_FEATURES:
        sample = rows[:: -(-len(rows) // _ROWS_FOR_FILLING)]
        block = encoder.training_block(recording, sample)
        missing = np.zeros(block.values.shape, bool) if block.missing is None else block.missing
        encoder.filler = filling.Filler.learn(block.values, missing & (encoder.kinds != Kind.SLOT))
    return encoder, tally


def _number(cells: np.ndarray, scale: str, known_normal: bool) -> _Learned:
    cells.sort()
    first, infinite, missing = cells.searchsorted([-np.finfo(float).max, np.inf, np.nan])
    finite = cells[first:infinite]
    code = learn_number(finite, scale, known_normal=known_normal)
    numbers = (
        (0.0, 1.0, code.median, 1e100) if scale == "none" else (code.centre, code.scale, code.median, LARGEST_FEATURE)
    )
    if code.kind == Kind.CONSTANT and scale != "none":
        # A constant has no spread to measure a move by, so any move at all counts as one step.
        numbers = (code.centre, max(np.spacing(abs(code.centre)), SMALLEST_SPREAD), code.median, 1.0)
    seen = np.zeros(len(ODDITIES), np.intp)
    seen[NEGATIVE] = finite.searchsorted(code.least)
    seen[[MISSING, INFINITE]] = len(cells) - missing, missing - len(finite)
    seen[MOVED] = code.lone_deviation and code.kind == Kind.CONSTANT
    firsts = (seen == 1).astype(np.intp)
    firsts[MOVED] = code.lone_deviation
    levels = (_NO_ENTRIES,) * 4
    return _Learned([code.kind], (*numbers, code.least), (code.lowest, code.highest), code.wild, levels, seen, firsts)


def _category(cells: np.ndarray, column: Column, settings: Settings, known_normal: bool) -> _Learned:
    counts = count_entries(cells, len(column.levels or ()))
    categorical = settings.categorical
    if categorical == "auto":
        # One-over-n-hot is as small as it is to suit numbers that lie between 0 and 1.
        categorical = "one-over-n-hot" if settings.scale in ("min-max", "none") else "one-hot"
    code = learn_category(counts, ordered=column.ordered, categorical=categorical, binary=settings.binary)
    oddities = np.where(counts <= (0 if known_normal else 1), UNSEEN, 0)
    oddities[[MISSING_ENTRY, UNKNOWN_ENTRY]] = MISSING, UNSEEN
    seen, firsts = np.zeros((2, len(ODDITIES)), np.intp)
    seen[MISSING], firsts[MISSING] = counts[MISSING_ENTRY], counts[MISSING_ENTRY] == 1
    seen[UNSEEN] = counts[oddities == UNSEEN].sum()
    firsts[UNSEEN] = counts[UNKNOWN_ENTRY] + np.isin(counts[FIRST_LEVEL:], range(1, _RARE_LEVEL + 1)).sum()
    levels = (code.slots, code.values, oddities, counts)
    return _Learned([code.kind] * code.width, (0, 1, 0, 1, -np.inf), (-np.inf, np.inf), 0, levels, seen, firsts)
