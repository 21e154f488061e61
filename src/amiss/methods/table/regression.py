from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np

from amiss.errors import require_number
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.table.safeguards import best_fitting, central_rows, require_narrow, two_valued_floors
from amiss.numerics import columnwise
from amiss.numerics.block import Block, Kind
from amiss.numerics.folds import sample_of, without_copies
from amiss.runtime.saveable import learned, saved
from amiss.runtime.threads import in_parallel, row_pieces

_MOST_ROWS = 20_000
_MOST_PRODUCTS = 300
_MOST_COLUMNS_SCREENED = 300
_ROWS_FOR_SCREENING = 1000
_ROWS_PER_PRODUCT = 5
_ALPHA_PER_TERM = 0.3
_PRODUCT_PENALTIES = (1, 10, 1000)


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
        """Terms × rows. Products stay within the training range: one gross outlier must not spoil every prediction."""
        linear = np.ascontiguousarray((rows - self.mean_).T)
        clipped = np.clip(linear, *(self.range_ - self.mean_)[:, :, None])
        terms = np.empty((len(linear) + self.pairs_.shape[1], len(rows)))
        terms[: len(linear)] = linear
        np.multiply(clipped[self.pairs_[0]], clipped[self.pairs_[1]], out=terms[len(linear) :])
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


class Regressions(NamedTuple):
    """`terms.T @ weights − offsets` are the residuals."""

    weights: np.ndarray
    offsets: np.ndarray
    variances: np.ndarray
    """Of the residuals of new rows."""


def regress(terms: np.ndarray, factors: np.ndarray, features: int, alpha: float | None) -> Regressions:
    """`terms` is terms × rows, the `features` first; `factors` is 2 × terms, the columns that each term uses.

    `alpha` penalises the standardised terms. Without it, the penalty grows with their number, and each feature takes
    the penalty on products that generalised cross-validation favours.
    """
    count, rows = terms.shape
    means = terms.mean(axis=1)
    centred = terms - means[:, None]
    gram = centred @ centred.T / rows
    spreads = np.where(gram.diagonal() > 1e-24 * means**2, np.sqrt(gram.diagonal()), 1)
    gram /= np.outer(spreads, spreads)
    ridge = max(((_ALPHA_PER_TERM + count / rows) * count if alpha is None else alpha) / rows, 1e-10)
    weights, variances = np.zeros((count, features)), np.full(features, np.inf)
    for heavier in _PRODUCT_PENALTIES if alpha is None and count > features else (1,):
        penalties = ridge * np.where(np.arange(count) < features, 1, heavier)
        inverse = np.linalg.inv(gram + np.diag(penalties))
        tried = _without_own_terms(inverse, factors, features)
        freedom = count - penalties @ inverse.diagonal()
        errors = np.einsum("ij,ij->j", tried, gram @ tried) / max(1 - freedom / rows, 1 / rows) ** 2
        better = errors < variances
        weights[:, better], variances[better] = tried[:, better], errors[better]
    weights *= spreads[:features] / spreads[:, None]
    return Regressions(weights, means @ weights, (np.maximum(variances, 0) + ridge) * spreads[:features] ** 2)


def _without_own_terms(inverse: np.ndarray, factors: np.ndarray, features: int) -> np.ndarray:
    """One inverse serves every column, because leaving out a column's own terms is a small correction to it."""
    weights, sources = np.zeros((len(inverse), features)), factors[0, :features]
    for source in np.unique(sources):
        own, targets = np.flatnonzero((factors == source).any(axis=0)), np.flatnonzero(sources == source)
        weights[:, targets] = inverse[:, own] @ np.linalg.solve(
            inverse[np.ix_(own, own)], np.eye(len(own), len(targets))
        )
    return weights
