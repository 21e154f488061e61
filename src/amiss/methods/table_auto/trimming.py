"""Without a reference: the rows that look most usual stand in for one."""

import numpy as np

from amiss.kernels.nearest import nearest
from amiss.methods.table_auto.view import TableView, times, whitening
from amiss.populations import populations
from amiss.soft_scale import softened

_MOST_ROWS = 4000
# For each bag, the share of the rows that it is drawn from. Nobody knows how many are anomalies, so they differ.
_SORTING_SHARES, _SORTING_SIZE = np.ones(24), 16
_SHARES, _SIZE = np.linspace(0.4, 0.8, 10), 48
_SHRINKAGE = 0.3


def trimmed_view(plain: np.ndarray, numbers: np.ndarray, rng: np.random.Generator) -> TableView:
    """From shuffled rows. Each population is trimmed by itself, so that a small one is not taken for anomalies."""
    soft = softened(plain[:_MOST_ROWS])
    groups = [_most_usual_first(soft[rows], rng) for rows in populations(soft, numbers, rng)]
    kept = rng.permutation(np.concatenate([group[: int(_SHARES.mean() * len(group)) + 1] for group in groups]))
    matrix = whitening(kept, _SHRINKAGE, rng)
    bags = np.concatenate([_bags(group, _SHARES, _SIZE // len(groups), rng) for group in groups], axis=1)
    centres = times(bags, matrix)
    usual = _mean_distances(times(kept[:500], matrix), centres).mean()
    return TableView.of(matrix, centres, np.ones(1), np.ones(1), usual or 1.0)


def _most_usual_first(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A small bag is unlikely to hold an anomaly, so even anomalies that resemble each other come last."""
    return rows[_mean_distances(rows, _bags(rows, _SORTING_SHARES, _SORTING_SIZE, rng)).argsort(kind="stable")]


def _bags(rows: np.ndarray, shares: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Bags × rows × features, each bag drawn from its share of the first rows."""
    size = min(size, len(rows) // 10 + 1)
    return rows[[rng.choice(int(share * (len(rows) - 1)) + 1, size, replace=False) for share in shares]]


def _mean_distances(rows: np.ndarray, bags: np.ndarray) -> np.ndarray:
    return np.mean([np.sqrt(nearest(rows, bag).squared) for bag in bags], axis=0)
