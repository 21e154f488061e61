"""K-means by Lloyd's algorithm: starts, trials, convergence, and when it goes to a GPU. Several methods build on it."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from amiss.errors import require_choice
from amiss.numerics import columnwise
from amiss.numerics.compiling import read_only
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.lloyd import LloydStep, spread_out
from amiss.numerics.kernels.nearest import Nearest, nearest
from amiss.runtime.devices import DEVICES, jax_device
from amiss.runtime.threads import pieces

STARTS = ("k-means++", "forgy", "random-partition")

_CELLS_PER_BATCH = 1 << 16
_SEEDING_ROWS = 20_000
_ROWS_FOR_VARIANCE = 30_000
# Rows × columns × centres. Below these, a processor finishes before JAX has started, compiled and copied.
_WORTH_FITTING = 1 << 31
_WORTH_SCORING = 1 << 35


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
    # As in scikit-learn, `tol` is relative to the mean variance of the columns.
    limit = tol and tol * _mean_variance(rows)

    def run(starts: np.ndarray) -> Clusters:
        return _best_trial(make_step(rows, starts), rows, starts, max_iter, limit)

    if not isinstance(init, str):
        return run(np.array([init], np.float64, order="C"))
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
    sample = read_only(sample_of(rows, max(_SEEDING_ROWS, 20 * k), rng).astype(np.float64))
    return sample[spread_out(sample, rng.random((trials, k, 2 + int(np.log(k)))))]


def _best_trial(step: LloydStep, rows: np.ndarray, centres: np.ndarray, max_iter: int, limit: float) -> Clusters:
    running = np.arange(len(centres))
    iterations = np.zeros(len(centres), int)
    sums, sizes = step.assign(centres, running)
    final_sizes = sizes.copy()
    for iteration in range(1, max_iter + 1):
        before, means = centres[running], sums / np.maximum(sizes, 1)[:, :, None]
        for slot in () if sizes.all() else np.flatnonzero((sizes == 0).any(axis=1)):
            _refill(rows, means[slot], before[slot], sizes[slot] == 0)
        centres[running], iterations[running] = means, iteration
        sums, sizes = step.assign(means, running)
        final_sizes[running] = sizes
        moving = np.square(means - before).sum(axis=(1, 2)) > limit
        if not moving.any():
            break
        if not moving.all():
            running, sums, sizes = running[moving], sums[moving], sizes[moving]
    totals = step.sums_of_squares()
    best = int(totals.argmin())
    return Clusters(centres[best], step.labels(best), final_sizes[best], float(totals[best]), int(iterations[best]))


def _refill(rows: np.ndarray, means: np.ndarray, before: np.ndarray, empty: np.ndarray) -> None:
    """Restart empty clusters at the rows that the others fit worst, if any row is left unfitted."""
    misfit = nearest(rows, before).squared
    worst = np.argsort(-misfit, kind="stable")[: empty.sum()]
    means[empty] = np.where(misfit[worst, None] > 0, rows[worst], before[empty])


def _mean_variance(rows: np.ndarray) -> float:
    return float(columnwise.variances(rows[:: -(-len(rows) // _ROWS_FOR_VARIANCE)]).mean())


def lloyd_step_for(device: str, rows: np.ndarray, clusters: int) -> Callable[[np.ndarray, np.ndarray], Any]:
    require_choice("device", device, DEVICES)
    gpu = jax_device("gpu") if device == "gpu" else _spare_gpu(device, rows.size * clusters >= _WORTH_FITTING)
    if gpu is None:
        return LloydStep
    from amiss.numerics.kernels.lloyd_jax import DeviceLloydStep

    return partial(DeviceLloydStep, device=gpu)


def nearest_centres(device: str, rows: np.ndarray, centres: np.ndarray) -> Nearest:
    """A model fitted on a GPU must also score where there is none."""
    gpu = _spare_gpu(device, rows.size * len(centres) >= _WORTH_SCORING)
    if gpu is None:
        return nearest(rows, centres)
    from amiss.numerics.kernels.lloyd_jax import nearest_on

    return nearest_on(gpu, rows, centres)


def _spare_gpu(device: str, worth_it: bool) -> Any:
    if device == "cpu" or not worth_it or not find_spec("jax_plugins"):
        return None
    found = jax_device("auto")
    return found if found.platform == "gpu" else None
