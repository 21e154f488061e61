"""One step of Lloyd's algorithm, for several trials at once."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from amiss.numerics.compiling import kernel, part, read_only
from amiss.numerics.kernels.nearest import BEST, INDEX, SECOND, nearest_two
from amiss.numerics.simd.lanes import LANES, prefetch, repeat, vload, vstore
from amiss.numerics.simd.operators import bits_at_most, gather, sqrt, square
from amiss.numerics.simd.tiles import fill_tile, fill_tile_from, new_tile
from amiss.runtime.threads import in_parallel, pieces

_STRETCH = 8192
_MOST_PIECES = 16
_WORD = 64
_AHEAD = 2 * LANES
_BYTES_PER_FETCH = 64
_ROUNDED_DOWN = 1 - 2**-21  # so that rounding never makes a row due too late
_DUE = SECOND


class LloydStep:
    """Keeps each trial's labels, and each cluster's sum and size, up to date as the centres move.

    Most rows are skipped (after Hamerly): a row cannot change cluster until its own centre and the
    fastest of the others have together travelled its lead over the runner-up. Beyond `LANES` clusters,
    several share one measure of that travel, which goes at the pace of their fastest.
    """

    def __init__(self, rows: np.ndarray, starts: np.ndarray) -> None:
        trials = len(starts)
        self.rows = read_only(rows)
        # These two are read a word of rows at a time, so they run on past the last row.
        self._labels = np.zeros((trials, -(-len(rows) // _WORD) * _WORD), np.int32)
        self._due = np.zeros(self._labels.shape, rows.dtype)
        self._is_first = True
        self._centres = starts.astype(rows.dtype)
        self._travelled = np.zeros((trials, LANES))
        self._pieces = pieces(len(rows), 2 * _STRETCH * -(-len(rows) // (2 * _STRETCH * _MOST_PIECES)))
        self._sums = np.zeros((len(self._pieces), *starts.shape))
        self._sizes = np.zeros(self._sums.shape[:3], np.int64)

    def assign(self, centres: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move the rows of these trials to their nearest `centres`, and give the clusters' sums and sizes."""
        _travel(centres, trials, self._centres, self._travelled)
        travelled = self._travelled.astype(self.rows.dtype)
        state = (self._centres, trials, self._labels, self._due, travelled, self._is_first)

        def work(i: int) -> None:
            _assign(self.rows, self._pieces[i].start, self._pieces[i].stop, *state, self._sums[i], self._sizes[i])

        in_parallel(work, range(len(self._pieces)))
        self._is_first = False
        return self._sums.take(trials, axis=1).sum(axis=0), self._sizes.take(trials, axis=1).sum(axis=0)

    def sums_of_squares(self) -> np.ndarray:
        """The within-cluster sum of squares of each trial."""
        found = (self._centres, self._labels)
        return np.sum(in_parallel(lambda at: _sums_of_squares(self.rows[at], at.start, *found), self._pieces), axis=0)

    def labels(self, trial: int) -> np.ndarray:
        return self._labels[trial, : len(self.rows)].copy()


@kernel
def _travel(centres: np.ndarray, trials: np.ndarray, before: np.ndarray, travelled: np.ndarray) -> None:
    shifts = np.zeros(centres.shape[1])
    for slot in range(len(trials)):
        trial, fastest, runner_up = trials[slot], 0.0, 0.0
        for c in range(len(shifts)):
            squared = 0.0
            for j in range(centres.shape[2]):
                old = np.float64(before[trial, c, j])
                before[trial, c, j] = centres[slot, c, j]
                squared += (before[trial, c, j] - old) ** 2
            shifts[c] = np.sqrt(squared)
            runner_up = max(runner_up, min(fastest, shifts[c]))
            fastest = max(fastest, shifts[c])
        for lane in range(min(LANES, len(shifts))):
            own = 0.0
            for c in range(lane, len(shifts), LANES):
                own = max(own, shifts[c])
            travelled[trial, lane] += own + (runner_up if own == fastest else fastest)


@part
def _list_due(start: int, stop: int, labels: np.ndarray, due: np.ndarray, travelled: Any, waiting: np.ndarray) -> int:
    count = 0
    for word in range(start, stop, _WORD):
        bits = np.uint64(0)
        for lane in range(0, _WORD, LANES):
            at = (word + lane) // LANES
            bits |= bits_at_most(vload(due, at), gather(travelled, vload(labels, at))) << np.uint64(lane)
        while bits:
            waiting[np.uintp(count)] = word + trailing_zeros(bits)
            count += 1
            bits &= bits - np.uint64(1)
    while count and waiting[count - 1] >= stop:
        count -= 1
    return count


