from typing import Annotated, Any, Self

import numpy as np

from amiss.errors import AmissError, require_count, require_number
from amiss.methods.contract import Clustering, Explained, Scored, State
from amiss.methods.table.safeguards import TRIMMED_SHARE
from amiss.numerics.block import Block
from amiss.numerics.clustering import k_means
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.nearest import nearest
from amiss.runtime.saveable import learned, saved

_MOST_ROWS = 20_000
_CLUSTERS = 16
_ALPHA_OF_NORMAL = 0.95
_ROWS_PER_CLUSTER = 10


@saved("cblof")
class CBLOF(Clustering):
    """Cluster-based local outlier factor. The score is the distance to the nearest large k-means cluster's centre.

    After He, Xu and Deng, "Discovering cluster-based local outliers" (2003), without weighting by cluster size.

    Args:
        n_clusters: By default 16, with at least 10 rows for each.
        alpha: The share of rows in the large clusters: 0.95 with a reference, else 0.85.
        beta: End the large clusters where the next is this many times smaller, if there is such a place.
        seed: Covers every random choice.

    >>> from amiss import CBLOF, fit, samples
    >>> model = fit(samples.normal_orders(), method=CBLOF())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "cblof"
    most_rows = _MOST_ROWS

    n_clusters: int | None = None
    alpha: float | None = None
    beta: float | None = None
    seed: int = 0

    cluster_centers_: Annotated[np.ndarray, "clusters × features"] = learned()
    labels_: Annotated[np.ndarray, "rows", np.integer] = learned()
    cluster_sizes_: Annotated[np.ndarray, "clusters", np.integer] = learned()
    is_large_: Annotated[np.ndarray, "clusters", np.bool_] = learned()

    def learn(self, block: Block, known_normal: bool) -> None:
        usual_alpha = _ALPHA_OF_NORMAL if known_normal else 1 - TRIMMED_SHARE
        alpha = usual_alpha if self.alpha is None else self.alpha
        require_number("alpha", alpha, most=1)
        if self.beta is not None:
            require_number("beta", self.beta, least=1)
        rng = np.random.default_rng(self.seed)
        sample = sample_of(block.values, _MOST_ROWS, rng)
        k = max(1, min(_CLUSTERS, len(sample) // _ROWS_PER_CLUSTER)) if self.n_clusters is None else self.n_clusters
        require_count("n_clusters", k)
        if k > len(sample):
            raise AmissError(f"{len(sample)} rows cannot form {k} clusters. Lower n_clusters.")
        self.cluster_centers_ = k_means(sample, k, rng, tol=1e-2).centres
        self.labels_ = nearest(block.values, self.cluster_centers_).centre
        self.cluster_sizes_ = np.bincount(self.labels_, minlength=k)
        self.is_large_ = mark_large_clusters(self.cluster_sizes_, alpha, self.beta)

    def for_refit(self, rows: int) -> Self:
        return self.unfitted().set_params(n_clusters=min(len(self.cluster_centers_), rows))

    def score_block(self, block: Block, state: State) -> Scored:
        cluster, squared, _ = nearest(block.values, self.cluster_centers_)
        in_small = np.flatnonzero(~self.is_large_[cluster])
        if len(in_small):
            squared[in_small] = nearest(block.values[in_small], self.cluster_centers_[self.is_large_]).squared
        return Scored(np.sqrt(squared), state, {"cluster": cluster})

    def explain_block(self, block: Block) -> Explained:
        large = self.cluster_centers_[self.is_large_]
        return Explained.by_distance(block, large[nearest(block.values, large).centre])

    def describe(self) -> dict[str, Any]:
        return {
            "clusters": len(self.cluster_centers_),
            "large_clusters": int(self.is_large_.sum()),
            "sizes": self.cluster_sizes_.tolist(),
            "centres": self.cluster_centers_,
        }


def mark_large_clusters(sizes: np.ndarray, alpha: float, beta: float | None) -> np.ndarray:
    """A mask. Where only all the clusters together hold `alpha` of the rows and no fall is steep, all are large."""
    order = np.argsort(-sizes, kind="stable")
    falling = sizes[order]
    enough = (np.cumsum(falling) >= alpha * sizes.sum())[:-1]
    steep = falling[:-1] >= beta * falling[1:] if beta else np.zeros_like(enough)
    last = next((rule.argmax() for rule in (enough & steep, enough, steep) if rule.any()), len(sizes))
    return np.argsort(order) <= last
