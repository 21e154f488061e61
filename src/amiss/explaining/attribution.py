"""Which of the user's columns made a row's score, and what would have been normal there."""

from typing import NamedTuple

import numpy as np

from amiss.columns.schema import Schema
from amiss.methods.contract import Explained
from amiss.numerics.kernels.encoding import INFINITE, MEDIAN, MISSING, MOVED, SCALE
from amiss.runtime.forks import require_working_polars
from amiss.runtime.threads import in_parallel, pieces
from amiss.scoring.scanner import Scan, Stretch
from amiss.scoring.scorer import Scorer
from amiss.scoring.timeline import history_grid

_CELLS_PER_PIECE = 1 << 21
# Scores are computed in single precision: a smaller share is noise, and so is a finer difference between two.
_NOISE, _STEPS = 1e-7, 1 << 14
# An expected value this near the observed one, beside its size and its column's spread, is the same value.
_DUST = 1e-4


class Attribution(NamedTuple):
    """Each is rows × the schema's feature columns. Categories are level numbers."""

    contributions: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    novel: np.ndarray
    """The kind of each cell that a novelty rule caught, else 0."""
    contexts: np.ndarray
    """As in `Explained`. One past the last column is the group."""

    @property
    def shares(self) -> np.ndarray:
        """Each column's part of its row. Parts that differ only by rounding noise are equal, so their order holds."""
        shares = _over_total(self.contributions)
        fractions, exponents = np.frexp(np.where(shares > _NOISE, shares, 0))
        return _over_total(np.ldexp(np.round(fractions * _STEPS) / _STEPS, exponents))

    def telling(self, schema: Schema) -> "Attribution":
        """Without the cells that are what was expected, since they explain nothing. A series' number may be stuck."""
        can_tell = [column.levels is not None or not schema.series for column in schema.features]
        as_expected = (self.observed == self.expected) & can_tell & (self.novel == 0)
        return self._replace(contributions=np.where(as_expected, 0, self.contributions))


def _over_total(parts: np.ndarray) -> np.ndarray:
    totals = parts.sum(axis=1, keepdims=True)
    return np.divide(parts, totals, out=np.zeros_like(parts), where=totals > 0)


def attributable_pieces(scan: Scan, rows: int) -> list[slice]:
    """Few enough rows in each to explain at once."""
    return pieces(rows, max(1, _CELLS_PER_PIECE // len(scan.recording.columns)))


def attribute(scan: Scan, rows: np.ndarray) -> Attribution:
    """`rows` must be rising, without repeats."""
    require_working_polars()  # to put what follows into words and tables
    shape = (len(rows), len(scan.recording.columns))
    observed = scan.recording.cells(rows).T
    whole = Attribution(
        np.zeros(shape), observed, np.full(shape, np.nan), np.zeros(shape, np.int8), np.full(shape, -1, np.int32)
    )
    owners = scan.stretch_of[rows]
    order = np.argsort(owners, kind="stable")
    for mine in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(rows) else []:
        _fill(scan, scan.stretches[owners[mine[0]]], rows, mine, whole)
    if scan.outages:
        whole.contributions[np.isin(rows, [row for row, outage in scan.outages.items() if outage.is_alone])] = 0
    return whole


def _fill(scan: Scan, stretch: Stretch, rows: np.ndarray, mine: np.ndarray, whole: Attribution) -> None:
    scorer = stretch.scorer
    if scorer is None:
        return
    positions = stretch.rows.searchsorted(rows[mine])
    if stretch.hindsight:
        cells, own = whole.observed[mine].T.copy(), stretch.hindsight.explained(positions)
        parts = explain_cells(scorer, cells, None, None, np.arange(len(mine)), scan.scores[rows[mine]], own)
        whole.contributions[mine], whole.expected[mine], whole.novel[mine], whole.contexts[mine] = parts
        return
    # Rows of a series bring their history along; those that share its start share one run through it.
    firsts = positions
    if scorer.method.for_series:
        ages, grid = stretch.timeline.ages[positions], history_grid(scorer.method)
        firsts = positions - ages + np.maximum(ages - scorer.method.memory, 0) // grid * grid
    cost = np.where(np.diff(firsts, prepend=firsts[0] - 1) > 0, positions - firsts + 1, np.diff(positions, prepend=0))
    piece_of = cost.cumsum() // scorer.method.rows_per_piece

    def work(at: np.ndarray) -> None:
        out, keep = mine[at], np.arange(len(at))
        starts: np.ndarray | None
        if scorer.method.for_series:
            run, starts, keep = _runs(firsts[at], positions[at])
            cells, times = stretch.reach(scan.recording, run)
        else:
            cells, (times, starts) = scan.recording.cells(rows[out]), stretch.timeline.at(positions[at])
        parts = explain_cells(scorer, cells, times, starts, keep, scan.scores[rows[out]])
        whole.contributions[out], whole.expected[out], whole.novel[out], whole.contexts[out] = parts

    in_parallel(work, np.split(np.arange(len(mine)), np.flatnonzero(np.diff(piece_of)) + 1))


def _runs(firsts: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions from each distinct first to its last wanted row; where each run starts; where the wanted are."""
    distinct, run_of = np.unique(firsts, return_inverse=True)
    lengths = wanted[firsts.searchsorted(distinct, "right") - 1] - distinct + 1
    offsets = lengths.cumsum() - lengths
    starts = np.zeros(lengths.sum(), bool)
    starts[offsets] = True
    return np.arange(len(starts)) + np.repeat(distinct - offsets, lengths), starts, offsets[run_of] + wanted - firsts


def explain_cells(
    scorer: Scorer,
    cells: np.ndarray,
    times: np.ndarray | None,
    starts: np.ndarray | None,
    keep: np.ndarray,
    scores: np.ndarray,
    explained: Explained | None = None,
) -> tuple[np.ndarray, ...]:
    """The fields of `Attribution`, but for `observed`, of the rows `keep`, which got these `scores`.

    Hindsight has `explained` the rows already.
    """
    encoder = scorer.encoder
    block, novelties = encoder.encode(cells, times, starts)
    explained = explained or scorer.method.explain_block(block)
    contributions = encoder.by_column(explained.contributions[keep].astype(np.float64, copy=False))
    expected = encoder.expected_cells(*(None if own is None else own[keep] for own in explained[1:3]))
    expected = np.full(contributions.shape, np.nan) if expected is None else expected
    observed, spreads = cells[:, keep].T, encoder.numbers[SCALE]
    with np.errstate(all="ignore"):
        expected = np.where(
            np.abs(expected - observed) < _DUST * np.minimum(np.abs(observed), spreads), observed, expected
        )
    contexts = np.full(contributions.shape, -1) if explained.contexts is None else explained.contexts[keep]
    if novelties is None:
        return contributions, expected, np.zeros(contributions.shape, np.int8), contexts
    floors, novelties = scorer.novelty_rules.floors_of(novelties[:, keep]).T, novelties[:, keep].T
    novel = np.where(floors > -np.inf, novelties, 0).astype(np.int8)
    expected = np.where(novelties == MOVED, encoder.numbers[MEDIAN], expected)
    if not scorer.method.for_series:
        contributions[((novelties == MISSING) | (novelties == INFINITE)) & (novel == 0) & (contexts < 0)] = 0
    # A novelty that set the score outweighs the method's own account; one that did not still gets a mention.
    rest = contributions.sum(axis=1, keepdims=True)
    weight = np.where(floors >= scores[:, None], 9.0, 0.25) * (novel > 0)
    return contributions + weight * np.where(rest > 0, rest, 1), expected, novel, contexts
