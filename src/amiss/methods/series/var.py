from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from amiss.errors import AmissError, require_count
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.series.autoregression import LEAST_ERROR, Autoregression, lagged, lagged_moments
from amiss.methods.series.windowed import History
from amiss.numerics import columnwise
from amiss.numerics.block import Block, Kind
from amiss.numerics.folds import sample_of
from amiss.numerics.windows import rows_since_start
from amiss.runtime.saveable import learned, saved

_HIGHEST_ORDER_TRIED = 12
_MOST_INPUTS_TRIED = 600
_ROWS_PER_INPUT = 3
_MOST_ROWS = 30_000
_LEAST_RIDGE = 1e-3


@saved("var")
class VAR(Method):
    """A ridge vector autoregression. The score is the Mahalanobis length of a row's one-step forecast error.

    The model is that of Lütkepohl, "New Introduction to Multiple Time Series Analysis" (2005).

    Args:
        order: How many earlier rows the forecast uses. By default the order, up to 12, that forecasts the last quarter
            of the rows best from a fit on the others.
        seed: Covers every random choice.

    >>> from amiss import VAR, samples, scan
    >>> sensors = samples.correlation_break(series=8, broken=3)
    >>> scan(sensors, reference=sensors[:2000], method=VAR()).summary()["events"][0]["columns"][0]
    'sensor_3'
    """

    name = "var"
    for_series = True

    order: int | None = None
    seed: int = 0

    mean_: Annotated[np.ndarray, "features"] = learned()
    scale_: Annotated[np.ndarray, "features"] = learned()
    order_: int = learned()
    regression_: Autoregression = learned()

    @property
    def memory(self) -> int:
        return self.order_

    @property
    def warm_up(self) -> int:
        return self.order_

    def learn(self, block: Block, known_normal: bool) -> None:
        if self.order is not None:
            require_count("order", self.order)
        varies = columnwise.spans(block.values) > 0
        self.mean_ = columnwise.means(block.values)
        self.scale_ = np.where(varies, np.sqrt(columnwise.variances(block.values)), 1)
        values, ages = block.values, rows_since_start(block.starts_given({}))
        floors = np.where(varies & (block.kinds == Kind.NUMBER), LEAST_ERROR, 1)
        self.order_ = self.order or self._best_order(values, ages, floors)
        rows = self._rows_with_history(ages, self.order_)
        moments = self._moments(values, rows, ages, self.order_)
        self.regression_ = _regression(moments, len(rows), self.order_, floors)

    def _rows_with_history(self, ages: np.ndarray, order: int) -> np.ndarray:
        rows = np.flatnonzero(ages >= order)
        if len(rows) < 2:
            raise AmissError(f"The series is too short for an order of {order}. Lower it, or give more rows in a run.")
        return sample_of(rows, _MOST_ROWS, np.random.default_rng(self.seed))

    def _moments(self, values: np.ndarray, rows: np.ndarray, ages: np.ndarray, order: int) -> np.ndarray:
        scales = np.tile(self.scale_, order + 1)
        return lagged_moments(values, rows, ages[rows], order, self.mean_) / np.outer(scales, scales)

    def _best_order(self, values: np.ndarray, ages: np.ndarray, floors: np.ndarray) -> int:
        inputs = min(_MOST_INPUTS_TRIED, len(values) // _ROWS_PER_INPUT)
        highest = min(_HIGHEST_ORDER_TRIED, inputs // len(floors), int(np.median(ages)) // 5)
        if highest < 2:
            return 1
        rows = self._rows_with_history(ages, highest)
        fitted, held = np.split(rows, [3 * len(rows) // 4])
        before, after = (self._moments(values, part, ages, highest) for part in (fitted, held))
        orders = range(1, highest + 1)
        return min(orders, key=lambda order: _regression(before, len(fitted), order, floors).misfit(after))

    def sizes(self) -> dict[str, int]:
        return super().sizes() | {"lagged": (self.order_ + 1) * self.n_features_in_}

    def for_refit(self, rows: int) -> Self:
        return self.unfitted().set_params(order=self.order_)

    @cached_property
    def _to_white(self) -> np.ndarray:
        return self.regression_.to_errors @ self.regression_.whitening

    def _white_errors(self, block: Block, state: State) -> tuple[np.ndarray, State]:
        past = History.of((block.values - self.mean_) / self.scale_, block.starts_given(state), state, self.order_)
        return lagged(past.rows, past.ends, past.ages, self.order_) @ self._to_white, past.state

    def score_block(self, block: Block, state: State) -> Scored:
        white, state = self._white_errors(block, state)
        return Scored(np.sqrt(np.einsum("ij,ij->i", white, white)), state)

    def explain_block(self, block: Block) -> Explained:
        """A feature's part is how far the squared score would fall if it alone were corrected."""
        whitening = self.regression_.whitening
        slopes = self._white_errors(block, {})[0] @ whitening.T
        corrections = slopes / np.square(whitening).sum(axis=1)
        return Explained(slopes * corrections, block.values - corrections * self.scale_)

    def describe(self) -> dict[str, Any]:
        return {"order": self.order_}


def _regression(moments: np.ndarray, count: int, order: int, floors: np.ndarray) -> Autoregression:
    return Autoregression.learn(moments, count, order, floors, _LEAST_RIDGE + order * len(floors) / count)
