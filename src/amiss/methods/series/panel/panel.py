"""Methods made of checks that share one baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from amiss.methods.contract import Explained, Hindsight, Method, Scored, State
from amiss.methods.registry import new_method
from amiss.methods.series.baseline.phases import CYCLES
from amiss.methods.series.checks.cell_check import CellCheck
from amiss.methods.series.checks.check import Check
from amiss.methods.series.checks.flat_check import FlatCheck
from amiss.methods.series.checks.level_check import LevelCheck
from amiss.methods.series.checks.method_check import MethodCheck
from amiss.methods.series.checks.shape_check import LONGEST_STRIDE, ShapeCheck
from amiss.methods.series.checks.turn_check import TurnCheck
from amiss.methods.series.panel.hindsight import Review
from amiss.methods.series.panel.monitor import Monitor
from amiss.numerics.block import Block
from amiss.runtime.saveable import learned, saved


def _of_unflagged_rows(self: "Checked") -> Monitor:
    """A series that is judged by itself needs no monitor, until its model is saved or used on other rows."""
    assert self._review is not None
    return Monitor.learn(self._new_checks(), self._review.block, self._review.normal)[0]


@dataclass(eq=False, repr=False)
class Checked(Method):
    """A score is a surprise, −ln p: that of the blend of all evidence, or of one line of it that stands out alone."""

    for_series = True

    seed: int = 0

    monitor_: Monitor = learned(cached_property(_of_unflagged_rows))
    _review: Review | None = learned(None)
    _scores: np.ndarray | None = learned(None)

    def _new_checks(self) -> list[Check]:
        return [check for name in self.check_names for check in _checks_named(name, self.seed, self.check_names)]

    @property
    def check_names(self) -> Sequence[str]:
        return [self.name]

    @property
    def sets_own_limit(self) -> bool:
        return True

    @property
    def gives_surprise(self) -> bool:
        return True

    @property
    def fitted_scores(self) -> np.ndarray | None:
        return self._scores

    @property
    def hindsight(self) -> Hindsight | None:
        return self._review

    @property
    def memory(self) -> int:
        return self.monitor_.memory

    @property
    def alignment(self) -> int:
        return 1 if self.monitor_.seasonal.step else LONGEST_STRIDE

    def learn(self, block: Block, known_normal: bool) -> None:
        if known_normal:
            self._review = None
            self.monitor_, self._scores = Monitor.learn(self._new_checks(), block, np.ones(len(block), bool))
        else:
            self._review = Review(self._new_checks(), block)
            self._scores = self._review.scores
            vars(self).pop("monitor_", None)

    def score_block(self, block: Block, state: State) -> Scored:
        return self.monitor_.score(block, state)

    def explain_block(self, block: Block) -> Explained:
        return self.monitor_.explain(block)

    def describe(self) -> dict[str, Any]:
        seasonal = (self._review or self.monitor_).seasonal
        return {"cycles": [CYCLES[cycle] for cycle in seasonal.cycles[:, 0]], "counters": int(seasonal.counters.sum())}


def _checks_named(name: str, seed: int, among: Sequence[str]) -> list[Check]:
    if name == "baseline":
        return [LevelCheck(), TurnCheck(), FlatCheck()]
    if name in ("shape", "cells"):
        return [ShapeCheck(seed) if name == "shape" else CellCheck(seed)]
    parameters = {"flatlines": "baseline" not in among} if name == "forecast" else {}
    return [MethodCheck(new_method(name, parameters, series=True, seed=seed))]


@saved("panel")
class Panel(Checked):
    """Several checks by name, as the default has them."""

    name = "auto"

    checks: Sequence[str] = ()

    @property
    def check_names(self) -> Sequence[str]:
        return self.checks


@saved("baseline")
class Baseline(Checked):
    """Judges each number of a series by its own level and cycles, and finds those that are stuck or blank.

    Its form (plain, square root, logarithm, or a counter's rate) and its cycles on the local clock are chosen by
    their error on other rows. docs/series-default.md says more.

    Args:
        seed: Covers every random choice.

    >>> import amiss, numpy as np
    >>> hours = np.arange("2024-01-01", "2024-02-01", dtype="datetime64[h]").astype("datetime64[us]")
    >>> load = np.random.default_rng(0).normal(10, 1, 744) + 50 * np.isin(np.arange(744), [*range(6, 744, 24), 500])
    >>> amiss.scan({"time": hours, "load": load}, method=amiss.Baseline()).events["start_row"].to_list()
    [500]
    """

    name = "baseline"


@saved("shape")
class Shape(Checked):
    """Judges windows of each number of a series, at several lengths, by their distance to the nearest normal ones.

    Args:
        seed: Covers every random choice.

    >>> import amiss, numpy as np
    >>> saw = np.arange(4000) % 50 + np.random.default_rng(0).normal(0, 0.3, 4000)
    >>> saw[3000:3050] = saw[3000:3050][::-1]
    >>> found = amiss.scan(saw[2000:], reference=saw[:2000], method=amiss.Shape())
    >>> found.events["start_row"].is_between(1000, 1049).to_list()
    [True]
    """

    name = "shape"
