from functools import cached_property
from typing import Annotated, Any

import numpy as np

from amiss.errors import require_count, require_number
from amiss.methods.contract import Clustering, Explained, Scored, State
from amiss.numerics.block import Block
from amiss.numerics.folds import distinct_rows, sample_of, sample_rows
from amiss.numerics.kernels.kd_tree import KdTree
from amiss.numerics.kernels.nearest import nearest, pairwise_squared
from amiss.runtime.saveable import learned, saved

NOISE = -1

_MOST_ROWS = 10_000
# With more features than this, a tree over a modest number of rows skips too little to beat measuring them all.
_FEW_FEATURES = 8
_PROBES = 400
_CORE_SHARE = 0.9
_MIN_SAMPLES = 5
# Where the rows may hold anomalies, a clump of fewer than this share of them must not be a cluster.
_SMALLEST_CLUSTER_SHARE = 0.03


@saved("dbscan")
class DBSCAN(Clustering):
    """Density-based clustering (Ester and others, 1996). The score is the distance to the nearest core row.

    A core row has `min_samples` rows within `eps`, itself included. It scores its distance to the next other core
    row, but at most `eps`, so only noise rows score above `eps`.

    Args:
        eps: If given, all rows are clustered. By default it makes nine rows in ten core rows, and a large table is
            clustered by a sample, whose core rows then label the rest.
        min_samples: By default 5; without a reference or `eps`, 3% of the rows.
        seed: Covers every random choice.

    >>> from amiss import DBSCAN, fit, samples
    >>> model = fit(samples.normal_orders(), method=DBSCAN())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "dbscan"

    eps: float | None = None
    min_samples: int | None = None
    seed: int = 0

    eps_: float = learned()
    min_samples_: int = learned()
    core_sample_indices_: Annotated[np.ndarray, "cores", np.integer] = learned()
    anchors_: Annotated[np.ndarray, "anchors × features"] = learned()
    """The distinct core rows."""
    anchor_of_core_: Annotated[np.ndarray, "cores", np.integer] = learned()
    anchor_labels_: Annotated[np.ndarray, "anchors", np.integer] = learned()
    labels_: Annotated[np.ndarray, "rows", np.integer] = learned()

    @property
    def most_rows(self) -> int | None:  # type: ignore[override]
        return _MOST_ROWS if self.eps is None else None

    @property
    def components_(self) -> np.ndarray:
        """The core rows."""
        return self.anchors_[self.anchor_of_core_]

    @cached_property
    def _tree(self) -> KdTree:
        return KdTree(self.anchors_)

    def learn(self, block: Block, known_normal: bool) -> None:
        rng = np.random.default_rng(self.seed)
        sample = sample_rows(len(block), self.most_rows, rng)
        rows = block.values[sample]
        self._choose_parameters(rows, known_normal, rng)
        core = KdTree(rows).has_within(rows, self.eps_, self.min_samples_)
        self.core_sample_indices_ = sample[core]
        # Without any core row all are noise, and the distance to the nearest other row still ranks them.
        anchors = rows[core] if core.any() else rows
        first, anchor_of = distinct_rows(anchors)
        self.anchors_, self.anchor_of_core_ = anchors[first], anchor_of[: core.sum()]
        noise = np.full(len(self.anchors_), NOISE, np.int32)
        self.anchor_labels_ = self._tree.components(self.eps_) if core.any() else noise
        self.labels_ = np.full(len(block), NOISE, np.int32)
        self.labels_[self.core_sample_indices_] = self.anchor_labels_[self.anchor_of_core_]
        others = self.labels_ == NOISE
        self.labels_[others] = self._judge(block.values[others])[1]

    def _choose_parameters(self, rows: np.ndarray, known_normal: bool, rng: np.random.Generator) -> None:
        usual = _MIN_SAMPLES
        if self.eps is None and not known_normal:
            usual = max(usual, int(_SMALLEST_CLUSTER_SHARE * len(rows)))
        self.min_samples_ = usual if self.min_samples is None else self.min_samples
        require_count("min_samples", self.min_samples_)
        if self.eps is not None:
            require_number("eps", self.eps)
            self.eps_ = float(self.eps)
            return
        squared = pairwise_squared(sample_of(rows, _PROBES, rng), rows)
        rank = min(max(self.min_samples_, 2), len(rows)) - 1
        squared.partition(rank)
        needed = np.quantile(squared[:, rank], _CORE_SHARE)
        # A little more, so that rounding decides for no row that lies at this very distance.
        self.eps_ = float(np.sqrt(needed) * (1 + 1e-6))

    def _judge(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score and cluster."""
        if len(self.anchors_) <= _MOST_ROWS and rows.shape[1] > _FEW_FEATURES:
            anchor, squared, next_squared = nearest(rows.astype(np.float64, copy=False), self.anchors_)
        else:
            found, both = self._tree.nearest_two(rows)
            anchor, (squared, next_squared) = found[:, 0], both.T
        labels = np.where(squared <= self.eps_**2, self.anchor_labels_[anchor], NOISE)
        next_squared = np.minimum(next_squared, np.where(labels == NOISE, 1e300, self.eps_**2))
        return np.sqrt(np.where(squared == 0, next_squared, squared)), labels

    def score_block(self, block: Block, state: State) -> Scored:
        scores, labels = self._judge(block.values)
        return Scored(scores, state, {"cluster": labels})

    def explain_block(self, block: Block) -> Explained:
        found, squared = self._tree.nearest_two(block.values)
        return Explained.by_distance(block, self.anchors_[np.where(squared[:, 0] == 0, found[:, 1], found[:, 0])])

    def describe(self) -> dict[str, Any]:
        return {
            "eps": self.eps_,
            "min_samples": int(self.min_samples_),
            "clusters": int(self.anchor_labels_.max()) + 1,
            "core_rows": len(self.core_sample_indices_),
            "noise_rows": int((self.labels_ == NOISE).sum()),
        }
