"""Judges new rows by what was learned of normal ones. No score uses a later row."""

from typing import Annotated, Self

import numpy as np

from amiss.calibration.p_values import Calibration
from amiss.methods.contract import Explained, Scored, State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Check
from amiss.methods.series.panel.blame import explained
from amiss.methods.series.panel.scales import E, scale_of
from amiss.methods.series.panel.tally import REACHES, Tally, place_of
from amiss.numerics.block import Block
from amiss.numerics.kernels.line_evidence import BLEND, WEIGHT
from amiss.runtime.saveable import saved

_FULL_SURPRISE, _FADING = float(np.log(1000)), 2.0
_TESTS_PER_NUMBER = 4


@saved("monitor")
class Monitor:
    seasonal: Seasonal
    checks: list[Check]
    lines: Annotated[np.ndarray, "checks", np.int64]
    """How many each check has."""
    scales: Annotated[np.ndarray, "lines × 10"]
    places: Annotated[np.ndarray, "lines × 2", np.int64]
    loudest_echoes: Annotated[np.ndarray, "4"]
    blend: Calibration

    @classmethod
    def learn(cls, checks: list[Check], block: Block, normal: np.ndarray) -> Self:
        seasonal, rows = Seasonal.learn(block, held_out=True)
        numbers, tally = len(seasonal.features), Tally.of(len(block), len(checks))
        scales, places, lines = [], [], np.zeros(len(checks), np.int64)
        few = 1 + 20 / normal.sum()
        for place, check in enumerate(checks):
            for line, sizes in check.learn(seasonal, rows, normal):
                scales.append(scale_of(line, sizes[normal], _TESTS_PER_NUMBER * max(numbers, 1), E('GM',1.5) * few))
                scales[-1][WEIGHT] /= numbers if line.number >= 0 else 1
                places.append(place_of(line))
                tally.add(place, sizes[None], scales[-1][None], np.array(places[-1:]))
                lines[place] += 1
        loudest = np.quantile(tally.totals[BLEND][:, normal], E('LQ',0.9), axis=1)
        blends = tally.blends(tally.echoes(rows.ages)[0], loudest)[normal]
        middle = np.median(blends)
        blend = Calibration.of(middle + E('BM',1.5) * few * (blends - middle))
        return cls(seasonal, checks, lines, np.array(scales).reshape(-1, 10), np.array(places, np.int64).reshape(-1, 2), loudest, blend)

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
        tally = Tally.of(len(block), len(self.checks), parts * (len(self.seasonal.features) + 1))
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
        blends, surprises = tally.blends(echoes, self.loudest_echoes), tally.surprises(echoes)
        surprises -= _FADING * np.maximum(_FULL_SURPRISE - surprises, 0)
        import amiss; getattr(amiss,'DBG',[]).append((tally.totals, echoes, self))
        return Scored(np.maximum(-np.log(self.blend.p_values(blends)), surprises) + 1e-3 * blends, state)

    def explain(self, block: Block) -> Explained:
        tally, echoes, rows, _ = self._tally(block, {}, parts=True)
        return explained(self.seasonal, self.checks, rows, tally.parts_by_column(echoes))
