"""Any method as a check. It sees the rows with their cycles taken out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from amiss.calibration.margins import DRIFT_MARGIN, at_least, with_margin
from amiss.calibration.p_values import Calibration
from amiss.methods.contract import Method, State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Guard, Line
from amiss.numerics.block import Block, Kind
from amiss.numerics.folds import forward_folds, only, with_lead_in
from amiss.runtime.saveable import saved

_FEWEST_ROWS = 40
_WEIGHT, _FLOOR, _REACH, _DRIFT = 3.0, 0.02, 48, 4.0
_DOUBT = 2


@saved("method-check")
class MethodCheck(Check):
    method: Method
    is_fitted: bool = False
    calibration: Calibration | None = None

    @property
    def memory(self) -> int:
        return self.method.memory if self.is_fitted else 0

    def _fit(self, block: Block, normal: np.ndarray, *, known_normal: bool) -> bool:
        self.is_fitted = bool(normal.sum() >= _FEWEST_ROWS)
        if self.is_fitted:
            self.method.fit(only(block, normal), known_normal=known_normal)
        return self.is_fitted

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        block = _of_residuals(seasonal, rows)
        if not self._fit(block, normal, known_normal=True):
            return
        own, later = self.method.anomaly_score(block), []
        for past, future in forward_folds(len(block)) if self.method.refits else ():
            if normal[past].sum() >= _FEWEST_ROWS // 2:
                earlier, (at, lead_in) = only(block[past], normal[past]), with_lead_in(future, self.memory)
                refit = self.method.for_refit(len(earlier)).fit(earlier)
                later.append(refit.anomaly_score(block[at])[lead_in:][normal[future]])
        ordered = np.sort(own[normal])
        expected = at_least(np.concatenate(later), ordered) if sum(map(len, later)) else ordered
        self.calibration = Calibration.of(with_margin(expected, DRIFT_MARGIN))
        # Each row's score is raised to that of its rank among the later rows.
        raised = expected[np.minimum(ordered.searchsorted(own) * len(expected) // len(ordered), len(expected) - 1)]
        yield Evidence(Line(-1, _WEIGHT, _FLOOR, _REACH, drift=_DRIFT), np.maximum(own, raised).astype(np.float32))
        yield Evidence(Line(-1, 0, 1, _REACH, Guard.OWN), np.zeros(len(own), np.float32))

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        if self.calibration is None:
            return np.zeros((0, len(rows.block)), np.float32), {}
        scores, state, _ = self.method.score_block(_of_residuals(seasonal, rows), state)
        # With few features, the other checks see all that this one does, and are less often wrong.
        surprises = -np.log(self.calibration.p_values(scores)) - _DOUBT / self.method.n_features_in_ ** (2 / 3)
        return np.array([scores.clip(-1e30, 1e30), surprises], np.float32), state

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        block = _of_residuals(seasonal, rows)
        if self._fit(block, normal, known_normal=False):
            yield Evidence(Line(-1, 1, _FLOOR, _REACH), self.method.anomaly_score(block).astype(np.float32))

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        if not self.is_fitted:
            return Account()
        parts, expected = self.method.explain_block(_of_residuals(seasonal, rows))[:2]
        shares = parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-300)
        if expected is None:
            return Account(shares=shares)
        cells, others = seasonal.from_plain(rows, expected[:, seasonal.features].T), expected.copy()
        others[:, seasonal.features] = np.nan
        return Account(cells, shares, others)


def _of_residuals(seasonal: Seasonal, rows: Residuals) -> Block:
    block, residuals = rows.block, seasonal.plain(rows).T
    values, unknown = block.values.astype(np.float64), np.isnan(residuals)
    values[:, seasonal.features] = np.where(unknown, 0, residuals)
    missing = None
    if block.missing is not None or unknown.any():
        missing = np.zeros(values.shape, bool) if block.missing is None else block.missing.copy()
        missing[:, seasonal.features] = unknown
    kinds = block.kinds.copy()
    kinds[seasonal.features] = Kind.NUMBER
    return replace(block, values=values, kinds=kinds, missing=missing, times=None, cells=None)
