"""Which series move together in normal data, and over how long a window that shows."""

from typing import Any, NamedTuple

import numpy as np

from amiss.errors import AmissError

RELATED = 0.2
"""The least average correlation that joins series into a group."""

_WINDOWS_SAMPLED = 100
_SHORT_WINDOW, _USUAL_WINDOW = 10, 60
# With fewer separate windows than this, the limit is set by luck.
_FEWEST_WINDOWS = 30


class Relations(NamedTuple):
    window: int
    correlations: np.ndarray
    """The mean correlation within a window, less what chance could give. Two trends alone are no relation."""


def spread_evenly(ends: np.ndarray, most: int = _WINDOWS_SAMPLED) -> np.ndarray:
    return ends[:: -(-len(ends) // most)]


def learn_relations(values: np.ndarray, ages: np.ndarray, window: int | None) -> Relations:
    """Without a `window`: the shortest that shows the relations nearly as well as any longer one."""
    usual = min(_USUAL_WINDOW, max(_SHORT_WINDOW, len(values) // _FEWEST_WINDOWS))
    tried = [window or max(3, min(usual, (int(ages.max()) + 1) // 2))]
    if (ages >= tried[0] - 1).sum() < 2:
        raise AmissError(f"The series is too short for windows of {tried[0]} rows. Lower the window.")
    while window is None and len(tried) < 4 and (ages >= 4 * tried[-1]).sum() >= 4 * tried[-1] * _FEWEST_WINDOWS:
        tried.append(4 * tried[-1])
    found = [Relations(length, _correlations(values, np.flatnonzero(ages >= length - 1), length)) for length in tried]
    closest = [np.abs(relations.correlations).max(axis=1) for relations in found]
    strengths = np.array([best[best >= RELATED].sum() for best in closest])
    return found[int((strengths >= 0.7 * strengths.max()).argmax())]


def correlations_in(rows: np.ndarray) -> np.ndarray:
    """Of one window. A series that is constant in it is correlated with nothing."""
    centred = rows - rows[0].astype(np.float64)
    centred -= centred.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    centred /= np.where(lengths > 0, lengths, 1)
    return centred.T @ centred


def _correlations(values: np.ndarray, ends: np.ndarray, window: int) -> np.ndarray:
    sampled = spread_evenly(ends)
    mean, squares = np.zeros((2, values.shape[1], values.shape[1]))
    for end in sampled:
        correlations = correlations_in(values[end + 1 - window : end + 1])
        mean += correlations / len(sampled)
        squares += correlations**2 / len(sampled)
    error = np.sqrt(np.maximum(squares - mean**2, 0) / min(len(sampled), 1 + len(ends) / window))
    sure = np.sign(mean) * np.clip(np.abs(mean) - 2 * error, 0, 1)
    np.fill_diagonal(sure, 0)
    return sure


def family_tree(correlations: np.ndarray) -> np.ndarray:
    """SciPy's average linkage on 1 − |correlation|, so series that move oppositely are close too."""
    from scipy.cluster.hierarchy import linkage

    return linkage(1 - np.abs(correlations[np.triu_indices(len(correlations), 1)]), "average")


def group_numbers(tree: np.ndarray, asked: Any) -> np.ndarray:
    """Each series' group, the largest first; −1 for one that is alone."""
    from scipy.cluster.hierarchy import fcluster

    if asked is None:
        asked = fcluster(tree, 1 - RELATED, "distance")
    elif np.ndim(asked) == 0:
        asked = fcluster(tree, asked, "maxclust")
    _, first, which, sizes = np.unique(asked, return_index=True, return_inverse=True, return_counts=True)
    return np.where(sizes[which] > 1, np.lexsort((first, -sizes)).argsort()[which], -1)


def directions(tree: np.ndarray, correlations: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """−1 for the series to turn over, so that a group moves one way; most of a group keep +1."""
    signs = np.ones(len(correlations))
    branches = [[series] for series in range(len(signs))]
    for left, right in tree[:, :2].astype(int):
        one, other = branches[left], branches[right]
        if signs[one] @ correlations[np.ix_(one, other)] @ signs[other] < 0:
            signs[other] *= -1
        branches.append(one + other)
    majorities = np.where(np.bincount(groups + 1, signs) < 0, -1, 1)
    return np.where(groups < 0, 1, signs * majorities[groups + 1])
