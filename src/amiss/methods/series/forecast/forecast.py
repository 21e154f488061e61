from typing import Any, NamedTuple, Self

import numpy as np

from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.series.forecast.blame import at_fault, contributions
from amiss.methods.series.forecast.cycles import PERIODS
from amiss.methods.series.forecast.deseasonaliser import Deseasonaliser
from amiss.methods.series.forecast.forecaster import Forecaster
from amiss.methods.series.forecast.fusion import Fusion
from amiss.methods.series.forecast.prototypes import StatePrototypes
from amiss.numerics.block import Block
from amiss.numerics.folds import forward_folds, only, spread_stretches, with_lead_in
from amiss.numerics.kernels.deseasonalised import DIFFERENCED, GAIN, PERIOD
from amiss.numerics.kernels.forecast_scores import FLATLINE, MEASURES, PLANES, measure_rows
from amiss.numerics.simd.lanes import padded_width
from amiss.numerics.simd.tiles import empty_planes
from amiss.runtime.saveable import learned, saved
from amiss.runtime.threads import in_parallel, pieces

_FITTED_VALUES, _FITTED_ROWS = 2_500_000, (10_000, 30_000)
_VALUES_PER_PIECE = 22_000


class _Weighed(NamedTuple):
    rows: np.ndarray
    evidence: np.ndarray
    measures: np.ndarray
    state: State


