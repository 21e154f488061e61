"""Lets normal follow the data, for any method, without fitting again.

Two things adapt: each column's level, and how much leeway the score is given. A change of level is
kept only if it makes the latest rows fit better.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from amiss.block import Kind
from amiss.clock import rows_since_start
from amiss.kernels.encoding import CENTRE, MEDIAN, ORDINARY
from amiss.methods.contract import State
from amiss.saveable import Saveable
from amiss.scoring.scorer import Scorer

REVIEW_ROWS = 50
K = dict(step=0.5, lasting=0.5, decay=0.97, q=0.9, slow=1, follow=0.1, room=1.0)


class _Rows(NamedTuple):
    cells: np.ndarray
    times: np.ndarray | None
    starts: np.ndarray | None
    flags: np.ndarray


@dataclass
class Adapter(Saveable):
    offsets: np.ndarray
    """How far each column's level has moved."""
    accepted: np.ndarray
    """Oddities × columns: what is no longer a surprise."""
    leeway: float = 1.0
    seen: int = 0
    settled_at: int = 0
    """When a change was last accepted."""
    recent: list[tuple[np.ndarray | None, ...]] = field(default_factory=list)

    @classmethod
    def fresh(cls, base: Scorer) -> Self:
        return cls(np.zeros(len(base.encoder.wild)), np.zeros(base.surprises.floors.shape, bool))

    def applied_to(self, base: Scorer, offsets: np.ndarray | None = None) -> Scorer:
        numbers = base.encoder.numbers.copy()
        numbers[[CENTRE, MEDIAN]] += self.offsets if offsets is None else offsets
        surprises = replace(base.surprises, floors=np.where(self.accepted, -np.inf, base.surprises.floors))
        encoder = replace(base.encoder, numbers=numbers)
        return replace(base, encoder=encoder, surprises=surprises, leeway=base.leeway * self.leeway)

    def see(self, cells: np.ndarray, times: np.ndarray | None, starts: np.ndarray | None, flags: np.ndarray) -> None:
        self.recent.append((cells, times, starts, flags))
        self.seen += len(flags)

    def review(self, base: Scorer, rate: float, accept_after: int) -> tuple[bool, State | None]:
        """Whether a lasting change was accepted, and the method's new state if the levels moved."""
        rows = self._latest(accept_after + base.method.warm_up + min(base.method.memory, accept_after))
        judged = np.arange(len(rows.flags)) >= len(rows.flags) - accept_after
        if rows.starts is not None:
            judged &= rows_since_start(rows.starts) >= base.method.warm_up
        flagged = rows.flags & judged
        lasting = self.seen - self.settled_at >= accept_after and flagged.sum() >= K["lasting"] * accept_after
        lasting = bool(lasting and rows.flags[-REVIEW_ROWS:].mean() >= K["lasting"])
        if lasting:
            self.settled_at, learned = self.seen, flagged
            self._accept_oddities(base, rows, learned)
        else:
            learned = judged & ~rows.flags
        latest = np.arange(len(rows.flags)) >= len(rows.flags) - REVIEW_ROWS
        if self.offsets.any() and not lasting and rows.flags[latest].mean() >= 0.5:
            home = np.zeros_like(self.offsets)
            tried = self.applied_to(base, home).judge(*rows[:3], {})
            if (tried.p_values[latest][-REVIEW_ROWS // 2 :] <= rate).mean() < 0.25:
                self.offsets = home
                return False, tried.state
        if learned.sum() < REVIEW_ROWS // 2:
            return False, None
        candidates = [self.offsets, *self._moved_offsets(base, rows, learned, 1.0 if lasting else K["step"])]
        if not lasting and not K["slow"]:
            candidates = candidates[:1]
        tried = [self.applied_to(base, offsets).judge(*rows[:3], {}) for offsets in candidates]
        best = int(np.argmin([judged.scores[learned].mean() for judged in tried]))
        self.offsets = candidates[best]
        lowest, limit = base.calibration.knots[0], base.limit(rate)
        scores = lowest + (tried[best].scores[learned] - lowest) * self.leeway
        usual = base.limit(0.5)
        needed = (np.quantile(scores, K["q"]) - lowest) / max(limit - lowest, 1e-300) * K["room"]
        if lasting:
            self.leeway = max(self.leeway, float(needed))
        else:
            level = max(1.0, float((np.median(scores) - lowest) / max(usual - lowest, 1e-300)))
            self.leeway *= (level / self.leeway) ** K["follow"]
        return lasting, tried[best].state if best else None

    def _latest(self, count: int) -> _Rows:
        parts = [
            None if part[0] is None else np.concatenate(part, axis=-1)[..., -count:].copy()
            for part in zip(*self.recent, strict=True)
        ]
        self.recent = [tuple(parts)]
        rows = _Rows(*parts)
        return rows if rows.starts is None else rows._replace(starts=np.append(True, rows.starts[1:]))

    def _accept_oddities(self, base: Scorer, rows: _Rows, learned: np.ndarray) -> None:
        oddities = self.applied_to(base).encoder.encode(*rows[:3]).oddities
        if oddities is not None:
            for oddity in range(ORDINARY + 1, len(self.accepted)):
                self.accepted[oddity] |= (oddities[:, learned] == oddity).mean(axis=1) >= 0.25

    def _moved_offsets(self, base: Scorer, rows: _Rows, learned: np.ndarray, step: float) -> list[np.ndarray]:
        scorer = self.applied_to(base)
        encoder = scorer.encoder
        block = encoder.encode(*rows[:3]).block
        numeric = np.diff(encoder.first_entry) == 0
        numeric &= encoder.kinds[encoder.first_feature[:-1]] != Kind.SWITCH
        cells = rows.cells[:, learned]
        cells = np.where(np.isfinite(cells), cells, encoder.numbers[MEDIAN, :, None])
        gaps = [np.median(cells, axis=1) - encoder.numbers[MEDIAN]]
        explained = scorer.method.explain_block(block)
        blame = encoder.by_column(explained.contributions[learned]).sum(axis=0)
        if explained.expected is not None:
            gaps.append(np.nan_to_num(np.median(cells - encoder.decode(explained.expected[learned]).T, axis=1)))
        gaps.append(gaps[0] * (blame >= 0.3 * blame.max()))
        return [self.offsets + step * gap * numeric for gap in gaps]
