from typing import Any, Self

import numpy as np

from amiss.block import Block
from amiss.errors import AmissError, require_count, require_number
from amiss.folds import sample_of
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.covariances import require_narrow
from amiss.methods.mixture import Fitter, Mixture

_MOST_ROWS = 20_000
_ROWS_FOR_CHOOSING = 2000
_MOST_COMPONENTS_TRIED = 10
# Anomalies with a component of their own would score as normal.
_SMALLEST_WITHIN = 0.05
_SMALLEST_OF_NORMAL = 0.02


class GaussianMixture(Method):
    """The score is the negative log-likelihood under a mixture of Gaussians with full covariances.

    By default the number of components has the lowest BIC. `reg_covar` is added to every variance; by default
    a small share of the feature's own is.
    """

    name = "gmm"
    most_rows = _MOST_ROWS

    def __init__(
        self,
        n_components: int | None = None,
        reg_covar: float | None = None,
        max_iter: int = 100,
        tol: float = 1e-3,
        seed: int = 0,
    ) -> None:
        self.n_components = n_components
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.tol = tol
        self.seed = seed

    @property
    def weights_(self) -> np.ndarray:
        return self.mixture_.weights

    @property
    def means_(self) -> np.ndarray:
        return self.mixture_.means

    @property
    def precisions_(self) -> np.ndarray:
        return self.mixture_.whiteners.mT @ self.mixture_.whiteners

    @property
    def covariances_(self) -> np.ndarray:
        return np.linalg.inv(self.precisions_)

    def learn(self, block: Block) -> None:
        self._check(block)
        rng = np.random.default_rng(self.seed)
        fitter = Fitter(sample_of(block, _MOST_ROWS, rng), self.reg_covar)
        if self.n_components is None:
            start = _lowest_bic(Fitter(sample_of(block, _ROWS_FOR_CHOOSING, rng), self.reg_covar), rng)
        else:
            start = fitter.start(self.n_components, 3, rng)
        self.mixture_, _, self.n_iter_ = fitter.improve(start, self.max_iter, self.tol)
        self.n_components_ = len(self.weights_)
        self.labels_ = self.predict(block)

    def _check(self, block: Block) -> None:
        require_narrow(self.name, block)
        require_count("max_iter", self.max_iter)
        require_number("tol", self.tol)
        if self.reg_covar is not None:
            require_number("reg_covar", self.reg_covar)
        if self.n_components is not None:
            require_count("n_components", self.n_components)
            if self.n_components > (rows := min(len(block), _MOST_ROWS)):
                raise AmissError(f"{rows} rows cannot form {self.n_components} components. Lower n_components.")

    def for_refit(self, rows: int) -> Self:
        return self.unfitted().set_params(n_components=min(self.n_components_, rows))

    def score_block(self, block: Block, state: State) -> Scored:
        misfit, shares = self.mixture_.judge(block.values)
        return Scored(misfit, state, {"cluster": shares.argmax(axis=0)})

    def explain_block(self, block: Block) -> Explained:
        """A feature's part is how far the score would fall, within the row's component, if it alone were corrected."""
        component = self.predict(block)
        gains, expected = np.zeros((2, *block.values.shape))
        for number, (mean, whitener) in enumerate(zip(self.means_, self.mixture_.whiteners, strict=True)):
            own = component == number
            slope = (block.values[own] - mean) @ whitener.T @ whitener
            correction = slope / np.einsum("ij,ij->j", whitener, whitener)
            gains[own], expected[own] = slope * correction / 2, block.values[own] - correction
        return Explained(gains, expected)

    def predict(self, X: Any) -> np.ndarray:
        rows = self.fitted_input(X).values
        return self.mixture_.judge(rows)[1].argmax(axis=0) if self.n_components_ > 1 else np.zeros(len(rows), np.intp)

    def describe(self) -> dict[str, Any]:
        sizes = np.bincount(self.labels_, minlength=self.n_components_)
        return {"components": self.n_components_, "sizes": sizes.tolist(), "centres": self.means_}


def _lowest_bic(fitter: Fitter, rng: np.random.Generator) -> Mixture:
    """Rough fits of more and more components, until two in a row are no better."""
    rows, features = fitter.rows.shape
    smallest = _SMALLEST_WITHIN if fitter.trims else _SMALLEST_OF_NORMAL
    best = fitter.improve(fitter.start(1, 1, rng), 20, 1e-2)
    for components in range(2, min(_MOST_COMPONENTS_TRIED, rows // (2 * features + 5)) + 1):
        if components > len(best.mixture.weights) + 2:
            break
        fit = fitter.improve(fitter.start(components, 1, rng), 20, 1e-2)
        if fit.bic < best.bic and fit.mixture.weights.min() >= smallest:
            best = fit
    return best.mixture
