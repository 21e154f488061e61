"""Judges a whole series by itself. Only here may a score use later rows."""

from functools import cached_property

import numpy as np

from amiss.methods.contract import Explained
from amiss.methods.series.baseline.seasonal import Seasonal
from amiss.methods.series.checks.check import Check, Line
from amiss.methods.series.panel.blame import explained
from amiss.methods.series.panel.scales import E, scale_of
from amiss.methods.series.panel.tally import Tally, place_of
from amiss.numerics.block import Block
from amiss.numerics.kernels.line_evidence import BLEND, SURPRISE, WEIGHT

_FLAGGED = float(np.log(1000))
# A rank's surprise is bent from here on, so that it never reaches `_FLAGGED`.
_BEND = 5.0
_TESTS_PER_NUMBER = 4


class Review:
    def __init__(self, checks: list[Check], block: Block) -> None:
        self.block = block
        self.seasonal, self._rows = Seasonal.learn(block, held_out=False)
        numbers, self._checks = len(self.seasonal.features), checks
        tally, self.normal = Tally.of(len(block), len(checks), numbers + 1), np.ones(len(block), bool)
        for place, check in enumerate(checks):
            for line, sizes in check.review(self.seasonal, self._rows, self.normal):
                scale = scale_of(line, sizes, _TESTS_PER_NUMBER * max(numbers, 1), None)
                scale[WEIGHT] /= numbers if line.number >= 0 else 1
                tally.add(place, sizes[None], scale[None], np.array([place_of(line)]))
            self.normal = tally.totals[SURPRISE, 0] < 2 * _FLAGGED
        echoes = tally.echoes(None)[0]
        self._parts, surprises = tally.parts_by_column(echoes), tally.surprises(echoes)
        self.normal = surprises < _FLAGGED
        self.scores = np.where(self.normal, _by_rank(tally.totals[BLEND].sum(axis=0)), surprises)
        self.dbg = tally, echoes

    @cached_property
    def explained(self) -> Explained:
        return explained(self.seasonal, self._checks, self._rows, self._parts)


def _by_rank(blends: np.ndarray) -> np.ndarray:
    """The blend ranks the rows best, but has no tail of its own to flag any by."""
    _, which, counts = np.unique(blends, return_inverse=True, return_counts=True)
    surprises, room = -np.log(counts[::-1].cumsum()[::-1] / len(blends)), _FLAGGED - _BEND
    beyond = np.maximum(surprises - _BEND, 0)
    return (np.minimum(surprises, _BEND) + room * beyond / (room + beyond))[which]
