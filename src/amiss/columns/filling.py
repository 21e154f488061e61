from typing import Annotated, Self

import numpy as np

from amiss.kernels.encoding import fill_in
from amiss.saveable import saved

MOST_FEATURES = 400


@saved("imputer")
class Filler:
    """Fills a missing value from the rest of its row. A median there would look like a broken correlation."""

    weights: Annotated[np.ndarray, "features × terms"]
    bounds: Annotated[np.ndarray, "2 × features"]
    sweeps: int = 12
    """Several missing values of one row are estimated in turn, this many times over."""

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

    def sizes(self) -> dict[str, int]:
        return {"terms": len(self.weights) + 1}

    def fill(self, values: np.ndarray, missing: np.ndarray) -> None:
        fill_in(values, missing, self.weights, self.bounds, self.sweeps)
