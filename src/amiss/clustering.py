"""K-means by Lloyd's algorithm: starts, trials and convergence. Several methods build on it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from amiss.folds import sample_rows
from amiss.kernels.lloyd import LloydStep, spread_out, sums_of_squares
from amiss.kernels.nearest import nearest, read_only
from amiss.threads import pieces

STARTS = ("k-means++", "forgy", "random-partition")

_CELLS_PER_BATCH = 1 << 16
_SEEDING_ROWS = 20_000


class Clusters(NamedTuple):
    centres: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    wcss: float
    iterations: int


def k_means(
    rows: np.ndarray,
    k: int,
    rng: np.random.Generator,
    *,
    init: str | np.ndarray = "k-means++",
    trials: int = 1,
    max_iter: int = 300,
    tol: float = 1e-4,
    make_step: Callable[[np.ndarray, np.ndarray], Any] = LloydStep,
) -> Clusters:
    """The trial with the lowest within-cluster sum of squares. `rows` is float32 or float64."""
    rows = read_only(rows)

    def run(starts: np.ndarray) -> Clusters:
        return _best_trial(make_step(rows, starts), rows, starts, max_iter, tol)

    if not isinstance(init, str):
        return run(np.array([init], np.float64))
    batches = pieces(trials, max(1, _CELLS_PER_BATCH // len(rows)))
    return min((run(_starts(rows, k, init, at.stop - at.start, rng)) for at in batches), key=lambda found: found.wcss)


def _starts(rows: np.ndarray, k: int, init: str, trials: int, rng: np.random.Generator) -> np.ndarray:
    count = len(rows)
    if init == "forgy":
        return rows[[rng.choice(count, k, replace=False) for _ in range(trials)]].astype(np.float64)
    if init == "random-partition":
        labels = rng.permuted(np.tile(np.arange(count) % k, (trials, 1)), axis=1)
        clusters = (labels + k * np.arange(trials)[:, None]).ravel()
        sums = np.stack([np.bincount(clusters, np.tile(column, trials)) for column in rows.T], axis=1)
        return (sums / np.bincount(clusters)[:, None]).reshape(trials, k, -1)
    sample = read_only(rows[sample_rows(count, max(_SEEDING_ROWS, 20 * k), rng)].astype(np.float64))
    return sample[spread_out(sample, rng.random((trials, k, 2 + int(np.log(k)))))]


def _best_trial(step: LloydStep, rows: np.ndarray, centres: np.ndarray, max_iter: int, tol: float) -> Clusters:
    running = np.arange(len(centres))
    iterations = np.zeros(len(centres), int)
    step.assign(centres, running)
    # As in scikit-learn, `tol` is relative to the mean variance of the columns.
    limit = tol * _sum_of_squares(step, rows) / rows.size if tol else 0.0
    for _ in range(max_iter):
        before, sizes = centres[running], step.sizes[running]
        means = step.sums[running] / np.maximum(sizes, 1)[:, :, None]
        for slot in np.flatnonzero((sizes == 0).any(axis=1)):
            _refill(rows, means[slot], before[slot], sizes[slot] == 0)
        centres[running] = means
        iterations[running] += 1
        step.assign(means, running)
        running = running[((means - before) ** 2).sum(axis=(1, 2)) > limit]
        if not len(running):
            break
    totals = step.sums_of_squares()
    best = int(totals.argmin())
    return Clusters(centres[best], step.labels(best), step.sizes[best], float(totals[best]), int(iterations[best]))


def _refill(rows: np.ndarray, means: np.ndarray, before: np.ndarray, empty: np.ndarray) -> None:
    """Restart empty clusters at the rows that the others fit worst, if any row is left unfitted."""
    misfit = nearest(rows, before).squared
    worst = np.argsort(-misfit, kind="stable")[: empty.sum()]
    means[empty] = np.where(misfit[worst, None] > 0, rows[worst], before[empty])


def _sum_of_squares(step: LloydStep, rows: np.ndarray) -> float:
    mean = step.sums[:1].sum(axis=1, keepdims=True) / len(rows)
    return float(sums_of_squares(rows, mean, np.zeros((1, len(rows)), np.int32))[0])
