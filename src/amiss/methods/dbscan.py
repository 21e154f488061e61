from functools import cached_property
from typing import Any

import numpy as np

from amiss.block import Block
from amiss.errors import require_count, require_number
from amiss.folds import sample_rows
from amiss.kernels.kd_tree import KdTree
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.geometry import pairwise_squared

NOISE = -1

_MOST_ROWS = 10_000
_PROBES = 400
_CORE_SHARE = 0.9
_MIN_SAMPLES = 5
# Where the rows may hold anomalies, a clump of fewer than this share of them must not be a cluster.
_SMALLEST_CLUSTER_SHARE = 0.03


class DBSCAN(Method):
    """A core row has `min_samples` rows within `eps`, itself included. The score is the distance to the nearest.

    A core row itself scores its distance to the next, but at most `eps`, so just the noise rows score above `eps`.
    With `eps` given, all rows are clustered. Otherwise it comes from the neighbour distances, and a large table is
    clustered by a sample, whose core rows then label the rest.
    """

    name = "dbscan"

    def __init__(self, eps: float | None = None, min_samples: int | None = None, seed: int = 0) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.seed = seed

    @property
    def most_rows(self) -> int | None:  # type: ignore[override]
        return _MOST_ROWS if self.eps is None else None

    @property
    def components_(self) -> np.ndarray:
        """The core rows."""
        return self.anchors_[self.anchor_labels_ != NOISE]

    @cached_property
    def _tree(self) -> KdTree:
        return KdTree(self.anchors_)

    def learn(self, block: Block) -> None:
        rng = np.random.default_rng(self.seed)
        sample = sample_rows(len(block), self.most_rows, rng)
        rows = block.values[sample]
        self._choose_parameters(rows, block.known_normal, rng)
        core = KdTree(rows).nth_within(rows, self.eps_, self.min_samples_) >= 0
        self.core_sample_indices_ = sample[core]
        # Without any core row all are noise, and the distance to the nearest other row still ranks them.
        self.anchors_ = rows[core] if core.any() else rows
        self._tree = KdTree(self.anchors_)
        self.anchor_labels_ = self._tree.components(self.eps_) if core.any() else np.full(len(rows), NOISE, np.int32)
        if len(sample) < len(block):
            reached = self._tree.nth_within(block.values, self.eps_, 1)
            self.labels_ = np.where(reached >= 0, self.anchor_labels_[reached], NOISE)
        else:
            self.labels_ = np.zeros(len(rows), np.int32)
            self.labels_[core], self.labels_[~core] = self.anchor_labels_[: core.sum()], self._judge(rows[~core])[2]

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
        squared = pairwise_squared(rows[sample_rows(len(rows), _PROBES, rng)], rows)
        rank = min(max(self.min_samples_, 2), len(rows)) - 1
        squared.partition(rank)
        needed = np.quantile(squared[:, rank], _CORE_SHARE)
        # A little more, so that rounding decides for no row that lies at this very distance.
        self.eps_ = float(np.sqrt(needed) * (1 + 1e-6))

    def _judge(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's score, the anchor that it is measured against, and its cluster."""
        found, squared = self._tree.nearest_two(rows)
        labels = np.where(squared[:, 0] <= self.eps_**2, self.anchor_labels_[found[:, 0]], NOISE)
        itself = squared[:, 0] == 0
        next_one = np.minimum(np.sqrt(squared[:, 1]), np.where(labels == NOISE, 1e150, self.eps_))
        scores = np.where(itself, next_one, np.sqrt(squared[:, 0]))
        return scores, np.where(itself, found[:, 1], found[:, 0]), labels

    def score_block(self, block: Block, state: State) -> Scored:
        scores, _, labels = self._judge(block.values)
        return Scored(scores, state, {"cluster": labels})

    def explain_block(self, block: Block) -> Explained:
        anchors = self.anchors_[self._judge(block.values)[1]]
        return Explained((block.values - anchors) ** 2, anchors)

    def predict(self, X: Any) -> np.ndarray:
        return self._judge(self.fitted_input(X).values)[2]

    def describe(self) -> dict[str, Any]:
        return {
            "eps": self.eps_,
            "min_samples": int(self.min_samples_),
            "clusters": int(self.anchor_labels_.max()) + 1,
            "core_rows": len(self.core_sample_indices_),
            "noise_rows": int((self.labels_ == NOISE).sum()),
        }
