"""Learns an `Encoder`, and how rare each novelty is, from training rows."""

from typing import NamedTuple

import numpy as np

from amiss.columns.encoder import MOST_IMPUTED_FEATURES, Encoder, Imputer
from amiss.columns.feature_codes import (
    LARGEST_FEATURE,
    MOST_SLOTS,
    SMALLEST_SPREAD,
    count_entries,
    learn_category,
    learn_number,
)
from amiss.columns.recording import Recording
from amiss.columns.schema import Column
from amiss.columns.spelling import misspellings
from amiss.numerics.block import Kind
from amiss.numerics.kernels.encoding import (
    FIRST_LEVEL,
    INFINITE,
    MISSING,
    MISSING_ENTRY,
    MOVED,
    NEGATIVE,
    NOVELTIES,
    UNKNOWN_ENTRY,
    UNSEEN,
)
from amiss.options import Settings
from amiss.runtime.threads import in_parallel, pieces

_ROWS_FOR_IMPUTING = 5000
_CELLS_TOGETHER, _NEIGHBOURS = 1 << 18, 4
_RARE_LEVEL = 3
_NO_ENTRIES = np.zeros(0, np.intp)


class NoveltyCounts(NamedTuple):
    """Each is novelties × columns."""

    seen: np.ndarray
    """Training cells that were odd in this way."""
    firsts: np.ndarray
    """Training cells that would have been the first of their kind, had they come last."""


class _Learned(NamedTuple):
    kinds: list[Kind]
    numbers: tuple[float, ...]
    inlier_range: tuple[float, float]
    gross_outliers: int
    levels: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
    seen: np.ndarray
    firsts: np.ndarray
    meant: np.ndarray | None = None


def learn_encoder(
    recording: Recording, rows: np.ndarray, columns: list[Column], settings: Settings, *, known_normal: bool
) -> tuple[Encoder, NoveltyCounts, list[np.ndarray | None]]:
    """The last is `Block.meant`. `settings.scale` must not be "auto" any more."""

    def learn(some: slice) -> list[_Learned]:
        return [
            _number(cells, settings.scale, known_normal)
            if column.levels is None
            else _category(cells, column, settings, known_normal)
            for cells, column in zip(recording.cells(rows, some), columns[some], strict=True)
        ]

    together = max(_CELLS_TOGETHER // len(rows), _NEIGHBOURS if recording.lies_by_rows else 1)
    learned = [column for some in in_parallel(learn, pieces(len(columns), together)) for column in some]
    slots, values, novelties, counts = (np.concatenate(part) for part in zip(*(c.levels for c in learned), strict=True))
    encoder = Encoder(
        first_feature=np.cumsum([0, *(len(c.kinds) for c in learned)]),
        kinds=np.array([kind for c in learned for kind in c.kinds], np.int8),
        numbers=np.array([c.numbers for c in learned]).T.copy(),
        inlier_range=np.array([c.inlier_range for c in learned]).T.copy(),
        gross_outliers=np.array([c.gross_outliers for c in learned]),
        first_entry=np.cumsum([0, *(len(c.levels[0]) for c in learned)]),
        slots=slots,
        level_values=values.astype(np.float64),
        level_novelties=novelties.astype(np.int8),
        level_counts=counts,
    )
    tally = NoveltyCounts(np.array([c.seen for c in learned]).T, np.array([c.firsts for c in learned]).T)
    if (tally.seen[[MISSING, INFINITE]].any() or encoder.gross_outliers.any()) and len(
        encoder.kinds
    ) <= MOST_IMPUTED_FEATURES:
        sample = rows[:: -(-len(rows) // _ROWS_FOR_IMPUTING)]
        block = encoder.training_block(recording, sample)
        missing = np.zeros(block.values.shape, bool) if block.missing is None else block.missing
        encoder.imputer = Imputer.learn(block.values, missing & (encoder.kinds != Kind.SLOT))
    return encoder, tally, [column.meant for column in learned]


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
    seen = np.zeros(len(NOVELTIES), np.intp)
    seen[NEGATIVE] = finite.searchsorted(code.least)
    seen[[MISSING, INFINITE]] = len(cells) - missing, missing - len(finite)
    seen[MOVED] = code.lone_deviation and code.kind == Kind.CONSTANT
    firsts = (seen == 1).astype(np.intp)
    firsts[MOVED] = code.lone_deviation
    levels = (_NO_ENTRIES,) * 4
    return _Learned(
        [code.kind], (*numbers, code.least), (code.lowest, code.highest), code.gross_outliers, levels, seen, firsts
    )


def _category(cells: np.ndarray, column: Column, settings: Settings, known_normal: bool) -> _Learned:
    counts = count_entries(cells, len(column.levels or ()))
    categorical = settings.categorical
    if categorical == "auto":
        # One-over-n-hot is as small as it is to suit numbers that lie between 0 and 1.
        categorical = "one-over-n-hot" if settings.scale in ("min-max", "none") else "one-hot"
    code = learn_category(counts, ordered=column.ordered, categorical=categorical, binary=settings.binary)
    novelties = np.where(counts <= (0 if known_normal else 1), UNSEEN, 0)
    novelties[[MISSING_ENTRY, UNKNOWN_ENTRY]] = MISSING, UNSEEN
    seen, firsts = np.zeros((2, len(NOVELTIES)), np.intp)
    seen[MISSING], firsts[MISSING] = counts[MISSING_ENTRY], counts[MISSING_ENTRY] == 1
    seen[UNSEEN] = counts[novelties == UNSEEN].sum()
    meant = misspellings(column.levels or [], counts[FIRST_LEVEL:])
    firsts[UNSEEN] = counts[UNKNOWN_ENTRY] + np.isin(counts[FIRST_LEVEL:][meant < 0], range(1, _RARE_LEVEL + 1)).sum()
    if known_normal and np.count_nonzero(counts) > MOST_SLOTS:
        firsts[UNSEEN] = max(firsts[UNSEEN], _lately_new(cells) * len(cells))
    levels = (code.slots, code.values, novelties, counts)
    return _Learned([code.kind] * code.width, (0, 1, 0, 1, -np.inf), (-np.inf, np.inf), 0, levels, seen, firsts, meant)


def _lately_new(cells: np.ndarray) -> float:
    """The share of the last rows whose levels no earlier row has. Where levels keep arriving, a new one is no news."""
    earlier, latest = np.split(cells[~np.isnan(cells)], [-max(1, len(cells) // 10)])
    return float(np.isin(latest.astype(np.intp), earlier.astype(np.intp), invert=True).sum() / max(len(latest), 1))
