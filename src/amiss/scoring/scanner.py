"""Scores a recording: a whole input, or one batch of many."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from amiss.calibration.p_values import SMALLEST_P
from amiss.calibration.verdict import is_clear
from amiss.columns.recording import Recording, as_slice
from amiss.columns.schema import Schema
from amiss.methods.contract import Hindsight, State
from amiss.runtime import progress
from amiss.runtime.threads import in_parallel, pieces, rows_in_cache
from amiss.scoring.pool import Pool
from amiss.scoring.scorer import Scorer
from amiss.scoring.timeline import SeriesState, Timeline, rows_kept

UNKNOWN_GROUP_SCORE = 1e9


@dataclass
class Stretch:
    """Rows that one scorer judges: a group, or one fold of a walk forward."""

    group: str
    scorer: Scorer | None
    """None where there were too few rows to learn from, or the group is `unknown`, and there is no pool."""
    rows: np.ndarray
    timeline: Timeline
    lead_in: int = 0
    """The first rows are only history; another stretch judges them."""
    unknown: bool = False
    """The model has never seen this group."""
    hindsight: Hindsight | None = None

    @property
    def is_flagged_as_new(self) -> bool:
        return self.unknown and self.scorer is None

    @property
    def judged_rows(self) -> np.ndarray:
        return self.rows[self.lead_in :]

    def reach(self, recording: Recording, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Cells and times at these positions among `rows`. A negative one lies in the blocks before."""
        own = np.maximum(positions, 0)
        distinct, which = np.unique(own, return_inverse=True)
        cells, times = recording.cells(self.rows[distinct])[:, which], self.timeline.at(own)[0]
        earlier, before = positions < 0, self.timeline.before
        if earlier.any() and before.cells:
            cells[:, earlier] = np.concatenate(before.cells, axis=1)[:, positions[earlier]]
            if times is not None:
                times[earlier] = np.concatenate(before.times)[positions[earlier]]
        return np.ascontiguousarray(cells), times


class Outage(NamedTuple):
    length: int
    """The time between the rows on either side."""
    is_alone: bool
    """Whether nothing else is wrong with the row after it."""


@dataclass
class Scan:
    """A recording with its scores, as plain arrays with an entry for each row."""

    recording: Recording
    schema: Schema
    stretches: list[Stretch]
    rate: float
    known_normal: bool
    first_row: int
    """How many rows came before, where this is one batch of many."""
    total_rows: int | None
    """How many the whole input has. None for a stream, which has no end."""
    scores: np.ndarray
    p_values: np.ndarray
    unjudged: np.ndarray
    """Rows with too little history: warming up, or without a scorer."""
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    """The method's; −1 for a row without a scorer."""
    outages: dict[int, Outage] = field(default_factory=dict)
    """By the row that follows each."""

    @cached_property
    def flags(self) -> np.ndarray:
        return self.p_values <= self.rate

    @cached_property
    def clear(self) -> np.ndarray:
        """The flags that chance does not explain."""
        rows = np.flatnonzero(self.flags)
        scorers, owners = [stretch.scorer for stretch in self.stretches], self.stretch_of[rows] if len(rows) else rows
        clear = np.zeros(len(self.flags), bool)
        clear[rows] = self.are_clear(rows + self.first_row, self.scores[rows], self.p_values[rows], scorers, owners)
        return clear

    def are_clear(
        self,
        rows: np.ndarray,
        scores: np.ndarray,
        p_values: np.ndarray,
        scorers: list[Scorer | None],
        owners: np.ndarray,
    ) -> np.ndarray:
        """For flagged rows of any batch, each judged by one of `scorers`. A stream counts as long as its reference."""
        limits = np.array([scorer.calibration.far if scorer else np.inf for scorer in scorers])
        trained = np.array([scorer.training_rows if scorer else 0 for scorer in scorers])
        return is_clear(p_values, scores > limits[owners], self.total_rows or np.maximum(rows + 1, trained[owners]))

    @cached_property
    def unscored(self) -> np.ndarray:
        """The rows that have no score at all."""
        if not self.unjudged.any():
            return self.unjudged
        return self.unjudged & np.array([stretch.scorer is None for stretch in self.stretches])[self.stretch_of]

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


