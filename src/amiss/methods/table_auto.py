import numpy as np

from amiss.block import Block, Kind
from amiss.clustering import k_means
from amiss.folds import without_copies
from amiss.kernels.nearest import nearest
from amiss.methods.contract import Explained, Method, Scored, State


class TableAuto(Method):
    """Distance to the nearest of many small k-means centres, on softly scaled columns."""

    name = "auto"
    scaling = "robust"
    most_rows = 20_000

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def learn(self, block: Block) -> None:
        values = block.values[without_copies(block.values)]
        self.median_ = np.median(values, axis=0)
        self.spread_ = np.where((block.kinds == Kind.NUMBER) & (values.std(axis=0) > 0), values.std(axis=0), 1)
        k = max(1, min(512, len(values) // 8)) if block.known_normal else 1
        rng = np.random.default_rng(self.seed)
        self.centres_ = k_means(self._soft(values), k, rng, init="forgy", max_iter=3, tol=0).centres

    def _soft(self, values: np.ndarray) -> np.ndarray:
        return (3 * np.arcsinh((values - self.median_) / (3 * self.spread_))).astype(np.float32)

    def score_block(self, block: Block, state: State) -> Scored:
        return Scored(np.sqrt(nearest(self._soft(block.values), self.centres_).squared), state)

    def explain_block(self, block: Block) -> Explained:
        soft = self._soft(block.values)
        centres = self.centres_[nearest(soft, self.centres_).centre]
        return Explained((soft - centres) ** 2, np.sinh(centres / 3) * 3 * self.spread_ + self.median_)
