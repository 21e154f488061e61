"""Which of the user's columns made a row's score, and what would have been normal there."""

from typing import NamedTuple

import numpy as np

from amiss.clock import rows_since_start
from amiss.kernels.encoding import INFINITE, MEDIAN, MISSING, MOVED
from amiss.scoring.scan import Scan, Stretch, rows_per_piece
from amiss.scoring.scorer import Scorer
from amiss.threads import in_parallel, pieces


class Attribution(NamedTuple):
    """Each is rows × the schema's feature columns. Categories are level numbers."""

    contributions: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    surprises: np.ndarray
    """The oddity of each cell that was a surprise, else 0."""

    @property
    def shares(self) -> np.ndarray:
        totals = self.contributions.sum(axis=1, keepdims=True)
        return np.divide(self.contributions, totals, out=np.zeros_like(self.contributions), where=totals > 0)


def attribute(scan: Scan, rows: np.ndarray) -> Attribution:
    """`rows` must be rising, without repeats."""
    shape = (len(rows), len(scan.recording.columns))
    observed = scan.recording.cells(rows).T
    whole = Attribution(np.zeros(shape), observed, np.full(shape, np.nan), np.zeros(shape, np.int8))
    owners = scan.stretch_of[rows]
    order = np.argsort(owners, kind="stable")
    for mine in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(rows) else []:
        _fill(scan, scan.stretches[owners[mine[0]]], rows, mine, whole)
    return whole


def _fill(scan: Scan, stretch: Stretch, rows: np.ndarray, mine: np.ndarray, whole: Attribution) -> None:
    scorer = stretch.scorer
    if scorer is None:
        return
    starts = stretch.timeline.starts
    ages = rows_since_start(starts) if starts is not None and scorer.method.for_series else None

    def work(at: slice) -> None:
        wanted = stretch.rows.searchsorted(rows[mine[at]])
        positions, (times, fresh) = wanted, stretch.timeline.at(wanted)
        if ages is not None and starts is not None:
            positions = _with_history(wanted, ages[wanted], scorer.method.memory, scorer.method.alignment)
            times = stretch.timeline.at(positions)[0]
            fresh = starts[positions] | (np.diff(positions, prepend=-2) > 1)
        cells = scan.recording.cells(stretch.rows[positions])
        keep = positions.searchsorted(wanted)
        out = mine[at]
        parts = explain_cells(scorer, cells, times, fresh, keep, scan.scores[rows[out]])
        whole.contributions[out], whole.expected[out], whole.surprises[out] = parts

    # Scattered rows of a series each bring their own history along.
    reach = np.minimum(np.diff(stretch.rows.searchsorted(rows[mine]), prepend=-1), scorer.method.memory + 1)
    size = max(1, int(rows_per_piece(scorer) / reach.mean()))
    in_parallel(work, pieces(len(mine), size))


def _with_history(wanted: np.ndarray, ages: np.ndarray, memory: int, alignment: int) -> np.ndarray:
    firsts = wanted - ages + np.maximum(ages - memory, 0) // alignment * alignment
    firsts[1:] = np.maximum(firsts[1:], wanted[:-1] + 1)
    lengths = wanted - firsts + 1
    return np.arange(lengths.sum()) + np.repeat(wanted + 1 - lengths.cumsum(), lengths)


def explain_cells(
    scorer: Scorer,
    cells: np.ndarray,
    times: np.ndarray | None,
    starts: np.ndarray | None,
    keep: np.ndarray,
    scores: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Contributions, expected cells and surprises of the rows `keep`, which got these `scores`."""
    encoder = scorer.encoder
    block, oddities = encoder.encode(cells, times, starts)
    explained = scorer.method.explain_block(block)
    contributions = encoder.by_column(explained.contributions[keep].astype(np.float64, copy=False))
    expected = np.full(contributions.shape, np.nan)
    if explained.expected is not None:
        expected = encoder.decode(explained.expected[keep])
    if oddities is None:
        return contributions, expected, np.zeros(contributions.shape, np.int8)
    floors, oddities = scorer.surprises.floors_of(oddities[:, keep]).T, oddities[:, keep].T
    surprises = np.where(floors > -np.inf, oddities, 0).astype(np.int8)
    expected = np.where(oddities == MOVED, encoder.numbers[MEDIAN], expected)
    if not scorer.method.for_series:
        contributions[(oddities == MISSING) | (oddities == INFINITE)] = 0
    # A surprise that set the score outweighs the method's own account; one that did not still gets a mention.
    rest = contributions.sum(axis=1, keepdims=True)
    weight = np.where(floors >= scores[:, None], 9.0, 0.25) * (surprises > 0)
    return contributions + weight * np.where(rest > 0, rest, 1), expected, surprises
