from numbers import Integral
from typing import Annotated, Any, Self

import numpy as np

from amiss.errors import AmissError, require_choice
from amiss.methods.contract import Explained, Reconstructing, Scored, State
from amiss.numerics import columnwise
from amiss.numerics.block import Block
from amiss.runtime.saveable import learned, saved

STATISTICS = ("combined", "q", "t2")

# Below this share of the total, a variance is rounding error.
_NEGLIGIBLE = 1e-12


@saved("pca")
class PCA(Reconstructing):
    """Principal component analysis. The score is a row's misfit to the leading eigenvectors of the covariance.

    "q" is the squared reconstruction error (Jackson and Mudholkar, 1979), and "t2" is Hotelling's T² within the
    components. "combined" adds them, each over its usual size (Yue and Qin, 2001).

    Args:
        n_components: A count, or the share of variance to keep. By default "q" and "t2" keep 90%. "combined" keeps as
            many as the rows can support, since a broken relationship shows in the smallest ones.
        statistic: "combined", "q" or "t2".
        seed: Unused, as nothing is random.

    >>> from amiss import PCA, fit, samples
    >>> model = fit(samples.normal_orders(), method=PCA())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "pca"

    n_components: float | None = None
    statistic: str = "combined"
    seed: int = 0

    mean_: Annotated[np.ndarray, "features"] = learned()
    n_components_: int = learned()
    components_: Annotated[np.ndarray, "components × features"] = learned()
    explained_variance_: Annotated[np.ndarray, "components"] = learned()
    explained_variance_ratio_: Annotated[np.ndarray, "components"] = learned()
    residual_variance_: float = learned()

    def learn(self, block: Block, known_normal: bool) -> None:
        require_choice("PCA statistic", self.statistic, STATISTICS)
        self.mean_ = columnwise.means(block.values)
        variances, directions = _principal_axes(block.values, self.mean_)
        total = variances.sum() or 1.0
        kept = self._count(variances / total, self._wanted(block))
        self.n_components_ = kept
        self.components_ = directions[:kept].copy()
        self.explained_variance_ = np.maximum(variances[:kept], _NEGLIGIBLE * total)
        self.explained_variance_ratio_ = variances[:kept] / total
        # Box's approximation: Q is about this much times a chi-squared.
        left = np.append(variances[kept:] / total, _NEGLIGIBLE)
        self.residual_variance_ = float(total * (left @ left) / left.sum())

    def _wanted(self, block: Block) -> float:
        if self.n_components is not None:
            return self.n_components
        rows, features = block.values.shape
        return 1 - min(0.1, max(0.001, (features / rows) ** 2)) if self.statistic == "combined" else 0.9

    def _count(self, shares: np.ndarray, asked: float) -> int:
        if isinstance(asked, Integral) and 1 <= asked <= len(shares):
            return int(asked)
        if isinstance(asked, float) and 0 < asked <= 1:
            enough = int(np.searchsorted(np.cumsum(shares), asked - _NEGLIGIBLE)) + 1
            leaves_a_residual = asked < 1 and (self.statistic == "q" or self.n_components is None)
            return max(1, min(enough, len(shares) - leaves_a_residual))
        raise AmissError(
            f"n_components cannot be {asked!r}. Give a count from 1 to {len(shares)}, or a share of variance."
        )

    def for_refit(self, rows: int) -> Self:
        return self.unfitted().set_params(n_components=min(self.n_components_, rows))

    def encode(self, X: Any) -> np.ndarray:
        return (self.fitted_input(X).values - self.mean_) @ self.components_.T

    def decode(self, codes: Any) -> np.ndarray:
        return np.asarray(codes) @ self.components_ + self.mean_

    def _parts(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        residuals = block.values - self.mean_
        codes = residuals @ self.components_.T
        residuals -= codes @ self.components_
        return codes, residuals

    def _weights(self) -> tuple[np.ndarray, float]:
        """Of each squared code, and of the squared residual."""
        q_weight = {"q": 1.0, "t2": 0.0, "combined": 1 / self.residual_variance_}[self.statistic]
        return (self.statistic != "q") / self.explained_variance_, q_weight

    def _score(self, codes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        code_weights, q_weight = self._weights()
        return np.square(codes) @ code_weights + q_weight * np.einsum("ij,ij->i", residuals, residuals)

    def score_block(self, block: Block, state: State) -> Scored:
        return Scored(self._score(*self._parts(block)), state)

    def explain_block(self, block: Block) -> Explained:
        codes, residuals = self._parts(block)
        if self.statistic == "q":
            return Explained(residuals**2, block.values - residuals)
        # A feature's part is how far the score would fall if it alone were corrected (Alcala and Qin).
        code_weights, q_weight = self._weights()
        slope = (codes * code_weights) @ self.components_ + q_weight * residuals
        loadings = self.components_**2
        curvature = code_weights @ loadings + q_weight * np.maximum(1 - loadings.sum(axis=0), 0)
        correction = np.divide(slope, curvature, out=np.zeros_like(slope), where=curvature > 0)
        gains = slope * correction
        totals = gains.sum(axis=1)
        to_score = np.divide(self._score(codes, residuals), totals, out=totals.copy(), where=totals > 0)
        return Explained(gains * to_score[:, None], block.values - correction)

    def reconstruction_errors(self, block: Block) -> np.ndarray:
        return (self._parts(block)[1] ** 2).mean(axis=1)

    def describe(self) -> dict[str, Any]:
        return {
            "components": self.n_components_,
            "variance_kept": float(self.explained_variance_ratio_.sum()),
        }


def _principal_axes(rows: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances, largest first, and their directions, each with its largest entry positive."""
    count, features = rows.shape
    if count < features:
        _, singular, directions = np.linalg.svd(rows - mean, full_matrices=False)
        squares = singular**2
    else:
        rising, vectors = np.linalg.eigh(columnwise.scatter(rows, mean))
        squares, directions = np.maximum(rising[::-1], 0), vectors.T[::-1]
    signs = np.sign(directions[np.arange(len(directions)), np.abs(directions).argmax(axis=1)])
    return squares / max(count - 1, 1), directions * signs[:, None]
