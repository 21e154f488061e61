from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from amiss import columnwise
from amiss.block import Block, Kind
from amiss.errors import require_number
from amiss.folds import sample_of, without_copies
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.covariances import require_narrow, two_valued_floors
from amiss.methods.ridge import regress
from amiss.methods.trimming import best_fitting, central_rows
from amiss.saveable import learned, saved
from amiss.threads import in_parallel, row_pieces

_MOST_ROWS = 20_000
_MOST_PRODUCTS = 300
_MOST_COLUMNS_SCREENED = 300
_ROWS_FOR_SCREENING = 1000
_ROWS_PER_PRODUCT = 5


@saved("regression")
class QuadraticRegression(Method):
    """Each column is predicted from the others, their squares and their products, by ridge regression.

    The score is the length of the row's residuals, each over its usual size: attribute-wise learning, after Paulheim
    and Meusel (2015). Where there would be too many products, those that best match the linear residuals are kept.

    Args:
        alpha: The ridge penalty, on standardised terms. By default it grows with their number.
        seed: Covers every random choice.

    >>> from amiss import QuadraticRegression, fit, samples
    >>> model = fit(samples.normal_orders(), method=QuadraticRegression())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "regression"
    most_rows = _MOST_ROWS

    alpha: float | None = None
    seed: int = 0

    variance_floors_: Annotated[np.ndarray, "features"] = learned()
    mean_: Annotated[np.ndarray, "features"] = learned()
    range_: Annotated[np.ndarray, "2 × features"] = learned()
    pairs_: Annotated[np.ndarray, "2 × products", np.integer] = learned()
    weights_: Annotated[np.ndarray, "terms × features"] = learned()
    offsets_: Annotated[np.ndarray, "features"] = learned()
    residual_scales_: Annotated[np.ndarray, "features"] = learned()

    def learn(self, block: Block, known_normal: bool) -> None:
        if self.alpha is not None:
            require_number("alpha", self.alpha)
        require_narrow(self.name, block)
        rng = np.random.default_rng(self.seed)
        block = sample_of(block, _MOST_ROWS, rng)
        block = block[without_copies(block.values)]
        # The levels of a category give each other away. All else is a column of its own, as the lags of a window are.
        block = replace(block, sources=np.where(block.kinds == Kind.SLOT, block.sources, ~np.arange(len(block.kinds))))
        self.variance_floors_ = two_valued_floors(block)
        if known_normal:
            self._learn_from(block, rng)
        else:
            self._learn_from(block[central_rows(block.values)], rng)
            squared = self.anomaly_score(block) ** 2
            self._solve(block[best_fitting(squared, np.median(squared) * len(self.weights_) / len(block))])

    def _learn_from(self, block: Block, rng: np.random.Generator) -> None:
        rows = block.values
        self.mean_, self.range_ = columnwise.means(rows), columnwise.ranges(rows)
        first, second = np.triu_indices(rows.shape[1] if rows.shape[1] <= _MOST_COLUMNS_SCREENED else 0)
        # The square of a switch is the switch, and a row has only one level of a category.
        useful = (block.sources[first] != block.sources[second]) | (block.kinds[first] == Kind.NUMBER)
        pairs = np.array([first[useful], second[useful]])
        most = min(_MOST_PRODUCTS, len(rows) // _ROWS_PER_PRODUCT)
        if pairs.shape[1] > most:
            self.pairs_ = pairs[:, :0]
            self._solve(block)
            merits = self._merits(sample_of(block, _ROWS_FOR_SCREENING, rng))[*pairs]
            pairs = pairs[:, np.sort(np.argsort(-merits, kind="stable")[:most])]
        self.pairs_ = pairs
        self._solve(block)

    def _merits(self, block: Block) -> np.ndarray:
        """Features × features: how well each product matches the residuals of the column that it matches best."""
        residuals = self._residuals(block.values).astype(np.float32)
        columns = (block.values - self.mean_).T
        widths = np.ptp(self.range_, axis=0)[:, None]
        columns = np.ascontiguousarray(columns / np.where(widths > 0, widths, np.inf), np.float32)
        merits = np.zeros((len(columns), len(columns)))
        for i, column in enumerate(columns):
            products = column * columns[i:]
            products -= products.mean(axis=1, keepdims=True)
            matches = (products @ residuals) ** 2
            matches[(block.sources == block.sources[i]) | (block.sources == block.sources[i:, None])] = 0
            merits[i, i:] = matches.max(axis=1) / (np.einsum("ij,ij->i", products, products) + 1e-30)
        return merits

    def _terms(self, rows: np.ndarray) -> np.ndarray:
        """Terms × rows. Products stay within the training range: one wild value must not spoil every prediction."""
        linear = np.ascontiguousarray((rows - self.mean_).T)
        tame = np.clip(linear, *(self.range_ - self.mean_)[:, :, None])
        terms = np.empty((len(linear) + self.pairs_.shape[1], len(rows)))
        terms[: len(linear)] = linear
        np.multiply(tame[self.pairs_[0]], tame[self.pairs_[1]], out=terms[len(linear) :])
        return terms

    def _solve(self, block: Block) -> None:
        factors = np.c_[[block.sources] * 2, block.sources[self.pairs_]]
        self.weights_, self.offsets_, variances = regress(
            self._terms(block.values), factors, self.n_features_in_, self.alpha
        )
        self.residual_scales_ = np.sqrt(np.maximum(variances, self.variance_floors_))

    def _residuals(self, rows: np.ndarray) -> np.ndarray:
        def work(at: slice) -> np.ndarray:
            return (self._terms(rows[at]).T @ self.weights_ - self.offsets_) / self.residual_scales_

        return np.concatenate(in_parallel(work, row_pieces(len(rows), 2 * len(self.weights_))))

    def score_block(self, block: Block, state: State) -> Scored:
        return Scored(np.linalg.norm(self._residuals(block.values), axis=1), state)

    def explain_block(self, block: Block) -> Explained:
        residuals = self._residuals(block.values)
        return Explained(residuals**2, block.values - residuals * self.residual_scales_)

    def describe(self) -> dict[str, Any]:
        return {"products": self.pairs_.shape[1]}
