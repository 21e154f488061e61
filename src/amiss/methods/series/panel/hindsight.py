"""Judges a whole series by itself. Only here may a score use later rows."""

import numpy as np

from amiss.methods.contract import Explained
from amiss.methods.series.baseline.seasonal import Seasonal
from amiss.methods.series.checks.check import Check
from amiss.methods.series.panel.accounts import explained
from amiss.methods.series.panel.scales import scale_of
from amiss.methods.series.panel.score import score_of
from amiss.methods.series.panel.tiers import Tiers, place_of
from amiss.numerics.block import Block
from amiss.numerics.kernels.line_evidence import BLEND, HIGHEST, SURPRISE
from amiss.numerics.rolling import quantiles_of, runs_of

_LIMIT = float(np.log(1000))
# Rows are explained a piece at a time, as they are asked for.
_PIECE, _LEAD_IN = 2048, 256
_INNER, _OUTER = 0.1, 0.03
_MARGIN, _MOST_BEYOND = 1.4, 4


class Review:
    def __init__(self, checks: list[Check], block: Block) -> None:
        self.block = block
        self.seasonal, self._rows = Seasonal.learn(block, held_out=False)
        numbers, self._checks = len(self.seasonal.features), checks
        tiers, self.normal = Tiers.of(len(block), len(checks), numbers, parts=True), np.ones(len(block), bool)
        for place, check in enumerate(checks):
            for line, sizes in check.review(self.seasonal, self._rows, self.normal):
                scale = scale_of(line, sizes, numbers, is_reference=False)
                tiers.add(place, sizes[None], scale[None], np.array([place_of(line)]))
            self.normal = tiers.totals[SURPRISE, 0] < 2 * _LIMIT
        self._tiers, self._echoes, self._pieces = tiers, tiers.echoes(None)[0], dict[int, Explained]()
        self.scores = _in_hindsight(tiers, self._echoes)
        self.normal = self.scores < _LIMIT

    def explained(self, rows: np.ndarray) -> Explained:
        """`rows` must be rising."""
        found = []
        for some in np.split(rows, np.flatnonzero(np.diff(rows // _PIECE)) + 1):
            piece = int(some[0]) // _PIECE
            at = slice(max(piece * _PIECE - _LEAD_IN, 0), (piece + 1) * _PIECE)
            if piece not in self._pieces:
                parts = self._tiers.parts_by_column(self._echoes, at)
                self._pieces[piece] = explained(self.seasonal, self._checks, self._rows.part(at), parts)
            found.append([None if own is None else own[some - at.start] for own in self._pieces[piece][:3]])
        contributions, *expected = zip(*found, strict=True)
        return Explained(
            np.concatenate(contributions), *(None if own[0] is None else np.concatenate(own) for own in expected)
        )


def _in_hindsight(tiers: Tiers, echoes: np.ndarray) -> np.ndarray:
    """The blend is a sum of logarithms, so its tail is about exponential."""
    blends = tiers.blends(echoes, np.quantile(tiers.totals[BLEND], 1 - _INNER, axis=1))
    guards = tiers.surprises(echoes)
    unclear = guards < 2 * _LIMIT
    middle, inner, outer = quantiles_of(
        blends[unclear] if unclear.mean() > 0.5 else blends, 0.5, 1 - _INNER, 1 - _OUTER
    )
    scale = max((outer - inner) / np.log(_INNER / _OUTER), (inner - middle) / 3, 1e-3) * _MARGIN

    def surprises(own: np.ndarray) -> np.ndarray:
        return -np.log(_INNER) * np.minimum(own / max(inner, 1e-3), 1) + np.maximum(own - inner, 0) / scale

    blended = surprises(blends) * ~echoes.any(axis=0)
    # So rough a tail is good for a flag, but no proof that it is clear.
    blended = np.minimum(blended, _LIMIT + _MOST_BEYOND * np.tanh(np.maximum(blended - _LIMIT, 0) / _MOST_BEYOND))
    scores = score_of(blended, surprises(tiers.totals[BLEND].sum(axis=0)), guards, _LIMIT)
    # A larger or longer fault widens the scales that it is judged by, so it is given that back.
    for first, last in zip(*runs_of(guards > 2 * _LIMIT), strict=True):
        scores[first:last] += np.log((last - first) * np.maximum(tiers.totals[HIGHEST, 0, first:last], 1))
    return scores
