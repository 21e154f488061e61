"""DBSCAN on a small matrix of distances."""

import numpy as np

from amiss.numerics.compiling import kernel

NOISE = -1
_WAITING, _REACHED = range(2)


@kernel
def _is_core(matrix: np.ndarray, node: int, eps: float, min_samples: int) -> bool:
    near = 0
    for other in range(len(matrix)):
        near += matrix[node, other] <= eps
        if near >= min_samples:
            return True
    return False


@kernel
def dbscan(matrix: np.ndarray, eps: float, min_samples: int, labels: np.ndarray, lists: np.ndarray) -> int:
    """Fill `labels` as scikit-learn would, and return the largest cluster's, or NOISE. `lists` is 2 × nodes of scratch.

    Only nodes still without a cluster are looked at, so one big cluster costs little more than one row.
    """
    waiting = len(matrix)
    for node in range(waiting):
        labels[node], lists[_WAITING, node] = NOISE, node
    cluster, largest, largest_size = 0, NOISE, 0
    for seed in range(len(matrix)):
        if labels[seed] != NOISE or not _is_core(matrix, seed, eps, min_samples):
            continue
        node, size, expanded = seed, 0, 0
        while waiting:
            if _is_core(matrix, node, eps, min_samples):
                kept = 0
                for place in range(waiting):
                    other = lists[_WAITING, place]
                    near = matrix[node, other] <= eps
                    lists[_WAITING, kept] = lists[_REACHED, size] = other
                    size += near
                    kept += 1 - near
                waiting = kept
            if expanded == size:
                break
            node = lists[_REACHED, expanded]
            expanded += 1
        for place in range(size):
            labels[lists[_REACHED, place]] = cluster
        if size > largest_size:
            largest, largest_size = cluster, size
        cluster += 1
    return largest
