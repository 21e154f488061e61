from functools import cached_property
from typing import Annotated, Any

import numpy as np

from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.table.distance.guard import Z99, ColumnGuard
from amiss.methods.table.distance.views import TableView, reference_views, trimmed_view
from amiss.numerics import columnwise
from amiss.numerics.block import Block, Kind
from amiss.numerics.folds import sample_of, without_copies
from amiss.numerics.kernels.distance_scores import core_and_guard
from amiss.numerics.soft_scale import KNEE, LARGEST, medians_and_spreads, scaled, softened, unsoftened
from amiss.runtime.saveable import learned, saved

_ROWS_FOR_BALANCING = 2000
# Enough copies of a very common row stay for it to count as a population.
_POPULAR_SHARE = 0.12
# Core and guard are compared in steps from their 90th to their 99th percentiles. The guard starts this far
# behind: with a reference, and without one, where the tails it learns from are less sure.
_HANDICAP = {True: 2, False: 3}


@saved("distance")
class Distance(Method):
    """The higher of two scores: the distance to normal rows (the core), and the worst single column (the guard).

    With a reference, the core is the distance to the nearest of many k-means centres. Without one, it is the mean
    distance to the nearest row of a few small samples (Sugiyama and Borgwardt, 2013), drawn from the most usual rows.
    The guard is the largest residual when each column is regressed on the others. docs/table-default.md says more.

    Args:
        seed: Covers every random choice.

    >>> from amiss import Distance, fit, samples
    >>> model = fit(samples.normal_orders(), method=Distance())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "distance"
    scaling = "robust"
    most_rows = 20_000

    seed: int = 0

    medians_: Annotated[np.ndarray, "features"] = learned()
    spreads_: Annotated[np.ndarray, "features"] = learned()
    bounds_: Annotated[np.ndarray, "2 × features"] = learned()
    soft_view_: TableView = learned()
    plain_view_: TableView = learned()
    guard_: ColumnGuard = learned()
    guard_gain_: float = learned()
    guard_shift_: float = learned()
    largest_: float = learned(LARGEST)
    knee_: float = learned(KNEE)
    floor_: float = learned(0.05)
    """Added to each view's distance, so that a zero in one view does not silence the other."""

    def learn(self, block: Block, known_normal: bool) -> None:
        rng = np.random.default_rng(self.seed)
        values = sample_of(block.values, self.most_rows, rng)
        values = values[rng.permutation(without_copies(values, _POPULAR_SHARE))].astype(np.float64, copy=False)
        self.medians_, self.spreads_ = medians_and_spreads(values, block.kinds)
        plain = scaled(values, self.medians_, self.spreads_)
        self.bounds_ = columnwise.ranges(plain)
        if known_normal:
            self.soft_view_, self.plain_view_ = reference_views(plain, rng)
        else:
            self.soft_view_ = trimmed_view(plain, block.kinds == Kind.NUMBER, rng)
            self.plain_view_ = TableView.empty(plain.shape[1])
        self.guard_ = ColumnGuard.learn(plain, block.sources)
        core, guard = _parts(values[:_ROWS_FOR_BALANCING], self._arrays_with(1, 0))
        self.guard_gain_, self.guard_shift_ = _balance(core, guard, _HANDICAP[known_normal])

    @cached_property
    def _arrays(self) -> tuple[Any, ...]:
        return self._arrays_with(self.guard_gain_, self.guard_shift_)

    def _arrays_with(self, guard_gain: float, guard_shift: float) -> tuple[Any, ...]:
        guard, offsets = self.guard_.arrays(guard_gain)
        columns = np.stack([self.medians_, self.spreads_, offsets])
        constants = map(float, (guard_shift, self.largest_, self.knee_, self.floor_))
        views = (array for v in (self.soft_view_, self.plain_view_) for array in (v.matrix, v.centres, v.traits))
        return columns, guard, *constants, *views

    def score_block(self, block: Block, state: State) -> Scored:
        return Scored(np.maximum(*_parts(block.values, self._arrays)), state)

    def explain_block(self, block: Block) -> Explained:
        core, guard = _parts(block.values, self._arrays)
        # In single precision, a matrix product would round differently with other rows beside these.
        plain = scaled(block.values, self.medians_, self.spreads_, self.largest_).astype(np.float64)
        shares, expected = np.zeros(plain.shape), np.zeros(plain.shape)
        guarded = guard > core
        shares[guarded], expected[guarded] = self.guard_.account(plain[guarded], block.sources)
        shares[~guarded], expected[~guarded] = self._core_account(plain[~guarded])
        expected = np.clip(expected, *self.bounds_) * self.spreads_ + self.medians_
        return Explained(shares * np.maximum(core, guard)[:, None], expected)

    def _core_account(self, plain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares, expected = self.soft_view_.account(softened(plain, self.knee_))
        if len(self.plain_view_.centres):
            shares = (shares + self.plain_view_.account(plain)[0]) / 2
        return shares, unsoftened(expected, self.knee_)


def _balance(core: np.ndarray, guard: np.ndarray, handicap: float) -> tuple[float, float]:
    """The gain and shift that put the guard on the core's scale. The floors are for scores that are all alike."""
    (core_90, guard_90), (core_99, guard_99) = np.quantile([core, guard], [0.9, 0.99], axis=1, method="lower")
    core_step, guard_step = max(core_99 - core_90, 0.1), max(guard_99 - guard_90, 0.5)
    gain = core_step / guard_step
    return float(gain), float(core_99 - gain * max(guard_99, Z99) - handicap * core_step)


def _parts(values: np.ndarray, arrays: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray]:
    if values.shape[1] != arrays[0].shape[1]:
        raise ValueError(f"{values.shape[1]} features were given to a method of {arrays[0].shape[1]}")
    core, guard = np.empty(len(values)), np.empty(len(values))
    core_and_guard(np.require(values, np.float64, ["C", "W"]), *arrays, core, guard)
    return core, guard
