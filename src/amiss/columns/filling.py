from dataclasses import dataclass
from typing import Self

import numpy as np

from amiss.kernels.encoding import fill_in
from amiss.saveable import Saveable

MOST_FEATURES = 400


@dataclass
class Filler(Saveable):
    """Fills a missing value from the rest of its row. A median there would look like a broken correlation."""

    weights: np.ndarray
    bounds: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, missing: np.ndarray) -> Self:
        values = values.copy()
        count, features = values.shape
        bounds = np.stack([values.min(axis=0), values.max(axis=0)])
        for _ in range(4):
            mean, spread = values.mean(axis=0), values.std(axis=0)
            spread[spread == 0] = 1
            z = (values - mean) / spread
            precision = np.linalg.inv(z.T @ z / count + (1e-4 + features / count) * np.eye(features))
            slopes = (np.eye(features) - precision / precision.diagonal()[:, None]) * spread[:, None] / spread
            filler = cls(np.column_stack([slopes, mean - slopes @ mean]), bounds)
            filler.fill(values, missing)
        return filler

    def fill(self, values: np.ndarray, missing: np.ndarray) -> None:
        features = values.shape[1]
        if self.weights.shape != (features, features + 1) or self.bounds.shape != (2, features):
            raise ValueError("the filler does not match the features")
        fill_in(values, missing, self.weights, self.bounds)
