from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from amiss.block import Block
from amiss.forward_folds import forward_folds, only, spread_stretches, with_lead_in
from amiss.kernels.lanes import padded_width
from amiss.kernels.series_scores import MEASURES, PLANES, SILENCE, measure
from amiss.kernels.steadying import GAIN, LARGEST, PERIOD, WANDERS
from amiss.kernels.tiles import empty_planes
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.series_auto.blame import at_fault, contributions
from amiss.methods.series_auto.cycles import PERIODS
from amiss.methods.series_auto.forecast import Forecast
from amiss.methods.series_auto.habits import Habits
from amiss.methods.series_auto.limits import blends_and_scores, learn_limits
from amiss.methods.series_auto.steadying import Steadying
from amiss.threads import in_parallel, pieces

_MEMORY = 250
_FITTED_VALUES, _FITTED_ROWS = 2_500_000, (10_000, 30_000)
_VALUES_PER_PIECE = 22_000


class _Weighed(NamedTuple):
    rows: np.ndarray
    evidence: np.ndarray
    measures: np.ndarray
    state: State


class SeriesAuto(Method):
    """The default for a series. docs/series-default.md tells how it works."""

    name = "auto"
    for_series = True
    _whole: "SeriesAuto | None" = None
    """In a calibration fold, the fit on all rows. Its steadying and limits are kept."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @property
    def memory(self) -> int:
        return _MEMORY

    @property
    def warm_up(self) -> int:
        return 1

    def learn(self, block: Block) -> None:
        self.steadying_: Steadying = self._whole.steadying_ if self._whole else Steadying.learn(block, self.seed)
        block = only(block, spread_stretches(len(block), np.clip(_FITTED_VALUES // self.n_features_in_, *_FITTED_ROWS)))
        starts, numbers = block.starts_given({}), self.steadying_.numbers
        rows, silent = np.zeros((2, len(block), padded_width(len(numbers))), np.float32)
        if self.steadying_.apply(block, starts, np.zeros((4, len(numbers))), rows, silent):
            first_try = Forecast.learn(np.nan_to_num(rows), starts, numbers, known_normal=block.known_normal)
            first_try.mend(rows, starts, np.zeros((3, rows.shape[1]), np.float32))
        self.forecast_ = Forecast.learn(rows, starts, numbers, known_normal=block.known_normal)
        self.habits_ = Habits.learn(rows, starts, numbers, np.random.default_rng(self.seed))
        self.limits_: np.ndarray = self._whole.limits_ if self._whole else self._learn_limits(block)

    def _learn_limits(self, block: Block) -> np.ndarray:
        """From forward folds; or without a reference, from the fitted rows, which are the ones to be judged."""
        self.limits_ = np.zeros((3, MEASURES + 1))  # measuring needs none yet

        def held_out(fold: tuple[slice, slice]) -> np.ndarray:
            past, (rows, lead_in) = fold[0], with_lead_in(fold[1], _MEMORY)
            return self.for_refit(past.stop).fit(block[past])._measures(block[rows], {})[0][lead_in:]

        folds = forward_folds(len(block)) if block.known_normal and len(block) > 3 else []
        normal = in_parallel(held_out, folds, block.values.size)
        measures = np.concatenate(normal) if normal else self._measures(block, {})[0]
        return learn_limits(measures, self.steadying_.numbers, known_normal=block.known_normal)

    def for_refit(self, rows: int) -> Self:
        refit = self.unfitted()
        refit._whole = self
        return refit

    @cached_property
    def _width(self) -> int:
        """The features, padded. The kernels trust every shape, and these may come from a file."""
        features = self.n_features_in_
        width = padded_width(features)
        parts = (self.steadying_.fits(features), self.forecast_.fits(features, width), self.habits_.fits(width))
        if not all(parts) or self.limits_.shape != (3, MEASURES + 1):
            raise ValueError("the parts of the method do not agree")
        return width

    def _weigh(self, block: Block, state: State) -> _Weighed:
        features, width, starts = self.n_features_in_, self._width, block.starts_given(state)
        cells = state["cells"].copy() if state else np.zeros((4, features))
        recent = state["recent"].astype(np.float32) if state else np.zeros((7, width), np.float32)
        if block.values.shape[1] != features or cells.shape != (4, features) or recent.shape != (7, width):
            raise ValueError("the rows or the state do not match the method")
        planes = empty_planes(PLANES + 1, len(starts), width)
        planes[SILENCE:] = 0  # steadying fills these two, but not their padding
        rows, evidence, measures = planes[PLANES], planes[:PLANES], np.empty((len(starts), MEASURES))
        if self.steadying_.apply(block, starts, cells, rows, evidence[SILENCE]):
            self.forecast_.mend(rows, starts, recent)
        self.forecast_.weigh(rows, starts, recent, evidence)
        self.habits_.weigh(rows, starts, recent[3:], evidence)
        surprise = state["surprise"].item() if state else 0.0
        surprise = measure(evidence, starts, features, self.forecast_.usual_surprise, surprise, measures)
        return _Weighed(rows, evidence, measures, {"cells": cells, "recent": recent, "surprise": np.array([surprise])})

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
        return Scored(blends_and_scores(measures, self.limits_)[1], state)

    def explain_block(self, block: Block) -> Explained:
        """What was expected of a feature at fault is its forecast from the others, as if it were missing."""
        features, starts, weighed = self.n_features_in_, block.starts_given({}), self._weigh(block, {})
        evidence, rows = weighed.evidence[:, :, :features], weighed.rows[:, :features]
        parts = contributions(evidence, starts)
        blamed = at_fault(evidence, parts, blends_and_scores(weighed.measures, self.limits_)[1])
        # A sensor is found stuck only after many repeats, and by then the forecast would have followed it.
        blamed[1:] |= (np.diff(block.values, axis=0) == 0) & self.steadying_.watched(block.values[1:])
        departures = (rows - self.forecast_.expected(rows, starts, blamed)) / self.steadying_.traits[GAIN]
        # Of a value so large that it was clipped, or of one that was missing, the departure is not known.
        unknown = np.abs(rows) >= LARGEST if block.missing is None else (np.abs(rows) >= LARGEST) | block.missing
        return Explained(parts, np.where(unknown, np.nan, np.clip(block.values - departures, *self.steadying_.ranges)))

    def describe(self) -> dict[str, Any]:
        return {
            "cycles": [name for name, period in PERIODS.items() if period in self.steadying_.cycles[:, PERIOD]],
            "columns_judged_by_their_steps": int(self.steadying_.traits[WANDERS].sum()),
        }
