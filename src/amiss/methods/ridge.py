"""Ridge regressions of every feature on the terms that other columns make."""

from typing import NamedTuple

import numpy as np

_ALPHA_PER_TERM = 0.3
_PRODUCT_PENALTIES = (1, 10, 1000)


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
