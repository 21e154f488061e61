"""Scores a whole recording, a piece at a time."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from amiss import progress
from amiss.calibration.p_values import SMALLEST_P
from amiss.columns.recording import Recording, as_slice
from amiss.columns.schema import Schema
from amiss.methods.contract import State
from amiss.scoring.scorer import Scorer
from amiss.scoring.stretch import Stretch
from amiss.scoring.timeline import Tail, rows_kept
from amiss.threads import in_parallel, pieces

UNKNOWN_GROUP_SCORE = 1e9


@dataclass
class Scan:
    """A recording with its scores, as plain arrays with an entry for each row."""

    recording: Recording
    schema: Schema
    stretches: list[Stretch]
    rate: float
    known_normal: bool
    first_row: int = 0
    """How many rows came before, where this is one block of many."""
    tails: dict[str, Tail] = field(init=False, default_factory=dict)
    """Where each group's series got to."""
    scores: np.ndarray = field(init=False)
    p_values: np.ndarray = field(init=False)
    unjudged: np.ndarray = field(init=False)
    """Rows with too little history: warming up, or without a scorer."""
    extras: dict[str, np.ndarray] = field(init=False, default_factory=dict)
    """The method's; −1 for a row without a scorer."""

    def __post_init__(self) -> None:
        count = len(self.recording)
        self.scores, self.p_values, self.unjudged = np.zeros(count), np.ones(count), np.zeros(count, bool)
        with progress.task("Scoring", count) as advance:
            size = count * len(self.recording.columns) / max(len(self.stretches), 1)
            in_parallel(lambda stretch: self._score(stretch, advance), self.stretches, size)
        for stretch in self.stretches:
            if stretch.unknown:
                self.scores[stretch.rows], self.p_values[stretch.rows] = UNKNOWN_GROUP_SCORE, SMALLEST_P

    @cached_property
    def flags(self) -> np.ndarray:
        return self.p_values <= self.rate

    @cached_property
    def warnings(self) -> np.ndarray:
        p_values = self.extras.get("warning", -1)
        return (p_values >= 0) & (p_values <= self.rate) & ~self.unjudged

    @property
    def scorers(self) -> dict[str, Scorer | None]:
        return {stretch.group: stretch.scorer for stretch in self.stretches}

    @cached_property
    def stretch_of(self) -> np.ndarray:
        numbers = np.zeros(len(self.recording), np.int32)
        for number, stretch in enumerate(self.stretches):
            numbers[as_slice(stretch.judged_rows)] = number
        return numbers

    def ranked(self, count: int, among: np.ndarray | None = None) -> np.ndarray:
        """The most unusual rows first. P-values lead, because groups score on different scales."""
        rows = np.arange(len(self.scores)) if among is None else among
        if 0 < count < len(rows):
            p = self.p_values[rows]
            rows = rows[p <= np.partition(p, count - 1)[count - 1]]
        return rows[np.lexsort((-self.scores[rows], self.p_values[rows]))[:count]]

    def _score(self, stretch: Stretch, advance: progress.Advance) -> None:
        scorer, timeline = stretch.scorer, stretch.timeline
        if scorer is None:
            self.unjudged[stretch.judged_rows] = not stretch.unknown
            if timeline.starts is not None:
                self.tails[stretch.group] = Tail(age=1)
            return

        def judge(at: slice, state: State) -> State:
            judged = scorer.judge(self.recording.cells(stretch.rows[at]), *timeline.at(at), state)
            own = slice(max(0, stretch.lead_in - at.start), None)
            rows = as_slice(stretch.rows[at][own])
            self.scores[rows], self.p_values[rows] = judged.scores[own], judged.p_values[own]
            for name, extra in judged.extras.items():
                if name not in self.extras:
                    self.extras.setdefault(name, np.full(len(self.scores), -1, extra.dtype))
                self.extras[name][rows] = extra[own]
            advance(len(judged.scores[own]))
            return judged.state

        parts = pieces(len(stretch.rows), scorer.method.rows_per_piece)
        state = timeline.before.state
        if scorer.method.for_series:
            for at in parts:
                state = judge(at, state)
        else:
            in_parallel(lambda at: judge(at, {}), parts)
        if timeline.starts is not None:
            self.unjudged[as_slice(stretch.judged_rows)] = timeline.ages[stretch.lead_in :] < scorer.method.warm_up
            cells = self.recording.cells(stretch.rows[-rows_kept(scorer.method) :])
            self.tails[stretch.group] = timeline.tail(cells, state, scorer.method)