@dataclass
class Scanner:
    """Scans one input a batch at a time, with the scores that it would get as a whole."""

    schema: Schema
    scorers: dict[str, Scorer | None]
    rate: float
    known_normal: bool
    pool: Pool | None = None
    total_rows: int | None = 0
    """As in `Scan`; 0 where the input is one batch."""
    series_states: dict[str, SeriesState] = field(default_factory=dict)
    """Where each group's series has got to."""
    rows: int = 0
    has_hindsight: bool = False
    """Whether the input is just what the scorers were fitted on."""

    def scorer_of(self, group: str) -> Scorer | None:
        return self.scorers.get(group) or (self.pool.scorer_of(group) if self.pool else None)

    def scan(self, recording: Recording, stretches: list[Stretch] | None = None) -> Scan:
        """By default each group's rows are one stretch, judged by that group's scorer."""
        stretches, count = stretches or self._by_group(recording), len(recording)
        blank = np.zeros(count), np.ones(count), np.zeros(count, bool)
        total = None if self.total_rows is None else self.total_rows or count
        scan = Scan(recording, self.schema, stretches, self.rate, self.known_normal, self.rows, total, *blank)
        with progress.task("Scoring", count) as advance:
            size = count * len(recording.columns) / max(len(stretches), 1)
            series_states = in_parallel(lambda stretch: _score(scan, stretch, advance), stretches, size)
        if recording.table.first_rows:
            self.series_states = {}
        self.series_states |= {
            stretch.group: series_state
            for stretch, series_state in zip(stretches, series_states, strict=True)
            if series_state
        }
        self.rows += count
        return scan

    def _by_group(self, recording: Recording) -> list[Stretch]:
        stretches = []
        for group, rows in recording.rows_by_group().items():
            scorer = self.scorer_of(group)
            timeline = (
                Timeline.of(recording, rows, scorer, self.series_states.get(group))
                if self.schema.series
                else Timeline()
            )
            hindsight = scorer.method.hindsight if scorer and self.has_hindsight else None
            stretches.append(Stretch(group, scorer, rows, timeline, 0, group not in self.scorers, hindsight))
        return stretches


def _score(scan: Scan, stretch: Stretch, advance: progress.Advance) -> SeriesState | None:
    """Fills in the stretch's rows of `scan`. For a series, gives where they leave it."""
    scorer, timeline = stretch.scorer, stretch.timeline
    if scorer is None:
        scan.unjudged[stretch.judged_rows] = not stretch.unknown
        if stretch.unknown:
            scan.scores[stretch.rows], scan.p_values[stretch.rows] = UNKNOWN_GROUP_SCORE, SMALLEST_P
        return None if timeline.starts is None else SeriesState(age=1)

    def judge(at: slice, state: State) -> State:
        scores = stretch.hindsight.scores[at] if stretch.hindsight else None
        judged = scorer.judge(scan.recording.cells(stretch.rows[at]), *timeline.at(at), state, scores)
        own = slice(max(0, stretch.lead_in - at.start), None)
        rows = as_slice(stretch.rows[at][own])
        scan.scores[rows], scan.p_values[rows] = judged.scores[own], judged.p_values[own]
        for name, extra in judged.extras.items():
            if name not in scan.extras:
                scan.extras.setdefault(name, np.full(len(scan.scores), -1, extra.dtype))
            scan.extras[name][rows] = extra[own]
        advance(len(judged.scores[own]))
        return judged.state

    size = rows_in_cache(len(scan.recording.columns)) if stretch.hindsight else scorer.method.rows_per_piece
    parts, state = pieces(len(stretch.rows), size), timeline.before.state
    if scorer.method.for_series:
        for at in parts:
            state = judge(at, state)
    else:
        in_parallel(lambda at: judge(at, {}), parts)
    if timeline.starts is None:
        return None
    scan.unjudged[as_slice(stretch.judged_rows)] = timeline.ages[stretch.lead_in :] < scorer.method.warm_up
    _mark_outages(scan, stretch, scorer)
    if stretch.hindsight:
        return None
    return timeline.series_state(scan.recording.cells(stretch.rows[-rows_kept(scorer.method) :]), state, scorer.method)


def _mark_outages(scan: Scan, stretch: Stretch, scorer: Scorer) -> None:
    at, least = scorer.outages(stretch.timeline.times, stretch.timeline.gaps)
    if len(at):
        at, least = at[at >= stretch.lead_in], least[at >= stretch.lead_in]
        rows = stretch.rows[at]
        is_alone = (scan.p_values[rows] > scan.rate) | scan.unjudged[rows]
        scan.scores[rows] = np.maximum(scan.scores[rows], least)
        scan.p_values[rows], scan.unjudged[rows] = scorer.p_values(scan.scores[rows]), False
        scan.outages.update(
            zip(rows.tolist(), map(Outage, stretch.timeline.gaps[at].tolist(), is_alone.tolist()), strict=True)
        )
