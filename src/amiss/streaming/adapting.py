"""Lets normal follow the data, for any method, without fitting again.

Each column's level follows the unflagged rows, but a move is kept only if the latest rows fit better for it.
When flags persist, the levels move to the flagged rows, and the score is scaled down for what that does not mend.
"""

from dataclasses import field, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from amiss.methods.contract import State
from amiss.numerics.block import Kind
from amiss.numerics.kernels.encoding import CENTRE, MEDIAN, ORDINARY
from amiss.numerics.windows import rows_since_start
from amiss.runtime.saveable import saved
from amiss.scoring.scorer import Judged, Scorer

REVIEW_ROWS = 50

# At each review: how far levels move toward the unflagged rows, and how much of a needless score scale is undone.
_FOLLOWING = 0.5
_TIGHTENING = 0.3
# The score scale is large enough when this share of the rows learned from would pass.
_PASSING = 0.9


class _Rows(NamedTuple):
    cells: np.ndarray
    times: np.ndarray | None
    starts: np.ndarray | None
    flags: np.ndarray


@saved("adapter")
class Adapter:
    offsets: Annotated[np.ndarray, "columns"]
    """How far each column's level has moved."""
    accepted: Annotated[np.ndarray, "6 × columns", np.bool_]
    """For each kind of novelty and each column: whether it has been accepted as normal."""
    score_scale: float = 1.0
    seen: int = 0
    settled_at: int = 0
    """How many rows had been seen when a change was last accepted or undone. Earlier rows are not learned from."""
    recent: list[tuple[Any, ...]] = field(default_factory=list)

    @classmethod
    def fresh(cls, base: Scorer) -> Self:
        return cls(np.zeros(len(base.encoder.gross_outliers)), np.zeros(base.novelty_rules.floors.shape, bool))

    def applied_to(self, base: Scorer) -> Scorer:
        numbers = base.encoder.numbers.copy()
        numbers[[CENTRE, MEDIAN]] += self.offsets
        novelty_rules = replace(base.novelty_rules, floors=np.where(self.accepted, -np.inf, base.novelty_rules.floors))
        offsets = self.offsets if base.encoder.offsets is None else base.encoder.offsets + self.offsets
        encoder = replace(base.encoder, numbers=numbers, offsets=offsets)
        profile = base.profile.moved(self.offsets)
        return replace(
            base,
            encoder=encoder,
            novelty_rules=novelty_rules,
            profile=profile,
            score_scale=base.score_scale * self.score_scale,
        )

    def see(self, cells: np.ndarray, times: np.ndarray | None, starts: np.ndarray | None, flags: np.ndarray) -> None:
        if times is not None and self.recent and self.recent[-1][1] is None:
            # The rows so far came without times, so they take the first one known, as in a scan.
            self.recent = [(c, np.full(len(f), times[0]), s, f) for c, _, s, f in self.recent]
        self.recent.append((cells, times, starts, flags))
        self.seen += len(flags)

    def review(self, base: Scorer, rate: float, accept_after: int) -> tuple[bool, State | None]:
        """Whether a lasting change was accepted, and the method's new state if the levels moved."""
        rows = self._latest(accept_after + base.method.warm_up + min(base.method.memory, accept_after))
        alarmed = rows.flags[-REVIEW_ROWS:].mean() >= 0.5
        if alarmed and self.offsets.any():
            at_home = self._tried(base, rows, np.zeros_like(self.offsets))
            if (at_home.p_values[-REVIEW_ROWS // 2 :] <= rate).mean() < 0.25:
                self.offsets, self.settled_at = np.zeros_like(self.offsets), self.seen
                return False, at_home.state
        judged = np.arange(len(rows.flags)) >= len(rows.flags) - min(accept_after, self.seen - self.settled_at)
        if rows.starts is not None:
            judged &= rows_since_start(rows.starts) >= base.method.warm_up
        lasting = bool(
            alarmed and self.seen - self.settled_at >= accept_after and _lasts(rows.flags[judged], accept_after)
        )
        learned = judged & (rows.flags == lasting)
        if learned.sum() < REVIEW_ROWS // 2:
            return False, None
        if lasting:
            self.settled_at = self.seen
            self._accept_novelties(base, rows, learned)
        moves = _moves(self.applied_to(base), rows, learned)
        candidates = [self.offsets, *(self.offsets + (1 if lasting else _FOLLOWING) * move for move in moves)]
        tried = [self._tried(base, rows, offsets) for offsets in candidates]
        best = int(np.argmin([outcome.scores[learned].mean() for outcome in tried]))
        self.offsets = candidates[best]
        self._set_score_scale(base, rate, tried[best].scores[learned], lasting)
        return lasting, tried[best].state if best else None

    def _tried(self, base: Scorer, rows: _Rows, offsets: np.ndarray) -> Judged:
        return replace(self, offsets=offsets).applied_to(base).judge(*rows[:3], {})

    def _latest(self, count: int) -> _Rows:
        parts = zip(*self.recent, strict=True)
        self.recent = [tuple(None if p[0] is None else np.concatenate(p, axis=-1)[..., -count:].copy() for p in parts)]
        rows = _Rows(*self.recent[0])
        return rows if rows.starts is None else rows._replace(starts=np.append(True, rows.starts[1:]))

    def _accept_novelties(self, base: Scorer, rows: _Rows, learned: np.ndarray) -> None:
        novelties = self.applied_to(base).encoder.encode(*rows[:3]).novelties
        if novelties is not None:
            for novelty in range(ORDINARY + 1, len(self.accepted)):
                self.accepted[novelty] |= (novelties[:, learned] == novelty).mean(axis=1) >= 0.25

    def _set_score_scale(self, base: Scorer, rate: float, scores: np.ndarray, lasting: bool) -> None:
        lowest = base.calibration.knots[0]
        room = max(base.limit(rate) - lowest, base.calibration.tail_scale)
        needed = max(1.0, self.score_scale * float(np.quantile(scores, _PASSING) - lowest) / room)
        if lasting:
            self.score_scale = max(self.score_scale, needed)
        elif needed < self.score_scale:
            self.score_scale *= (needed / self.score_scale) ** _TIGHTENING


def _lasts(flags: np.ndarray, accept_after: int) -> bool:
    """Flagged from near the start of the span, and for at least half of it."""
    return bool(flags[:REVIEW_ROWS].mean() >= 0.25 and 2 * flags.sum() >= accept_after)


def _moves(scorer: Scorer, rows: _Rows, learned: np.ndarray) -> list[np.ndarray]:
    """Ways to move the levels: all to their medians; only those to blame; by what the method expected."""
    encoder = scorer.encoder
    cells = rows.cells[:, learned]
    cells = np.where(np.isfinite(cells), cells, encoder.numbers[MEDIAN, :, None])
    explained = scorer.method.explain_block(encoder.encode(*rows[:3]).block)
    blame = encoder.by_column(explained.contributions[learned]).sum(axis=0)
    to_median = np.median(cells, axis=1) - encoder.numbers[MEDIAN]
    moves = [to_median, to_median * (blame >= 0.3 * blame.max())]
    if (expected := encoder.expected_cells(explained.expected, explained.cells)) is not None:
        moves.append(np.nan_to_num(np.median(cells - expected[learned].T, axis=1)))
    has_level = (np.diff(encoder.first_entry) == 0) & (encoder.kinds[encoder.first_feature[:-1]] != Kind.SWITCH)
    return [move * has_level for move in moves]
