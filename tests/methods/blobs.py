"""Round clusters, for the methods that look for them."""

from dataclasses import replace

import numpy as np

from amiss.block import Block


def blobs(sizes, features=4, seed=0):
    """Rows and their clusters. The spread is 1, and cluster i lies 12 out along axis i."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(cluster), features))
    return 12 * np.eye(features)[cluster] + noise, cluster


def searched(rows):
    """The rows as a scan without a reference fits them."""
    return replace(Block.of(rows), known_normal=False)
