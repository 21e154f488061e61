"""Merges a series' flagged rows into events, batch by batch. Any split into batches gives the same events."""

from collections.abc import Iterator
from dataclasses import field
from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.explaining.attribution import Attribution, attributable_pieces, attribute
from amiss.explaining.reasons import leading_columns
from amiss.numerics.windows import NO_TIME
from amiss.runtime.saveable import saved
from amiss.scoring.scanner import Scan, Stretch

# The rows of `Event.totals` and `Event.strongest`.
SHARE, ABSENT, REPEATED = range(3)
CONTRIBUTION, OBSERVED, EXPECTED, NOVELTY, ROW, LAST_REPEATED = range(6)
# An event outlasts a lull twice as long as its own count of flagged rows, within these bounds.
# One of several rows outlasts the longest lull, if a column that it blames is at fault again.
SHORTEST_LULL, LONGEST_LULL = 10, 50
_WARNING_LULL = 10
_LONG_AGO = -(1 << 60)


@saved("event")
class Event:
    """A period of flagged rows, gathered as they come. Times are in microseconds, or else row numbers."""

    group: str
    start_row: int
    start: int
    end_row: int
    end: int
    peak_row: int
    peak_score: float
    p_value: float
    flagged: int
    totals: Annotated[np.ndarray, "3 × columns"]
    """For each column, over the flagged rows: its shares, its missing cells, its values equal to the one before."""
    strongest: Annotated[np.ndarray, "6 × columns"]
    """For each column, at the row of its worst reading; and the last value that it repeated."""
    worst_times: Annotated[np.ndarray, "columns", np.int64] | None
    """Those of the worst readings, where they are known."""
    new_levels: dict[str, str]
    """The text of categories that were new at that row."""
    warning_rows: int | None
    warning_time: int | None
    """How many rows before the start an early warning began, and when."""
    outage: int = 0
    """The longest time without rows, if that was an outage."""
    outage_end: int = 0

    @classmethod
    def starting(cls, group: str, row: int, time: int, columns: int, warning: tuple[int, int] | None) -> Self:
        totals, strongest = np.zeros((3, columns)), np.full((6, columns), np.nan)
        rows_before, warned = warning or (None, None)
        return cls(group, row, time, row, time, row, -np.inf, 1.0, 0, totals, strongest, None, {}, rows_before, warned)

    def add(
        self,
        rows: np.ndarray,
        times: np.ndarray,
        scores: np.ndarray,
        p_values: np.ndarray,
        found: Attribution,
        before: np.ndarray,
        numbers: np.ndarray,
    ) -> None:
        """`before` holds the cells of the row before each, and `numbers` marks the columns that are no categories."""
        self.end_row, self.end, self.flagged = int(rows[-1]), int(times[-1]), self.flagged + len(rows)
        if scores[peak := scores.argmax()] > self.peak_score:
            self.peak_row, self.peak_score, self.p_value = int(rows[peak]), float(scores[peak]), float(p_values[peak])
        repeated, columns = found.observed == before, np.arange(before.shape[1])
        self.totals += [found.shares.sum(axis=0), np.isnan(found.observed).sum(axis=0), repeated.sum(axis=0)]
        at = _badness(numbers, *found[:NOVELTY]).argmax(axis=0)
        candidates = np.array([*(part[at, columns] for part in found[:ROW]), rows[at]])
        worse = ~(_badness(numbers, *candidates[:NOVELTY]) <= _badness(numbers, *self.strongest[:NOVELTY]))
        self.strongest[:LAST_REPEATED, worse] = candidates[:, worse]
        earlier = NO_TIME if self.worst_times is None else self.worst_times
        self.worst_times = np.where(worse, times[at], earlier)
        last = found.observed[len(rows) - 1 - repeated[::-1].argmax(axis=0), columns]
        self.strongest[LAST_REPEATED] = np.where(repeated.any(axis=0), last, self.strongest[LAST_REPEATED])


