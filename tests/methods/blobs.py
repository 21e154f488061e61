"""Round clusters, for the methods that look for them."""

import numpy as np


def blobs(sizes, features=4, seed=0):
    """Rows and their clusters. The spread is 1, and cluster i lies 12 out along axis i."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(cluster), features))
    return 12 * np.eye(features)[cluster] + noise, cluster
