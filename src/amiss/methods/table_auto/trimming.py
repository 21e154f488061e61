"""Without a reference: the rows that look most usual stand in for one."""

import numpy as np

from amiss.kernels.nearest import nearest
from amiss.methods.table_auto.scaling import softened
from amiss.methods.table_auto.view import TableView, times, whitening
from amiss.populations import populations

_BAGS = 16
_FIRST_BAG, _FINAL_BAG = 8, 32
_KEPT = 0.7
_SHRINKAGE = 0.3
_MOST_ROWS = 5000
CL = 16


def trimmed_view(plain: np.ndarray, rng: np.random.Generator) -> TableView:
    """Small bags are unlikely to hold an anomaly, so even anomalies that resemble each other stand out."""
    soft = softened(plain[:: -(-len(plain) // _MOST_ROWS)])
    groups = [_most_usual(soft[rows], rng) for rows in populations(soft, rng)]
    kept = np.concatenate(groups)
    matrix = whitening(kept, CL, _SHRINKAGE, rng)
    bags = np.concatenate([_bags(group, max(_FINAL_BAG * len(group) // len(kept), 8), rng) for group in groups], axis=1)
    centres = times(bags, matrix)
    usual = _bag_distances(times(kept[:: -(-len(kept) // 500)], matrix), centres).mean()
    return TableView.of(matrix, centres, np.ones(1), np.ones(1), float(usual) or 1.0)


def _most_usual(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    distances = _bag_distances(rows, _bags(rows, _FIRST_BAG, rng))
    return rows[distances <= np.quantile(distances, _KEPT)]


def _bags(rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Bags × rows × features. No row is used twice before all have been used once."""
    size = max(1, min(size, len(rows) // 6))
    return rows[np.resize(rng.permutation(len(rows)), (_BAGS, size))]


def _bag_distances(rows: np.ndarray, bags: np.ndarray) -> np.ndarray:
    return np.mean([np.sqrt(nearest(rows, bag).squared) for bag in bags], axis=0)
