"""Gradient boosting (Friedman, 2001) of a number's residual, and of the size of its error."""

from typing import NamedTuple, Self

import numpy as np

from amiss.numerics.gaps import RECURRING
from amiss.numerics.kernels.trees import BINS, DEPTH, LEAVES, grow_tree, tree_values

MOST_TREES = 16
_MOST_ROWS = 8000
_RATE = 0.6
# In usual errors. A larger error counts as only this large, so that faults teach nothing.
_BOUND = 3


class Trees(NamedTuple):
    asked: np.ndarray
    """Trees × levels: the feature that is compared; −1 from the first tree that is not used."""
    limits: np.ndarray
    leaves: np.ndarray

    @classmethod
    def none(cls) -> Self:
        shapes = [(MOST_TREES, DEPTH), (MOST_TREES, LEAVES)]
        return cls(np.full(shapes[0], -1, np.int32), *(np.zeros(shape, np.float32) for shape in shapes))


class Booster:
    """Grows trees on three quarters of some shuffled rows, for as long as the other quarter gains by them."""

    def __init__(self, features: np.ndarray, used: np.ndarray) -> None:
        self._features, self._used = features, used
        sample = features[used, :_MOST_ROWS]
        places = np.linspace(0, sample.shape[1] - 1, BINS + 1)[1:].astype(int)
        self._edges = np.sort(sample, axis=1)[:, places]
        self._bins = np.array(
            [edges.searchsorted(own) for edges, own in zip(self._edges, sample, strict=True)], np.uint8
        )
        self._taught = 3 * sample.shape[1] // 4

    def values(self, trees: Trees) -> np.ndarray:
        return tree_values(self._features, *trees)

    def of_residuals(self, residuals: np.ndarray, least: float) -> Trees:
        trees, left = Trees.none(), residuals[:_MOST_ROWS].copy()
        for number in range(MOST_TREES):
            bound = _BOUND * max(usual_size(left), least)
            leaf_of, counts = self._grown(trees, number, left.clip(-bound, bound))
            # Medians let a minority's leaf go all the way, however far that is.
            order = np.lexsort((left[: self._taught], leaf_of[: self._taught]))
            middles = left[order[np.minimum(counts.cumsum() - (counts + 1) // 2, len(order) - 1)]]
            leaves = _RATE * middles * (counts >= RECURRING)
            after = left - leaves[leaf_of]
            gains = np.log1p(np.abs(left[self._taught :]) / bound) - np.log1p(np.abs(after[self._taught :]) / bound)
            if not _kept(trees, number, leaves, gains):
                break
            left = after
        return trees

    def of_log_sizes(self, sizes: np.ndarray) -> Trees:
        """`sizes` are about 1 on average."""
        trees, left = Trees.none(), sizes[:_MOST_ROWS].copy()
        for number in range(MOST_TREES // 2):
            bounded = np.minimum(left, 2 * _BOUND)
            bounded /= max(bounded.mean(), 1)  # or faults in every context would widen the error tree after tree
            leaf_of, counts = self._grown(trees, number, bounded - 1)
            sums = np.bincount(leaf_of[: self._taught], bounded[: self._taught], LEAVES)
            leaves = _RATE * np.log((sums + RECURRING) / (counts + RECURRING))
            steps, held = leaves[leaf_of], slice(self._taught, None)
            if not _kept(trees, number, leaves, bounded[held] * -np.expm1(-steps[held]) - steps[held]):
                break
            left = left * np.exp(-steps)
        return trees

    def _grown(self, trees: Trees, number: int, gradients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's leaf, and how many of the rows that taught it each leaf has."""
        splits, leaf_of = np.zeros((DEPTH, 2), np.intp), np.empty(len(gradients), np.uint8)
        grow_tree(self._bins, gradients[: self._taught].astype(np.float64), RECURRING, splits, leaf_of)
        trees.asked[number], trees.limits[number] = self._used[splits[:, 0]], self._edges[*splits.T]
        return leaf_of, np.bincount(leaf_of[: self._taught], minlength=LEAVES)


def _kept(trees: Trees, number: int, leaves: np.ndarray, gains: np.ndarray) -> bool:
    """A tree stays if the held-out rows gain by over a standard error; the first, by over three."""
    helps = bool(gains.mean() > (1 if number else 3) * gains.std() / np.sqrt(len(gains)) + 1e-5)
    if helps:
        trees.leaves[number] = leaves
    else:
        trees.asked[number] = -1
    return helps


def usual_size(residuals: np.ndarray) -> float:
    """The mean size, with the largest tenth held down, or more where those are far beyond the rest."""
    sizes, ranks = np.abs(residuals), np.multiply([0.75, 0.9], len(residuals) - 1).astype(int)
    most, nearly_all = np.partition(sizes, ranks)[ranks]
    return float(np.minimum(sizes, min(nearly_all, _BOUND * most or np.inf)).mean())