@saved("forecast")
class Forecast(Method):
    """Judges each row of a series by the row before it, by the other columns, and by the states seen before.

    Cycles are subtracted and non-stationary columns are differenced (Box and Jenkins, 1970). A ridge autoregression
    forecasts each row. Its errors, plain, whitened and as running means like an EWMA chart's (Roberts, 1959), are fused
    with each column's distance to its state prototypes. docs/forecast.md says more.

    Args:
        seed: Covers every random choice.
        flatlines: Whether a column that stays at one value, or blank, for unusually long is a fault.

    >>> from amiss import Forecast, samples, scan
    >>> sensors = samples.correlation_break()
    >>> scan(sensors, reference=sensors[:2000], method=Forecast()).summary()["events"][0]["columns"][0]
    'sensor_17'
    """

    name = "forecast"
    for_series = True

    seed: int = 0
    flatlines: bool = True

    deseasonaliser_: Deseasonaliser = learned()
    forecaster_: Forecaster = learned()
    prototypes_: StatePrototypes = learned()
    fusion_: Fusion = learned()
    memory_: int = learned(250)
    _whole: "Forecast | None" = learned(None)
    """In a calibration fold, the fit on all rows. Its deseasonaliser and fusion are kept."""

    @property
    def memory(self) -> int:
        return self.memory_

    @property
    def warm_up(self) -> int:
        return 1

    def learn(self, block: Block, known_normal: bool) -> None:
        self.deseasonaliser_ = (
            self._whole.deseasonaliser_
            if self._whole
            else Deseasonaliser.learn(block, self.seed, known_normal, self.flatlines)
        )
        block = only(block, spread_stretches(len(block), np.clip(_FITTED_VALUES // self.n_features_in_, *_FITTED_ROWS)))
        starts, numbers = block.starts_given({}), self.deseasonaliser_.numbers
        rows, flat = np.zeros((2, len(block), padded_width(len(numbers))), np.float32)
        if self.deseasonaliser_.apply(block, starts, np.zeros((4, len(numbers))), rows, flat):
            first_try = Forecaster.learn(np.nan_to_num(rows), starts, numbers, known_normal=known_normal)
            first_try.impute(rows, starts, np.zeros((3, rows.shape[1]), np.float32))
        self.forecaster_ = Forecaster.learn(rows, starts, numbers, known_normal=known_normal)
        self.prototypes_ = StatePrototypes.learn(rows, starts, numbers, np.random.default_rng(self.seed))
        self.fusion_ = self._whole.fusion_ if self._whole else self._learn_fusion(block, known_normal)

    def _learn_fusion(self, block: Block, known_normal: bool) -> Fusion:
        """From forward folds; or without a reference, from the fitted rows, which are the ones to be judged."""
        self.fusion_ = Fusion(np.zeros((3, MEASURES + 1)))  # measuring needs none yet

        def held_out(fold: tuple[slice, slice]) -> np.ndarray:
            past, (rows, lead_in) = fold[0], with_lead_in(fold[1], self.memory_)
            return self.for_refit(past.stop).fit(block[past])._measures(block[rows], {})[0][lead_in:]

        folds = forward_folds(len(block)) if known_normal and len(block) > 3 else []
        normal = in_parallel(held_out, folds, block.values.size)
        measures = np.concatenate(normal) if normal else self._measures(block, {})[0]
        return Fusion.learn(measures, self.deseasonaliser_.numbers, known_normal=known_normal)

    def for_refit(self, rows: int) -> Self:
        refit = self.unfitted()
        refit._whole = self
        return refit

    def sizes(self) -> dict[str, int]:
        return super().sizes() | {"width": self._width}

    @property
    def _width(self) -> int:
        return padded_width(self.n_features_in_)

    def _weigh(self, block: Block, state: State) -> _Weighed:
        features, width, starts = self.n_features_in_, self._width, block.starts_given(state)
        cells = state["cells"].copy() if state else np.zeros((4, features))
        recent = state["recent"].astype(np.float32) if state else np.zeros((7, width), np.float32)
        if block.values.shape[1] != features or cells.shape != (4, features) or recent.shape != (7, width):
            raise ValueError("the rows or the state do not match the method")
        planes = empty_planes(PLANES + 1, len(starts), width)
        planes[FLATLINE:] = 0  # the deseasonaliser fills these two, but not their padding
        rows, evidence, measures = planes[PLANES], planes[:PLANES], np.empty((len(starts), MEASURES))
        if self.deseasonaliser_.apply(block, starts, cells, rows, evidence[FLATLINE]):
            self.forecaster_.impute(rows, starts, recent)
        self.forecaster_.weigh(rows, starts, recent, evidence)
        self.prototypes_.weigh(rows, starts, recent[3:], evidence)
        mahalanobis = state["mahalanobis"].item() if state else 0.0
        usual, weight = self.forecaster_.usual_mahalanobis, self.forecaster_.mahalanobis_weight
        mahalanobis = measure_rows(evidence, starts, features, usual, weight, mahalanobis, measures)
        return _Weighed(
            rows, evidence, measures, {"cells": cells, "recent": recent, "mahalanobis": np.array([mahalanobis])}
        )

    def _measures(self, block: Block, state: State) -> tuple[np.ndarray, State]:
        size = max(64, _VALUES_PER_PIECE // self._width)
        if len(block) <= size:
            return self._weigh(block, state)[2:]
        measures = np.empty((len(block), MEASURES))
        for at in pieces(len(block), size):
            measures[at], state = self._weigh(block[at], state)[2:]
        return measures, state

    def score_block(self, block: Block, state: State) -> Scored:
        measures, state = self._measures(block, state)
        return Scored(self.fusion_.blends_and_scores(measures)[1], state)

    def explain_block(self, block: Block) -> Explained:
        """What was expected of a feature at fault is its forecast from the others, as if it were missing."""
        features, starts, weighed = self.n_features_in_, block.starts_given({}), self._weigh(block, {})
        evidence, rows = weighed.evidence[:, :, :features], weighed.rows[:, :features]
        parts = contributions(evidence, starts)
        blamed = at_fault(evidence, parts, self.fusion_.blends_and_scores(weighed.measures)[1])
        # A sensor is found stuck only after many repeats, and by then the forecast would have followed it.
        blamed[1:] |= (np.diff(block.values, axis=0) == 0) & self.deseasonaliser_.watched(block.values[1:])
        departures = (rows - self.forecaster_.expected(rows, starts, blamed)) / self.deseasonaliser_.traits[GAIN]
        # Of a value so large that it was clipped, or of one that was missing, the departure is not known.
        unknown = (np.abs(rows) >= self.deseasonaliser_.largest) | (False if block.missing is None else block.missing)
        return Explained(
            parts, np.where(unknown, np.nan, np.clip(block.values - departures, *self.deseasonaliser_.ranges))
        )

    def describe(self) -> dict[str, Any]:
        return {
            "cycles": [name for name, period in PERIODS.items() if period in self.deseasonaliser_.cycles[:, PERIOD]],
            "columns_judged_by_their_steps": int(self.deseasonaliser_.traits[DIFFERENCED].sum()),
        }