def _badness(numbers: np.ndarray, contributions: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A number's worst reading is the farthest from what was expected. Where nothing was, it is the most blamed."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.abs(observed - expected)
    return np.where(numbers & (gaps > 0) & (contributions > 0), gaps, -1 / (1 + contributions))


class Change(NamedTuple):
    row: int
    """The row of the batch at which it became known."""
    kind: str
    """"event_end", "warning" or "event_start", which is also their order within a row."""
    event: Event | None
    found: Attribution | None = None
    """For a start: what made that row's score."""


@saved("event-track")
class _Track:
    """Positions count one group's rows, from the first of the batch at hand."""

    event: Event | None = None
    last_flag: int = 0
    last_warning: int = _LONG_AGO
    warning_began: int = _LONG_AGO
    warning_time: int = 0


@saved("event-tracker")
class EventTracker:
    tracks: dict[str, _Track] = field(default_factory=dict)

    def feed(self, scan: Scan) -> list[Change]:
        changes: list[Change] = []
        for stretch in scan.stretches:
            track = self.tracks.setdefault(stretch.group, _Track())
            for at in attributable_pieces(scan, len(stretch.judged_rows)):
                changes += _track_events(
                    track, scan, stretch, slice(at.start + stretch.lead_in, at.stop + stretch.lead_in)
                )
        order = ("event_end", "warning", "event_start")
        return sorted(changes, key=lambda change: (change.row, order.index(change.kind)))

    def open_events(self) -> list[Event]:
        return [track.event for track in self.tracks.values() if track.event is not None]


def _track_events(track: _Track, scan: Scan, stretch: Stretch, at: slice) -> Iterator[Change]:
    rows, (times, starts) = stretch.rows[at], stretch.timeline.at(at)
    assert starts is not None
    times = rows + scan.first_row if times is None else scan.recording.instants(rows, times)
    fresh, flagged = np.flatnonzero(starts), np.flatnonzero(scan.flags[rows])
    warned, began, began_time = _warnings(track, scan, rows, times)
    yield from (Change(int(rows[position]), "warning", None) for position in warned[1:][(warned == began)[1:]])

    def ended_by(position: int, blamed: int | None = None) -> Iterator[Change]:
        """`blamed` is the leading column at `position`, if that row is flagged."""
        if track.event is None:
            return
        lull = LONGEST_LULL if track.event.flagged > 1 else SHORTEST_LULL
        if blamed is not None and not _goes_on(track.event, position - track.last_flag, blamed):
            lull = min(lull, position - track.last_flag - 1)
        following = fresh.searchsorted(track.last_flag, "right")
        end = min([track.last_flag + lull + 1, *fresh[following : following + 1]])
        if end <= position:
            yield Change(int(rows[end]), "event_end", track.event)
            track.event = None

    if len(flagged):
        found = attribute(scan, rows[flagged])
        numbers = np.array([column.levels is None for column in scan.schema.features])
        before = stretch.reach(scan.recording, flagged + at.start - 1)[0].T
        parted = (np.diff(flagged) > SHORTEST_LULL) | (np.diff(fresh.searchsorted(flagged, "right")) > 0)
        for run in np.split(np.arange(len(flagged)), np.flatnonzero(parted) + 1):
            first, last, own = int(flagged[run[0]]), int(flagged[run[-1]]), rows[flagged[run]]
            yield from ended_by(first, int(found.contributions[run[0]].argmax()))
            if track.event is None:
                latest = warned.searchsorted(first, "right") - 1
                lead = (first - int(began[latest]), int(began_time[latest]))
                warning = lead if first - warned[latest] <= _WARNING_LULL else None
                start = (int(own[0]) + scan.first_row, int(times[first]))
                track.event = Event.starting(stretch.group, *start, before.shape[1], warning)
                yield Change(int(own[0]), "event_start", track.event, Attribution(*(part[run[:1]] for part in found)))
            part = Attribution(*(values[run] for values in found))
            own_times, judged = times[flagged[run]], (scan.scores[own], scan.p_values[own])
            track.event.add(own + scan.first_row, own_times, *judged, part, before[run], numbers)
            for row, time in zip(own.tolist(), own_times.tolist(), strict=True) if scan.outages else ():
                if row in scan.outages and scan.outages[row].length > track.event.outage:
                    track.event.outage, track.event.outage_end = scan.outages[row].length, time
            _name_new_levels(track.event, scan)
            track.last_flag = last
    yield from ended_by(len(rows) - 1)
    track.last_flag -= len(rows)
    track.last_warning, track.warning_began = int(warned[-1]) - len(rows), int(began[-1]) - len(rows)
    track.warning_time = int(began_time[-1])


def _goes_on(event: Event, distance: int, blamed: int) -> bool:
    return distance <= max(2 * event.flagged, SHORTEST_LULL) or blamed in leading_columns(event.totals[None, SHARE])


def _warnings(track: _Track, scan: Scan, rows: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, ...]:
    """The last warning before these rows and each among them, with the position and time at which its run began."""
    here = np.flatnonzero(scan.warnings[rows])
    warned = np.append(track.last_warning, here)
    begins = np.append(True, np.diff(warned) > _WARNING_LULL)
    run_start = np.maximum.accumulate(np.arange(len(warned)) * begins)
    return (
        warned,
        np.append(track.warning_began, here)[run_start],
        np.append(track.warning_time, times[here])[run_start],
    )


def _name_new_levels(event: Event, scan: Scan) -> None:
    rows = event.strongest[ROW].astype(np.int64) - scan.first_row
    for j in np.flatnonzero((event.strongest[OBSERVED] < 0) & (rows >= 0)):
        if (column := scan.schema.features[j]).levels is not None:
            event.new_levels[column.name] = str(scan.recording.written(column.name, rows[j : j + 1])[0])
