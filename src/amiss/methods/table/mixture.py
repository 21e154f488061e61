"""A mixture of Gaussians with full covariances, and its fit by expectation-maximisation."""

from typing import Annotated, NamedTuple

import numpy as np

from amiss.errors import AmissError
from amiss.methods.table.safeguards import best_fitting, central_rows, two_valued_floors
from amiss.numerics import columnwise
from amiss.numerics.block import Block
from amiss.numerics.clustering import k_means
from amiss.runtime.saveable import saved
from amiss.runtime.threads import in_parallel, row_pieces

_ADDED_SHARE = 1e-3
_ADDED_IF_SQUARE = 0.1


@saved("mixture")
class Mixture:
    weights: Annotated[np.ndarray, "components"]
    means: Annotated[np.ndarray, "components × features"]
    whiteners: Annotated[np.ndarray, "components × features × features"]
    """For each component, the inverse of its covariance's lower Cholesky factor."""

    def judge(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's negative log-likelihood, and each component's share of it (components × rows)."""
        features = rows.shape[1]
        misfit, shares = np.empty(len(rows)), np.empty((len(self.weights), len(rows)))
        peaks = np.log(self.weights) + np.log(self.whiteners.diagonal(0, 1, 2) / np.sqrt(2 * np.pi)).sum(axis=1)

        def work(at: slice) -> None:
            whitened = ((rows[at] - mean) @ w.T for mean, w in zip(self.means, self.whiteners, strict=True))
            logs = peaks[:, None] - np.array([np.einsum("ij,ij->i", white, white) for white in whitened]) / 2
            highest = logs.max(axis=0)
            # Tinier shares would lead to subnormal numbers, which are slow.
            densities = np.exp(np.maximum(logs - highest, -200))
            totals = densities.sum(axis=0)
            misfit[at], shares[:, at] = -highest - np.log(totals), densities / totals

        in_parallel(work, row_pieces(len(rows), 2 * features))
        return misfit, shares


class Fit(NamedTuple):
    mixture: Mixture
    bic: float
    iterations: int


class Fitter:
    """Where the rows may hold anomalies, each step leaves out those that fit worst (Neykov's trimmed likelihood)."""

    def __init__(self, block: Block, reg_covar: float | None, known_normal: bool) -> None:
        self.rows, self.trims, self.reg_covar = block.values, not known_normal, reg_covar
        variances = columnwise.variances(self.rows)
        self.variances = np.where(columnwise.spans(self.rows) > 0, variances, variances.mean() or 1.0)
        self.floors = two_valued_floors(block)
        self.central = self.rows[central_rows(self.rows)] if self.trims else self.rows

    def start(self, components: int, trials: int, rng: np.random.Generator) -> Mixture:
        if components == 1:
            return self._likeliest(self.central, np.ones((1, len(self.central))))
        rows = self.central if len(self.central) >= components else self.rows
        labels = k_means(rows, components, rng, trials=trials, tol=1e-2).labels
        return self._likeliest(rows, (labels == np.arange(components)[:, None]).astype(np.float64))

    def improve(self, mixture: Mixture, max_iter: int, tol: float) -> Fit:
        components, features = mixture.means.shape
        parameters = components * (features + 1) * (features + 2) / 2 - 1
        before = np.inf
        for iteration in range(max_iter + 1):
            misfit, shares = mixture.judge(self.rows)
            counted = misfit[best_fitting(misfit)] if self.trims else misfit
            if before - counted.mean() < tol or iteration == max_iter:
                break
            if self.trims:
                shares *= best_fitting(misfit, optimism=parameters / len(misfit))
            before, mixture = counted.mean(), self._likeliest(self.rows, shares)
        return Fit(mixture, float(2 * counted.sum() + parameters * np.log(len(counted))), iteration)

    def _likeliest(self, rows: np.ndarray, shares: np.ndarray) -> Mixture:
        sizes = shares.sum(axis=1) + 1e-12
        means = shares @ rows / sizes[:, None]
        covariances = []
        for share, mean, size in zip(shares, means, sizes, strict=True):
            weighted = (rows - mean) * np.sqrt(share / size)[:, None]
            covariances.append(weighted.T @ weighted + np.diag(self._added_variances(size)))
        try:
            return Mixture(sizes / sizes.sum(), means, np.linalg.inv(np.linalg.cholesky(covariances)))
        except np.linalg.LinAlgError as error:
            raise AmissError("A component of the mixture has no spread. Raise reg_covar, or leave it out.") from error

    def _added_variances(self, size: float) -> np.ndarray:
        """By default a share of each feature's own variance: more, the fewer rows the component has."""
        features = len(self.variances)
        if self.reg_covar is not None:
            return np.full(features, self.reg_covar)
        return self.variances * (_ADDED_SHARE + _ADDED_IF_SQUARE * (features / max(size, 1)) ** 2) + self.floors
