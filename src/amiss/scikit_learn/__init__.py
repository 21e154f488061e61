"""`Detector`: amiss as a scikit-learn outlier detector."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from amiss.api import fit
from amiss.fitting.scorer_fit import FEWEST_TABLE_ROWS
from amiss.methods.contract import Method


class Detector(OutlierMixin, BaseEstimator):
    """Any amiss method as a scikit-learn outlier detector. `fit` takes its rows as normal.

    The signs are scikit-learn's: `predict` gives −1 for an anomaly and 1 otherwise, `score_samples` is
    lower for more unusual rows, and `decision_function` is negative for an anomaly. `model_` is the `Model`.
    Each machine of a fleet scores on a scale of its own, so there `score_samples` is the logarithm of the p-value.
    The parameters are the keywords of `amiss.fit`.

    >>> from amiss import Detector, samples
    >>> Detector().fit(samples.normal_orders()).predict(samples.faulty_orders())[210:213].tolist()
    [1, -1, 1]
    """

    def __init__(
        self,
        method: str | Method = "auto",
        false_alarm_rate: float = 0.01,
        *,
        parameters: Mapping[str, Any] | None = None,
        time: str | bool = "auto",
        timezone: str | None = None,
        by: str | None = None,
        columns: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        ordinal: Mapping[str, Sequence[Any]] | None = None,
        categorical: str = "auto",
        binary: str = "zero-one",
        scale: str = "auto",
        window: int | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.method = method
        self.false_alarm_rate = false_alarm_rate
        self.parameters = parameters
        self.time = time
        self.timezone = timezone
        self.by = by
        self.columns = columns
        self.ignore = ignore
        self.ordinal = ordinal
        self.categorical = categorical
        self.binary = binary
        self.scale = scale
        self.window = window
        self.seed = seed
        self.device = device

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `X`, an array or a data frame. `y` is ignored."""
        self.model_ = fit(self._checked(X, fitting=True), **self.get_params(deep=False))
        rate = self.model_.false_alarm_rate
        if self.model_.schema.by is None:
            (scorer,) = filter(None, self.model_.scorers.values())
            self.offset_ = -scorer.limit(rate)
        else:
            self.offset_ = np.nextafter(np.log(rate), 0)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """For each row of `X`; lower is more unusual."""
        check_is_fitted(self)
        rows = self.model_.scan(self._checked(X, fitting=False)).rows
        return -rows["score"].to_numpy() if self.model_.schema.by is None else np.log(rows["p_value"].to_numpy())

    def decision_function(self, X: Any) -> np.ndarray:
        """For each row of `X`; negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """For each row of `X`: −1 for an anomaly, else 1."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _checked(self, X: Any, *, fitting: bool) -> Any:
        """Data frames keep their raw columns and are matched by name; all else is a numeric array."""
        if hasattr(X, "columns"):
            return validate_data(self, X, skip_check_array=True) if fitting else X
        fewest = FEWEST_TABLE_ROWS if fitting else 1
        return validate_data(self, X, reset=fitting, ensure_all_finite=False, ensure_min_samples=fewest)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
