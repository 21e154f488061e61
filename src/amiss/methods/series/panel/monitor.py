"""Judges new rows by what was learned of normal ones. No score uses a later row."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np

from amiss.calibration.margins import for_few
from amiss.calibration.p_values import Calibration
from amiss.methods.contract import Explained, Scored, State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Check
from amiss.methods.series.panel.accounts import explained
from amiss.methods.series.panel.scales import scale_of
from amiss.methods.series.panel.score import score_of
from amiss.methods.series.panel.tiers import REACHES, Tiers, place_of
from amiss.numerics.block import Block
from amiss.numerics.kernels.line_evidence import BLEND, SCALE_FIELDS
from amiss.numerics.rolling import trailing_medians
from amiss.runtime.saveable import saved

_LIMIT = float(np.log(100))
# The blend flags alone only this many times as far out as normal rows reach, for it gathers the drift of every line.
_DRIFT = 3
_TIES = 1e-4
_LATELY = 64


@saved("monitor")
class Monitor:
    seasonal: Seasonal
    checks: list[Check]
    lines: Annotated[np.ndarray, "checks", np.int64]
    """How many each check has."""
    scales: Annotated[np.ndarray, "lines × 10"]
    places: Annotated[np.ndarray, "lines × 2", np.int64]
    loudest_echoes: Annotated[np.ndarray, "6"]
    blend: Calibration

    @classmethod
    def learn(cls, checks: list[Check], block: Block, normal: np.ndarray) -> tuple[Self, np.ndarray]:
        """With the scores of these rows, as if they were new."""
        seasonal, rows = Seasonal.learn(block, held_out=True)
        numbers, tiers = len(seasonal.features), Tiers.of(len(block), len(checks), len(seasonal.features), parts=False)
        scales, places, lines = [], [], np.zeros(len(checks), np.int64)
        for place, check in enumerate(checks):
            for line, sizes in check.learn(seasonal, rows, normal):
                scales.append(scale_of(line, sizes[normal], numbers, is_reference=True))
                places.append(place_of(line))
                tiers.add(place, sizes[None], scales[-1][None], np.array(places[-1:]))
                lines[place] += 1
        loudest = np.quantile(tiers.totals[BLEND][:, normal], 0.9, axis=1)
        echoes = tiers.echoes(rows.ages)[0]
        arrays = np.array(scales).reshape(-1, SCALE_FIELDS), np.array(places, np.int64).reshape(-1, 2)
        monitor = cls(seasonal, checks, lines, *arrays, loudest, Calibration.of(tiers.blends(echoes, loudest)[normal]))
        return monitor, monitor._scores(tiers, echoes)

    def sizes(self) -> dict[str, int]:
        return {"checks": len(self.checks), "lines": int(self.lines.sum()), "numbers": len(self.seasonal.features)}

    def check(self) -> None:
        """The kernel trusts every index."""
        if (self.places < [0, -1]).any() or (self.places >= [len(REACHES), len(self.seasonal.features)]).any():
            raise ValueError("a line has no place")

    @cached_property
    def history(self) -> int:
        return max(1, *(check.memory for check in self.checks))

    @cached_property
    def memory(self) -> int:
        return self.history + _LATELY + int(REACHES[: self.places[:, 0].max(initial=0) + 1].sum())

    def _gathered(self, block: Block, state: State, *, parts: bool) -> tuple[Tiers, np.ndarray, Residuals, State]:
        rows, residuals = self.seasonal.residuals(block, state.get("residuals", {}), self.history)
        tiers = Tiers.of(len(block), len(self.checks), len(self.seasonal.features), parts=parts)
        after, first = {"residuals": residuals}, 0
        for place, (check, count) in enumerate(zip(self.checks, self.lines.tolist(), strict=True)):
            sizes, after[str(place)] = check.measure(self.seasonal, rows, state.get(str(place), {}))
            if sizes.shape != (count, len(block)):
                raise ValueError("a check does not match its lines")
            tiers.add(place, sizes, self.scales[first : first + count], self.places[first : first + count])
            first += count
        echoes, seen = tiers.echoes(rows.ages[rows.first :], state.get("seen"))
        return tiers, echoes, rows, after | {"seen": seen}

    def score(self, block: Block, state: State) -> Scored:
        tiers, echoes, _, state = self._gathered(block, state, parts=False)
        return Scored(self._scores(tiers, echoes), state)

    def _scores(self, tiers: Tiers, echoes: np.ndarray) -> np.ndarray:
        whole, margin = tiers.totals[BLEND].sum(axis=0), _DRIFT * for_few(self.blend.count)
        shrunk = self._middle + (tiers.blends(echoes, self.loudest_echoes) - self._middle) / margin
        blended, ranking = -np.log(self.blend.p_values(np.concatenate([shrunk, whole]))).reshape(2, -1)
        return score_of(blended, ranking, tiers.surprises(echoes), _LIMIT) + _TIES * whole

    @cached_property
    def _middle(self) -> float:
        return self.blend.limit(0.5)

    def explain(self, block: Block) -> Explained:
        tiers, echoes, rows, _ = self._gathered(block, {}, parts=True)
        found = explained(self.seasonal, self.checks, rows, tiers.parts_by_column(echoes))
        # A fault that has lasted counts for less, so that a new one is not blamed on it.
        lately = trailing_medians(found.contributions.T, rows.ages, _LATELY + 1)
        return found._replace(contributions=found.contributions / np.sqrt(1 + lately.T))
