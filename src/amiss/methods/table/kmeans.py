from typing import Annotated, Any, Self

import numpy as np

from amiss.errors import AmissError, require_choice, require_count, require_number
from amiss.methods.contract import Clustering, Explained, Scored, State
from amiss.numerics.block import Block
from amiss.numerics.clustering import STARTS, k_means, lloyd_step_for, nearest_centres
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.nearest import nearest
from amiss.runtime.saveable import learned, saved

_MOST_CLUSTERS_TRIED = 12
_ROWS_FOR_CHOOSING = 3000


@saved("kmeans")
class KMeans(Clustering):
    """K-means clustering. The score is the distance to the nearest centre.

    Lloyd's algorithm ("Least squares quantization in PCM", 1982), with Hamerly's bounds (2010) to skip most rows.

    Args:
        n_clusters: By default from 2 to 12, by the simplified silhouette on a sample.
        init: "k-means++" (Arthur and Vassilvitskii, 2007), "forgy", "random-partition" or an array of centres.
        n_trials: How many starts are tried, keeping the lowest sum of squares. By default 10, fewer on large tables.
        max_iter: The most steps of one trial.
        tol: Stop when the centres move less than this share of the mean variance.
        seed: Covers every random choice.
        device: "auto", "cpu" or "gpu".

    >>> from amiss import KMeans, fit, samples
    >>> model = fit(samples.normal_orders(), method=KMeans(4))
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "kmeans"

    n_clusters: int | None = None
    init: Any = "k-means++"
    n_trials: int | None = None
    max_iter: int = 300
    tol: float = 0.0001
    seed: int = 0
    device: str = "auto"

    cluster_centers_: Annotated[np.ndarray, "clusters × features"] = learned()
    labels_: Annotated[np.ndarray, "rows", np.integer] = learned()
    cluster_sizes_: Annotated[np.ndarray, "clusters", np.integer] = learned()
    inertia_: float = learned()
    n_iter_: int = learned()

    def learn(self, block: Block, known_normal: bool) -> None:
        rows, rng = block.values, np.random.default_rng(self.seed)
        init = self._checked_init(rows)
        if isinstance(init, str) and self.n_clusters is None:
            init = choose_centres(rows, rng, init, self.n_trials or 3)
        k = self.n_clusters or len(init)
        trials = self.n_trials or min(10, max(1, 300_000 // len(rows)))
        step = lloyd_step_for(self.device, rows, k)
        found = k_means(rows, k, rng, init=init, trials=trials, max_iter=self.max_iter, tol=self.tol, make_step=step)
        self.cluster_centers_, self.labels_, self.cluster_sizes_, self.inertia_, self.n_iter_ = found

    def _checked_init(self, rows: np.ndarray) -> str | np.ndarray:
        require_count("max_iter", self.max_iter)
        for name in ("n_clusters", "n_trials"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        require_number("tol", self.tol)
        if (self.n_clusters or 1) > len(rows):
            raise AmissError(f"{len(rows)} rows cannot form {self.n_clusters} clusters. Lower n_clusters.")
        if isinstance(self.init, str):
            require_choice("k-means start", self.init, STARTS)
            return self.init
        centres = Block.of(self.init).values
        wanted = (self.n_clusters or len(centres), rows.shape[1])
        if centres.shape != wanted:
            raise AmissError(f"init has shape {centres.shape}. Give {wanted[0]} centres of {wanted[1]} values.")
        return centres

    def for_refit(self, rows: int) -> Self:
        k = min(len(self.cluster_centers_), rows)
        init = self.init if isinstance(self.init, str) else np.asarray(self.init)[:k]
        return self.unfitted().set_params(n_clusters=k, init=init, n_trials=min(self.n_trials or 3, 3))

    def score_block(self, block: Block, state: State) -> Scored:
        found = nearest_centres(self.device, block.values, self.cluster_centers_)
        return Scored(np.sqrt(found.squared), state, {"cluster": found.centre})

    def score_in_pieces(self, block: Block) -> Scored:
        """The kernel takes its own pieces, and a GPU pays only on many rows at once."""
        return self.score_block(block, {})

    def explain_block(self, block: Block) -> Explained:
        return Explained.by_distance(block, self.cluster_centers_[self.predict(block)])

    def describe(self) -> dict[str, Any]:
        return {
            "clusters": len(self.cluster_centers_),
            "wcss": self.inertia_,
            "sizes": self.cluster_sizes_.tolist(),
            "centres": self.cluster_centers_,
        }


def choose_centres(rows: np.ndarray, rng: np.random.Generator, init: str = "k-means++", trials: int = 3) -> np.ndarray:
    """Centres for the k with the best simplified silhouette on a sample.

    A cluster of a few rows is dropped: anomalies with a centre of their own would score as normal.
    """
    sample = sample_of(rows, _ROWS_FOR_CHOOSING, rng)
    best, best_silhouette = sample.mean(axis=0, keepdims=True), 0.0
    for k in range(2, min(_MOST_CLUSTERS_TRIED, len(sample) // 10) + 1):
        found = k_means(sample, k, rng, init=init, trials=trials, tol=1e-3)
        centres = found.centres[found.sizes >= max(4, len(sample) // 50)]
        if len(centres) < 2:
            continue
        _, own, other = nearest(sample, centres)
        silhouette = 1 - np.sqrt(np.divide(own, other, out=np.ones_like(own), where=other > 0)).mean()
        if silhouette > best_silhouette:
            best, best_silhouette = centres, silhouette
    return best
