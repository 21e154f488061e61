"""One step of Lloyd's algorithm, for several trials at once."""

import numpy as np

from amiss.kernels.compiling import kernel
from amiss.kernels.lanes import LANES, load, prefetch, square_root, store
from amiss.kernels.nearest import BEST, INDEX, SECOND, nearest_two, read_only
from amiss.threads import in_parallel, pieces, thread_count

_STRETCH = 2048
_MOST_PIECES = 16
_VALUES_PER_FETCH = 8


class LloydStep:
    """Keeps each trial's labels, and each cluster's sum and size, up to date as the centres move.

    Most rows are skipped (after Hamerly): a row cannot change cluster until its own centre and the
    fastest of the others have together travelled its lead over the runner-up.
    """

    def __init__(self, rows: np.ndarray, starts: np.ndarray) -> None:
        trials, clusters, _ = starts.shape
        self.rows = read_only(rows)
        self._labels = np.full((trials, len(rows)), -1, np.int32)
        self.sums = np.zeros(starts.shape)
        self.sizes = np.zeros((trials, clusters), np.int64)
        self._centres = starts.astype(rows.dtype)
        self._travelled = np.zeros((trials, clusters))
        self._due = np.zeros((trials, len(rows)))
        self._pieces = pieces(len(rows), max(8 * _STRETCH, -(-len(rows) // _MOST_PIECES)))

    def assign(self, centres: np.ndarray, trials: np.ndarray) -> None:
        """Move the rows of these trials to their nearest centres; `centres` has one entry for each."""
        centres = read_only(centres.astype(self.rows.dtype))
        _travel(centres, trials, self._centres, self._travelled)
        sums = np.zeros((len(self._pieces), *centres.shape))
        sizes = np.zeros(sums.shape[:3], np.int64)

        def work(share: range) -> None:
            for i in share:
                at = self._pieces[i]
                bounds = (self._labels, self._due, self._travelled)
                _assign(self.rows, at.start, at.stop, centres, trials, *bounds, sums[i], sizes[i])

        workers = min(thread_count(), len(self._pieces))
        in_parallel(work, [range(first, len(self._pieces), workers) for first in range(workers)])
        self.sums[trials] += sums.sum(axis=0)
        self.sizes[trials] += sizes.sum(axis=0)

    def sums_of_squares(self) -> np.ndarray:
        return sums_of_squares(self.rows, self._centres, self._labels)

    def labels(self, trial: int) -> np.ndarray:
        return self._labels[trial].copy()


def sums_of_squares(rows: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The within-cluster sum of squares of each trial."""

    def work(at: slice) -> np.ndarray:
        return _sums_of_squares(rows[at], centres.astype(np.float64), np.ascontiguousarray(labels[:, at]))

    return np.sum(in_parallel(work, pieces(len(rows), 1 << 16)), axis=0)


@kernel
def _travel(centres: np.ndarray, trials: np.ndarray, before: np.ndarray, travelled: np.ndarray) -> None:
    shifts = np.zeros(centres.shape[1])
    for slot in range(len(trials)):
        trial, fastest, runner_up = trials[slot], 0.0, 0.0
        for c in range(len(shifts)):
            squared = 0.0
            for j in range(centres.shape[2]):
                squared += (np.float64(centres[slot, c, j]) - before[trial, c, j]) ** 2
                before[trial, c, j] = centres[slot, c, j]
            shifts[c] = np.sqrt(squared)
            runner_up = max(runner_up, min(fastest, shifts[c]))
            fastest = max(fastest, shifts[c])
        for c in range(len(shifts)):
            travelled[trial, c] += shifts[c] + (runner_up if shifts[c] == fastest else fastest)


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
    sums: np.ndarray,
    sizes: np.ndarray,
) -> None:
    features = rows.shape[1]
    tile = np.zeros((features, LANES), rows.dtype)
    found = np.zeros((3, LANES), rows.dtype)
    waiting = np.zeros(_STRETCH, np.uintp)
    for slot in range(len(trials)):
        trial = trials[slot]
        labels, due, travelled, own = all_labels[trial], all_due[trial], all_travelled[trial], centres[slot]
        own_sums, own_sizes = sums[slot], sizes[slot]
        for first in range(start, stop, _STRETCH):
            count = 0
            for i in range(first, min(first + _STRETCH, stop)):
                row = np.uintp(i)
                waiting[np.uintp(count)] = row
                count += due[row] <= travelled[np.uintp(max(labels[row], 0))]
            for at in range(0, count, LANES):
                used = min(LANES, count - at)
                # The rows lie scattered, so the next ones are fetched while these are worked on.
                for ahead in range(at + LANES, min(at + 2 * LANES, count)):
                    for j in range(0, features, _VALUES_PER_FETCH):
                        prefetch(rows, waiting[np.uintp(ahead)] * np.uintp(features) + np.uintp(j))
                for lane in range(used):
                    row = waiting[np.uintp(at + lane)]
                    for j in range(features):
                        tile[j, lane] = rows[row, j]
                nearest_two(tile, own, found)
                store(found, BEST, square_root(load(found, BEST)))
                store(found, SECOND, square_root(load(found, SECOND)))
                for lane in range(used):
                    row = waiting[np.uintp(at + lane)]
                    new, old = np.uint32(found[INDEX, lane]), labels[row]
                    due[row] = travelled[new] + found[SECOND, lane] - found[BEST, lane]
                    if new == old:
                        continue
                    labels[row] = new
                    own_sizes[new] += 1
                    for j in range(features):
                        own_sums[new, j] += rows[row, j]
                    if old >= 0:
                        own_sizes[np.uintp(old)] -= 1
                        for j in range(features):
                            own_sums[np.uintp(old), j] -= rows[row, j]


@kernel
def _sums_of_squares(rows: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(centres))
    for trial in range(len(centres)):
        total = 0.0
        for i in range(len(rows)):
            own = np.uintp(labels[trial, i])
            for j in range(rows.shape[1]):
                total += (rows[i, j] - centres[trial, own, j]) ** 2
        totals[trial] = total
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
