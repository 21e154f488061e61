"""Any method as a check. It sees the rows with their cycles taken out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from amiss.calibration.margins import DRIFT_MARGIN
from amiss.calibration.p_values import Calibration
from amiss.methods.contract import Method, State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Guard, Line
from amiss.methods.series.normal_scores import fit_series
from amiss.numerics.block import Block, Kind
from amiss.numerics.folds import only
from amiss.numerics.rolling import medians_around
from amiss.runtime.saveable import saved

_FEWEST_ROWS = 40
_WEIGHT, _FLOOR, _REACH, _DRIFT = 3.0, 0.02, 48, 4.0
_DOUBT = 2.6


@saved("method-check")
class MethodCheck(Check):
    method: Method | None
    """None once the rows have proved too few for it."""
    calibration: Calibration | None = None

    @property
    def memory(self) -> int:
        return self.method.memory if self.method else 0

    def _fit(self, block: Block, normal: np.ndarray, *, known_normal: bool) -> bool:
        kept = only(block, normal)
        if self.method is None or np.count_nonzero(~kept.starts_given({})) < _FEWEST_ROWS:
            self.method = None
            return False
        self.method, self.calibration = fit_series(self.method, kept, known_normal)[:2]
        return True

    def check(self) -> None:
        if (self.method is None) != (self.calibration is None):
            raise ValueError("a check lacks its method or its calibration")

    def _sizes(self, block: Block, state: State) -> tuple[np.ndarray, State]:
        assert self.method and self.calibration
        scores, state, _ = self.method.score_block(block, state) if state else self.method.score_in_pieces(block)
        # With few features, the other checks see all that this one does, and are less often wrong.
        surprises = -np.log(self.calibration.p_values(scores)) - _DOUBT / self.method.n_features_in_ ** (2 / 3)
        return np.array([scores.clip(-1e30, 1e30), surprises], np.float32), state

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        block = _of_residuals(seasonal, rows)
        if self._fit(block, normal, known_normal=True) and self.calibration:
            # Later rows score higher than fitted ones, so each score is raised to that of its rank among those.
            own = self._sizes(block, {})[0][0]
            ranks = np.sort(own[normal]).searchsorted(own) / normal.sum()
            later = np.interp(ranks, 1 - self.calibration.p_above[1:], self.calibration.knots)
            middle = self.calibration.limit(0.5)
            later = middle + (later - middle) / DRIFT_MARGIN
            yield Evidence(Line(-1, _WEIGHT, _FLOOR, _REACH, drift=_DRIFT), np.maximum(own, later, dtype=np.float32))
            yield Evidence(Line(-1, 0, 1, _REACH, Guard.OWN), np.zeros(len(own), np.float32))

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        if self.calibration is None:
            return np.zeros((0, len(rows.block)), np.float32), {}
        return self._sizes(_of_residuals(seasonal, rows), state)

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        block = _of_residuals(seasonal, rows)
        if self._fit(block, normal, known_normal=False):
            scores, surprises = self._sizes(block, {})[0]
            yield Evidence(Line(-1, 1, _FLOOR, _REACH, drift=_DRIFT), scores)
            # The other checks find what is brief.
            lasting = medians_around(surprises, _REACH, _REACH)
            yield Evidence(Line(-1, 0, 1, _REACH, Guard.OWN), np.minimum(surprises, lasting))

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        if self.method is None:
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
    values, missing = block.values.astype(np.float64), np.zeros(block.values.shape, bool)
    if block.missing is not None:
        missing |= block.missing
    missing[:, seasonal.features] |= np.isnan(residuals)
    values[:, seasonal.features] = np.where(missing[:, seasonal.features], 0, residuals)
    kinds = block.kinds.copy()
    kinds[seasonal.features] = Kind.NUMBER
    return replace(
        block, values=values, kinds=kinds, missing=missing if missing.any() else None, times=None, cells=None
    )
