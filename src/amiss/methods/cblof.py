from typing import Any, Self

import numpy as np

from amiss.block import Block
from amiss.clustering import k_means
from amiss.errors import AmissError, require_count, require_number
from amiss.folds import sample_of
from amiss.kernels.nearest import nearest
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.trimming import TRIMMED_SHARE

_MOST_ROWS = 20_000
_CLUSTERS = 16
_ALPHA_OF_NORMAL = 0.95
_ROWS_PER_CLUSTER = 10


class CBLOF(Method):
    """Cluster-based local outlier factor (He, Xu and Deng): the distance to the nearest large cluster's centre.

    The large clusters hold at least `alpha` of the rows. With `beta`, they end where the next is so many times
    smaller, if there is such a place.
    """

    name = "cblof"
    most_rows = _MOST_ROWS

    def __init__(
        self, n_clusters: int | None = None, alpha: float | None = None, beta: float | None = None, seed: int = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.alpha = alpha
        self.beta = beta
        self.seed = seed

    def learn(self, block: Block) -> None:
        usual_alpha = _ALPHA_OF_NORMAL if block.known_normal else 1 - TRIMMED_SHARE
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
        self.labels_ = self.predict(block)
        self.cluster_sizes_ = np.bincount(self.labels_, minlength=k)
        self.is_large_ = large_clusters(self.cluster_sizes_, alpha, self.beta)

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

    def predict(self, X: Any) -> np.ndarray:
        return nearest(self.fitted_input(X).values, self.cluster_centers_).centre

    def describe(self) -> dict[str, Any]:
        return {
            "clusters": len(self.cluster_centers_),
            "large_clusters": int(self.is_large_.sum()),
            "sizes": self.cluster_sizes_.tolist(),
            "centres": self.cluster_centers_,
        }


def large_clusters(sizes: np.ndarray, alpha: float, beta: float | None) -> np.ndarray:
    """A mask. Where only all the clusters together hold `alpha` of the rows and no fall is steep, all are large."""
    order = np.argsort(-sizes, kind="stable")
    falling = sizes[order]
    enough = (np.cumsum(falling) >= alpha * sizes.sum())[:-1]
    steep = falling[:-1] >= beta * falling[1:] if beta else np.zeros_like(enough)
    last = next((rule.argmax() for rule in (enough & steep, enough, steep) if rule.any()), len(sizes))
    return np.argsort(order) <= last
