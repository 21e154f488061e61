"""Judges new rows by what was learned of normal ones. No score uses a later row."""

from typing import Annotated, Self

import numpy as np

from amiss.calibration.margins import for_few
from amiss.calibration.p_values import Calibration
from amiss.methods.contract import Explained, Scored, State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Check
from amiss.methods.series.panel.blame import explained
from amiss.methods.series.panel.scales import scale_of
from amiss.methods.series.panel.score import score_of
from amiss.methods.series.panel.tally import REACHES, Tally, place_of
from amiss.numerics.block import Block
from amiss.numerics.kernels.line_evidence import BLEND
from amiss.runtime.saveable import saved

_LIMIT = float(np.log(100))
# The blend flags alone only this many times as far out as normal rows reach, for it gathers the drift of every line.
_DRIFT = 3
_TIES = 1e-4


@saved("monitor")
class Monitor:
    seasonal: Seasonal
    checks: list[Check]
    lines: Annotated[np.ndarray, "checks", np.int64]
    """How many each check has."""
    scales: Annotated[np.ndarray, "lines × 10"]
    places: Annotated[np.ndarray, "lines × 2", np.int64]
    loudest_echoes: Annotated[np.ndarray, "5"]
    blend: Calibration

    @classmethod
    def learn(cls, checks: list[Check], block: Block, normal: np.ndarray) -> Self:
        seasonal, rows = Seasonal.learn(block, held_out=True)
        numbers, tally = len(seasonal.features), Tally.of(len(block), len(checks), len(seasonal.features), parts=False)
        scales, places, lines = [], [], np.zeros(len(checks), np.int64)
        for place, check in enumerate(checks):
            for line, sizes in check.learn(seasonal, rows, normal):
                scales.append(scale_of(line, sizes[normal], numbers, is_reference=True))
                places.append(place_of(line))
                tally.add(place, sizes[None], scales[-1][None], np.array(places[-1:]))
                lines[place] += 1
        loudest = np.quantile(tally.totals[BLEND][:, normal], 0.9, axis=1)
        blend = Calibration.of(tally.blends(tally.echoes(rows.ages)[0], loudest)[normal])
        return cls(
            seasonal,
            checks,
            lines,
            np.array(scales).reshape(-1, 10),
            np.array(places, np.int64).reshape(-1, 2),
            loudest,
            blend,
        )

    def sizes(self) -> dict[str, int]:
        return {"checks": len(self.checks), "lines": int(self.lines.sum()), "numbers": len(self.seasonal.features)}

    def check(self) -> None:
        """The kernel trusts every index."""
        if (self.places < [0, -1]).any() or (self.places >= [len(REACHES), len(self.seasonal.features)]).any():
            raise ValueError("a line has no place")

    @property
    def history(self) -> int:
        return max(1, *(check.memory for check in self.checks))

    @property
    def memory(self) -> int:
        return self.history + int(REACHES[: self.places[:, 0].max(initial=0) + 1].sum())

    def _tally(self, block: Block, state: State, *, parts: bool) -> tuple[Tally, np.ndarray, Residuals, State]:
        rows, residuals = self.seasonal.residuals(block, state.get("residuals", {}), self.history)
        tally = Tally.of(len(block), len(self.checks), len(self.seasonal.features), parts=parts)
        after, first = {"residuals": residuals}, 0
        for place, (check, count) in enumerate(zip(self.checks, self.lines.tolist(), strict=True)):
            sizes, after[str(place)] = check.measure(self.seasonal, rows, state.get(str(place), {}))
            if sizes.shape != (count, len(block)):
                raise ValueError("a check does not match its lines")
            tally.add(place, sizes, self.scales[first : first + count], self.places[first : first + count])
            first += count
        echoes, seen = tally.echoes(rows.ages[rows.first :], state.get("seen"))
        return tally, echoes, rows, after | {"seen": seen}

    def score(self, block: Block, state: State) -> Scored:
        tally, echoes, _, state = self._tally(block, state, parts=False)
        middle, margin = self.blend.limit(0.5), _DRIFT * for_few(self.blend.count)
        blends = [
            middle + (tally.blends(echoes, self.loudest_echoes) - middle) / margin,
            tally.totals[BLEND].sum(axis=0),
        ]
        blended, ranking = -np.log(self.blend.p_values(np.concatenate(blends))).reshape(2, -1)
        return Scored(score_of(blended, ranking, tally.surprises(echoes), _LIMIT) + _TIES * blends[1], state)

    def explain(self, block: Block) -> Explained:
        tally, echoes, rows, _ = self._tally(block, {}, parts=True)
        return explained(self.seasonal, self.checks, rows, tally.parts_by_column(echoes))
