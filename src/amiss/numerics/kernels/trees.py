"""Boosted oblivious trees: every node of a level asks the same question, so a leaf is found without branching."""

import numpy as np

from amiss.numerics.compiling import kernel, part

DEPTH, LEAVES, BINS = 4, 16, 64


@part
def add_trees(
    features: np.ndarray, asked: np.ndarray, limits: np.ndarray, leaves: np.ndarray, count: int, out: np.ndarray
) -> None:
    """Add the trees' values to `out`, for the first `count` columns of features × rows."""
    for tree in range(len(leaves)):
        if asked[tree, 0] < 0:
            return
        a, b, c, d = (
            features[asked[tree, 0]],
            features[asked[tree, 1]],
            features[asked[tree, 2]],
            features[asked[tree, 3]],
        )
        la, lb, lc, ld = limits[tree, 0], limits[tree, 1], limits[tree, 2], limits[tree, 3]
        own = leaves[tree]
        for i in range(count):
            out[i] += own[np.uintp(8 * (a[i] > la) + 4 * (b[i] > lb) + 2 * (c[i] > lc) + (d[i] > ld))]


@kernel
def tree_values(features: np.ndarray, asked: np.ndarray, limits: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    out = np.zeros(features.shape[1], np.float32)
    add_trees(features, asked, limits, leaves, len(out), out)
    return out


@kernel
def grow_tree(bins: np.ndarray, gradients: np.ndarray, fewest: int, splits: np.ndarray, leaf_of: np.ndarray) -> None:
    """Fill `splits` (level × feature and bin) and each row's leaf. Only rows that have a gradient teach the tree."""
    rows = len(gradients)
    sums, counts = np.zeros((LEAVES // 2, BINS)), np.zeros((LEAVES // 2, BINS))
    for i in range(len(leaf_of)):
        leaf_of[i] = 0
    for level in range(DEPTH):
        best = -np.inf
        for feature in range(len(bins)):
            own = bins[feature]
            for leaf in range(1 << level):
                for b in range(BINS):
                    sums[leaf, b] = counts[leaf, b] = 0
            for i in range(rows):
                sums[leaf_of[i], own[i]] += gradients[i]
                counts[leaf_of[i], own[i]] += 1
            for leaf in range(1 << level):
                for b in range(1, BINS):
                    sums[leaf, b] += sums[leaf, b - 1]
                    counts[leaf, b] += counts[leaf, b - 1]
            for b in range(BINS):
                gain = 0.0
                for leaf in range(1 << level):
                    gain += sums[leaf, b] ** 2 / (counts[leaf, b] + fewest)
                    gain += (sums[leaf, -1] - sums[leaf, b]) ** 2 / (counts[leaf, -1] - counts[leaf, b] + fewest)
                if gain > best:
                    best, splits[level, 0], splits[level, 1] = gain, feature, b
        own, limit = bins[splits[level, 0]], splits[level, 1]
        for i in range(len(leaf_of)):
            leaf_of[i] = 2 * leaf_of[i] + (own[i] > limit)
