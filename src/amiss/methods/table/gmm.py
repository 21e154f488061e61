from typing import Annotated, Any, Self

import numpy as np

from amiss.errors import AmissError, require_count, require_number
from amiss.methods.contract import Clustering, Explained, Scored, State
from amiss.methods.table.mixture import Fitter, Mixture
from amiss.methods.table.safeguards import require_narrow
from amiss.numerics.block import Block
from amiss.numerics.folds import sample_of
from amiss.runtime.saveable import learned, saved

_MOST_ROWS = 20_000
_ROWS_FOR_CHOOSING = 2000
_MOST_COMPONENTS_TRIED = 10
# Anomalies with a component of their own would score as normal.
_SMALLEST_WITHIN = 0.05
_SMALLEST_OF_NORMAL = 0.02


@saved("gmm")
class GaussianMixture(Clustering):
    """A mixture of Gaussians with full covariances. The score is the negative log-likelihood.

    It is fitted by expectation-maximisation (Dempster, Laird and Rubin, 1977). Without a reference, each step
    leaves out the rows that fit worst (the trimmed likelihood of Neykov and others, 2007).

    Args:
        n_components: By default the number with the lowest BIC, up to 10.
        reg_covar: Added to every variance. By default a small share of the feature's own.
        max_iter: The most steps.
        tol: Stop when the mean log-likelihood gains less than this.
        seed: Covers every random choice.

    >>> from amiss import GaussianMixture, fit, samples
    >>> model = fit(samples.normal_orders(), method=GaussianMixture())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "gmm"
    most_rows = _MOST_ROWS

    n_components: int | None = None
    reg_covar: float | None = None
    max_iter: int = 100
    tol: float = 0.001
    seed: int = 0

    mixture_: Mixture = learned()
    n_iter_: int = learned()
    n_components_: int = learned()
    labels_: Annotated[np.ndarray, "rows", np.integer] = learned()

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

    def learn(self, block: Block, known_normal: bool) -> None:
        self._check(block)
        rng = np.random.default_rng(self.seed)
        fitter = Fitter(sample_of(block, _MOST_ROWS, rng), self.reg_covar, known_normal)
        if self.n_components is None:
            start = _lowest_bic(Fitter(sample_of(block, _ROWS_FOR_CHOOSING, rng), self.reg_covar, known_normal), rng)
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