@part
def _move(row: np.ndarray, cluster: int, sign: int, sums: np.ndarray, sizes: np.ndarray) -> None:
    sizes[cluster] += sign
    for j in range(len(row)):
        sums[cluster, j] += sign * np.float64(row[j])


@kernel
def _assign(
    rows: np.ndarray,
    start: int,
    stop: int,
    centres: np.ndarray,
    trials: np.ndarray,
    all_labels: np.ndarray,
    all_due: np.ndarray,
    all_travelled: np.ndarray,
    is_first: bool,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> None:
    features, per_fetch = rows.shape[1], _BYTES_PER_FETCH // rows.itemsize
    tile, found = new_tile(features, rows), new_tile(3, rows)
    waiting = np.zeros(_STRETCH + _AHEAD + LANES, np.uintp)
    for trial in trials:
        labels, due, travelled, own = all_labels[trial], all_due[trial], vload(all_travelled, trial), centres[trial]
        own_sums, own_sizes = sums[trial], sizes[trial]
        for first in range(start, stop, _STRETCH):
            count = _list_due(first, min(first + _STRETCH, stop), labels, due, travelled, waiting)
            for lane in range(_AHEAD + LANES):
                waiting[count + lane] = first
            for at in range(0, count, LANES):
                # The rows lie scattered, so the next ones are fetched while these are worked on.
                for j in range(0, features + per_fetch - 1, per_fetch):
                    for lane in range(LANES):
                        ahead = waiting[np.uintp(at + _AHEAD + lane)]
                        prefetch(rows, ahead * np.uintp(features) + np.uintp(min(j, features - 1)))
                fill_tile(rows, waiting, at, tile)
                nearest_two(tile, own, found)
                lead = sqrt(vload(found, SECOND)) - sqrt(vload(found, BEST))
                vstore(found, _DUE, gather(travelled, vload(found, INDEX)) * _ROUNDED_DOWN + lead)
                for lane in range(min(LANES, count - at)):
                    row = waiting[np.uintp(at + lane)]
                    new, old, due[row] = np.uint32(found[INDEX, lane]), np.uint32(labels[row]), found[_DUE, lane]
                    if new != old or is_first:
                        labels[row] = new
                        _move(rows[row], new, 1, own_sums, own_sizes)
                        if not is_first:
                            _move(rows[row], old, -1, own_sums, own_sizes)


@kernel
def _sums_of_squares(rows: np.ndarray, first: int, centres: np.ndarray, labels: np.ndarray) -> np.ndarray:
    tile, own = new_tile(rows.shape[1], rows), new_tile(rows.shape[1], rows)
    chosen, squared, totals = np.zeros(LANES, np.uintp), np.zeros(LANES, rows.dtype), np.zeros(len(centres))
    for start in range(0, len(rows), LANES):
        used = fill_tile_from(rows, start, chosen, tile)
        for trial in range(len(centres)):
            for lane in range(used):
                chosen[lane] = labels[trial, np.uintp(first + start + lane)]
            for lane in range(used, LANES):
                chosen[lane] = 0
            fill_tile(centres[trial], chosen, 0, own)
            lanes = repeat(0, tile)
            for j in range(len(tile)):
                lanes += square(vload(tile, j) - vload(own, j))
            vstore(squared, 0, lanes)
            total = 0.0
            for lane in range(used):
                total += squared[lane]
            totals[trial] += total
    return totals


@kernel
def spread_out(rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Greedy k-means++: the rows to start from, given uniform draws of trials × clusters × candidates."""
    count = len(rows)
    chosen = np.zeros(draws.shape[:2], np.intp)
    closest, best, tried = np.zeros(count), np.zeros(count), np.zeros(count)
    for trial in range(len(draws)):
        total = np.inf
        for i in range(count):
            closest[i] = np.inf
        for c in range(draws.shape[1]):
            lowest = np.inf
            for attempt in range(draws.shape[2] if c else 1):
                draw = draws[trial, c, attempt]
                candidate = int(draw * count)
                if c:
                    candidate, passed = 0, closest[0]
                    while passed < draw * total and candidate < count - 1:
                        candidate += 1
                        passed += closest[candidate]
                cost = 0.0
                for i in range(count):
                    squared = 0.0
                    for j in range(rows.shape[1]):
                        squared += (rows[i, j] - rows[np.uintp(candidate), j]) ** 2
                    tried[i] = min(closest[i], squared)
                    cost += tried[i]
                if cost < lowest:
                    lowest, chosen[trial, c] = cost, candidate
                    best, tried = tried, best
            total = lowest
            closest, best = best, closest
    return chosen
