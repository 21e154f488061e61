from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np

from amiss.errors import AmissError, require_count, require_number
from amiss.methods.contract import Clustering, Explained, Scored, State
from amiss.methods.table.safeguards import best_fitting, off_centre
from amiss.numerics.block import Block
from amiss.numerics.columnwise import sums_by_label
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.nearest import nearest
from amiss.runtime.saveable import learned, saved

_MOST_ROWS = 20_000
_LONGEST_SIDE = 20
_SIGMA_OF_NORMAL = 0.3
# Where the rows may hold anomalies the map stays stiff: it bends about as freely as this many centres would.
_FREE_UNITS = 16
# Being fitted brings a row nearer its unit by about this over the number of rows, as a share.
_OPTIMISM = 4
# Among normal rows, one pulls on the map unless it is this many times as far as nine in ten are.
_FENCE = 3


@saved("som")
class SOM(Clustering):
    """A self-organising map. The score is the distance to the best-matching unit.

    It is trained by Kohonen's batch algorithm ("Self-Organizing Maps", 1995), from the plane of the two leading
    principal components. `labels_` numbers the units row by row.

    Args:
        grid: Rows and columns of units. By default a square of about 5√rows units, at most 20 × 20.
        epochs: Passes over the rows.
        sigma: The width, in units, to which the Gaussian neighbourhood narrows.
        robust: Rows far from the map do not pull on it, so that no unit settles on an anomaly.
        seed: Covers every random choice.

    >>> from amiss import SOM, fit, samples
    >>> model = fit(samples.normal_orders(), method=SOM())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "som"
    most_rows = _MOST_ROWS

    grid: Sequence[int] | int | None = None
    epochs: int = 10
    sigma: float | None = None
    robust: bool = True
    seed: int = 0

    grid_: tuple[int, ...] = learned()
    weights_: Annotated[np.ndarray, "height × width × features"] = learned()
    labels_: Annotated[np.ndarray, "rows", np.integer] = learned()
    hits_: Annotated[np.ndarray, "height × width", np.integer] = learned()

    @property
    def cluster_centers_(self) -> np.ndarray:
        return self.weights_.reshape(-1, self.weights_.shape[2])

    @property
    def u_matrix_(self) -> np.ndarray:
        """Each unit's mean distance to the units beside, above and below it. Ridges part the clusters."""
        totals, counts = np.zeros((2, *self.grid_))
        for weights, total, count in (
            (self.weights_, totals, counts),
            (self.weights_.swapaxes(0, 1), totals.T, counts.T),
        ):
            steps = np.linalg.norm(np.diff(weights, axis=0), axis=2)
            for side in (slice(1, None), slice(-1)):
                total[side] += steps
                count[side] += 1
        return totals / np.maximum(counts, 1)

    def learn(self, block: Block, known_normal: bool) -> None:
        rng = np.random.default_rng(self.seed)
        rows = sample_of(block.values, _MOST_ROWS, rng)
        self.grid_ = self._checked_grid(len(rows))
        require_count("epochs", self.epochs)
        if not isinstance(self.robust, bool):
            raise AmissError(f"robust cannot be {self.robust!r}. Give True or False.")
        stiff = max(1, np.sqrt(np.prod(self.grid_) / (2 * np.pi * _FREE_UNITS)))
        usual = _SIGMA_OF_NORMAL if known_normal else stiff
        last = usual if self.sigma is None else self.sigma
        require_number("sigma", last, least=0.01)
        central = self._pulling(off_centre(rows), known_normal)
        self.weights_ = _flat_map(rows[central], self.grid_, rng)
        for sigma in np.geomspace(last, max(last, max(self.grid_) / 4), self.epochs)[::-1]:
            unit, squared, _ = nearest(rows, self.cluster_centers_)
            pulling = self._pulling(squared, known_normal)
            self.weights_ = batch_step(self.weights_, rows[pulling], unit[pulling], sigma)
        self.labels_ = self.predict(block)
        self.hits_ = np.bincount(self.labels_, minlength=len(self.cluster_centers_)).reshape(self.grid_)

    def _checked_grid(self, rows: int) -> tuple[int, int]:
        """By default about 5√rows units (Vesanto)."""
        grid = min(_LONGEST_SIDE, round((5 * rows**0.5) ** 0.5)) if self.grid is None else self.grid
        sides = tuple(grid) if isinstance(grid, list | tuple) else (grid, grid)
        if len(sides) != 2:
            raise AmissError(f"grid cannot be {grid!r}. Give the number of rows and of columns, like 10,8.")
        for side in sides:
            require_count("A side of the grid", side)
        return int(sides[0]), int(sides[1])

    def _pulling(self, squared: np.ndarray, known_normal: bool) -> np.ndarray:
        if not self.robust:
            return np.ones(len(squared), bool)
        if not known_normal:
            return best_fitting(squared, optimism=np.median(squared) * _OPTIMISM / len(squared))
        return squared <= _FENCE**2 * np.quantile(squared, 0.9, method="higher")

    def for_refit(self, rows: int) -> Self:
        return self.unfitted().set_params(grid=self.grid_)

    def score_block(self, block: Block, state: State) -> Scored:
        found = nearest(block.values, self.cluster_centers_)
        return Scored(np.sqrt(found.squared), state, {"cluster": found.centre})

    def explain_block(self, block: Block) -> Explained:
        return Explained.by_distance(block, self.cluster_centers_[self.predict(block)])

    def describe(self) -> dict[str, Any]:
        return {"grid": "{} × {}".format(*self.grid_), "hits": self.hits_.tolist(), "u_matrix": self.u_matrix_.tolist()}


def batch_step(weights: np.ndarray, rows: np.ndarray, unit: np.ndarray, sigma: float) -> np.ndarray:
    """Each unit moves to the mean of all rows, weighted by how near on the grid their own units are."""
    height, width, _ = weights.shape
    totals = sums_by_label(np.c_[rows, np.ones(len(rows))], unit, height * width)
    down, across = (
        np.exp(-(np.subtract.outer(at, at) ** 2) / (2 * sigma**2)) for at in map(np.arange, (height, width))
    )
    totals = across @ (down @ totals.reshape(height, -1)).reshape(height, width, -1)
    return np.divide(totals[..., :-1], totals[..., -1:], out=weights.copy(), where=totals[..., -1:] > 1e-100)


def _flat_map(rows: np.ndarray, grid: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Units spread evenly over the plane of the two leading principal directions, roughly found."""
    mean = rows.mean(axis=0, dtype=np.float64)
    centred, plane = rows - mean, rng.normal(size=(rows.shape[1], 2))
    for _ in range(5):
        plane = np.linalg.qr(centred.T @ (centred @ plane))[0]
    first, second = np.r_[plane.T * (centred @ plane).std(axis=0)[:, None], np.zeros((1, len(mean)))][:2]
    along, across = (first, second) if grid[0] >= grid[1] else (second, first)
    down, right = (np.linspace(-2, 2, 2 * side + 1)[1::2] for side in grid)
    return mean + down[:, None, None] * along + right[:, None] * across
