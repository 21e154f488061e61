"""Catches what a distance over many columns misses: one column that does not fit the rest of its row."""

from typing import Annotated, Self

import numpy as np

from amiss.methods.table.distance.views import MOST_RELATED_FEATURES, as_shares, check_square_or_diagonal, times
from amiss.numerics import columnwise
from amiss.runtime.saveable import saved

Z99 = 2.576
_ENOUGH_ROWS, _ENOUGH_VALUES = 8000, 2_000_000


@saved("column-guard")
class ColumnGuard:
    """Each column is predicted from the other columns. The guard's score is the largest scaled residual."""

    matrix: Annotated[np.ndarray, "matrix rows × features"]
    """Turns a row, less `means`, into its residuals; one row stands for a diagonal."""
    means: Annotated[np.ndarray, "features"]
    errors: Annotated[np.ndarray, "features"]
    """The residuals' standard deviations."""
    scales: Annotated[np.ndarray, "features"]
    """As `errors`, but wider where large residuals are usual."""

    @classmethod
    def learn(cls, plain: np.ndarray, sources: np.ndarray) -> Self:
        """From shuffled rows."""
        plain = plain[: max(_ENOUGH_ROWS, _ENOUGH_VALUES // plain.shape[1])]
        count, features = plain.shape
        means = columnwise.means(plain)
        centred = plain - means.astype(plain.dtype)
        deviations = np.sqrt(columnwise.means(np.square(centred)))
        deviations[deviations == 0] = 1
        if features > MOST_RELATED_FEATURES:
            matrix, errors, residuals = np.ones((1, features)), deviations, centred
        else:
            matrix, errors, residuals = _regressions(centred / deviations.astype(plain.dtype), sources)
            matrix *= deviations / deviations[:, None]
            errors, residuals = errors * deviations, residuals * deviations.astype(plain.dtype)
        # A rare level or a rare amount is judged against the rows that have one, not against all the zeros.
        sizes, moved = np.abs(residuals, out=residuals), plain != 0
        when_moved = np.sqrt(columnwise.means(np.square(sizes) * moved) * count / np.maximum(moved.sum(axis=0), 1))
        tails = columnwise.sorted_columns(sizes)[:, max(count - 1 - max(2, count // 100), 0)] / Z99
        return cls(matrix, means, errors, np.maximum.reduce([errors, when_moved, tails]))

    def check(self) -> None:
        check_square_or_diagonal(self.matrix)

    def arrays(self, gain: float) -> tuple[np.ndarray, np.ndarray]:
        """For the kernel: a row times the first, plus the second, is its scaled residuals times `gain`."""
        matrix = self.matrix * (gain / self.scales)
        return matrix.astype(np.float32, order="C"), -times(self.means[None], matrix)[0]

    def account(self, plain: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Shares and expected values. A wrong column spoils the others' predictions, so they are judged without it."""
        residuals = times(plain - self.means, self.matrix)
        sizes = np.abs(residuals / self.scales)
        suspects = sizes >= sizes.max(axis=1, keepdims=True) / 2
        culprit = sources == sources[(suspects * np.abs(residuals / self.errors)).argmax(axis=1), None]
        residuals = np.where(culprit, residuals, residuals - times(residuals * culprit, self.matrix))
        return as_shares((residuals / self.scales) ** 2), plain - residuals


def _regressions(z: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For z-scores: the matrix, the errors, and the residuals that the rows would have had if left out."""
    count, features = z.shape
    correlation = (z.T @ z).astype(np.float64) / count
    np.fill_diagonal(correlation, 1.001 + 0.1 * (features / count) ** 2)
    precision = np.linalg.inv(correlation)
    # A category's slots are predicted together, or each would be given away by its fellows.
    conditional = np.linalg.inv(precision * (sources == sources[:, None]))
    weighted = z @ precision.astype(z.dtype)
    leverage = np.einsum("ij,ij->i", weighted, z)[:, None] / count
    residuals = weighted @ conditional.astype(z.dtype)
    np.square(weighted, out=weighted)
    weighted /= (count * precision.diagonal()).astype(z.dtype)
    weighted += 1 - leverage
    residuals /= np.maximum(weighted, 0.1, out=weighted)
    return precision @ conditional, np.sqrt(conditional.diagonal()), residuals
