"""Events as the table that users get."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from amiss.columns.schema import Column
from amiss.explaining.event_tracking import (
    ABSENT,
    EXPECTED,
    LAST_REPEATED,
    NOVELTY,
    OBSERVED,
    REPEATED,
    SHARE,
    Event,
    EventTracker,
)
from amiss.explaining.reasons import (
    NOTHING_STANDS_OUT,
    cell_phrases,
    leading_columns,
    level_names,
    outage_phrase,
    parting_phrase,
    severities,
    time_texts,
    unknown_group_phrase,
)
from amiss.numerics.windows import NO_TIME
from amiss.runtime.forks import require_working_polars
from amiss.scoring.scanner import Scan
from amiss.scoring.scorer import Scorer

# A sensor is stuck when so many repeats would have come by chance less often than this.
_STUCK_CHANCE = 1e-3
_RESTING = 0.05
_FIELDS = {
    "start_row": pl.Int64,
    "end_row": pl.Int64,
    "start": pl.Int64,
    "end": pl.Int64,
    "peak_row": pl.Int64,
    "peak_score": pl.Float64,
    "p_value": pl.Float64,
    "flagged": pl.Int64,
}


class EventLog:
    """Takes the batches of a scan in order, and keeps only the table of their events."""

    def __init__(self) -> None:
        require_working_polars()
        self._tracker = EventTracker()
        self._scorers: dict[str, Scorer | None] = {}
        self._ended: list[pl.DataFrame] = []
        self._open = pl.DataFrame()

    def add(self, scan: Scan) -> None:
        self._scorers |= scan.scorers
        changes = self._tracker.feed(scan)
        ended = [change.event for change in changes if change.kind == "event_end" and change.event]
        self._ended.append(event_table(ended, scan, self._scorers))
        self._open = event_table(self._tracker.open_events(), scan, self._scorers)

    def table(self) -> pl.DataFrame:
        return pl.concat([*self._ended, self._open], how="diagonal").sort("start_row")


def worst_events(events: pl.DataFrame, count: int) -> pl.DataFrame:
    """The one order in which every output lists and numbers them: by the peak's p-value, but a long event gains."""
    weighed = pl.col("p_value") / pl.col("flagged") ** 2
    order = events.sort(weighed, "peak_score", "flagged", "start_row", descending=[False, True, True, False])
    return order.head(min(count, len(events)))


def event_table(events: list[Event], scan: Scan, scorers: Mapping[str, Scorer | None]) -> pl.DataFrame:
    """`scan` is any batch of the series. `p_value` is the peak's."""
    table = pl.DataFrame({name: [getattr(event, name) for event in events] for name in _FIELDS}, _FIELDS)
    table = table.with_columns(scan.recording.as_times(table[name]) for name in ("start", "end"))
    if scan.schema.by is not None:
        table = table.with_columns(group=pl.Series([event.group for event in events], dtype=pl.String))
    rows, scores, p_values = (table[name].to_numpy() for name in ("peak_row", "peak_score", "p_value"))
    clear = scan.are_clear(
        rows, scores, p_values, [scorers.get(event.group) for event in events], np.arange(len(events))
    )
    kinds, columns, sentences = _accounts(events, scan, scorers)
    table = table.with_columns(
        kind=pl.Series(kinds, dtype=pl.String),
        columns=pl.Series(columns, dtype=pl.List(pl.String)),
        reason=pl.Series(sentences, dtype=pl.String),
        severity=severities(np.ones(len(events), bool), clear),
    )
    if any(scorer is not None and scorer.warning is not None for scorer in scorers.values()):
        warned = pl.Series([event.warning_time for event in events], dtype=pl.Int64)
        table = table.with_columns(
            warned_at=scan.recording.as_times(warned),
            warning_lead_rows=pl.Series([event.warning_rows for event in events], dtype=pl.Int64),
        )
    return table


def _accounts(
    events: list[Event], scan: Scan, scorers: Mapping[str, Scorer | None]
) -> tuple[list[str], list[list[str]], list[str]]:
    """Each event's kind, responsible columns and reason."""
    if not events:
        return [], [], []
    schema, features = scan.schema, scan.schema.features
    leading = leading_columns(np.array([event.totals[SHARE] for event in events]))
    phrases: dict[tuple[int, int], str] = {}
    states: dict[tuple[int, int], str] = {}
    for j in np.unique(leading[leading >= 0]).tolist():
        at = np.flatnonzero((leading == j).any(axis=1)).tolist()
        own = [_state(events[i], j, features[j], scorers[events[i].group]) for i in at]
        texts = _event_phrases([events[i] for i in at], j, own, scan)
        phrases |= {(i, j): text for i, text in zip(at, texts, strict=True)}
        states |= {(i, j): state for i, state in zip(at, own, strict=True)}
    kinds, names, sentences = [], [], []
    for i, event in enumerate(events):
        named, scorer = [j for j in leading[i].tolist() if j >= 0], scorers.get(event.group)
        parts = [phrases[i, j] for j in named]
        if scorer is not None and named and states[i, named[0]] == "anomaly":
            parts[0] = parting_phrase(scorer, features, named[0]) or parts[0]
        kind = "new group" if scorer is None else states[i, named[0]] if named else "anomaly"
        if event.outage:
            (end,) = time_texts(scan.recording, np.array([event.outage_end]))
            parts.insert(0, f"{outage_phrase(scan.recording, event.outage)}, until {end}")
        kinds.append("outage" if event.outage else kind)
        names.append([features[j].name for j in named])
        fallback = NOTHING_STANDS_OUT if scorer else unknown_group_phrase(schema.by, event.group)
        sentences.append("; ".join(parts) or fallback)
    return kinds, names, sentences


def _state(event: Event, j: int, column: Column, scorer: Scorer | None) -> str:
    absent, repeated = event.totals[[ABSENT, REPEATED], j]
    if 2 * absent >= event.flagged:
        return "outage"
    if scorer is None or column.levels is not None or 2 * repeated < event.flagged or repeated < 3:
        return "anomaly"
    # Where a column often rests, as a pump's flow does at zero, resting is not being stuck.
    usual, (lowest, highest) = scorer.profile.repeats[j], scorer.profile.marks[j, [2, -3]]
    if usual > _RESTING and not lowest < event.strongest[LAST_REPEATED, j] < highest and lowest < highest:
        return "anomaly"
    return "stuck" if usual < 0.5 and usual**repeated < _STUCK_CHANCE else "anomaly"


def _event_phrases(events: list[Event], j: int, states: list[str], scan: Scan) -> list[str]:
    column = scan.schema.features[j]
    strongest = np.array([event.strongest[:, j] for event in events]).T
    stuck = np.array(states) == "stuck"
    observed = np.where(stuck, strongest[LAST_REPEATED], strongest[OBSERVED])
    expected = np.where(stuck & (observed != strongest[OBSERVED]), np.nan, strongest[EXPECTED])
    novel = np.where(stuck, 0, strongest[NOVELTY]).astype(np.int8)
    written = None
    if column.levels is not None:
        new = np.array([event.new_levels.get(column.name, "") for event in events], object)
        written = np.where(observed < 0, new, level_names(column, observed))
    verbs = np.where(stuck, "stayed at ", "read " if column.levels is None else "was ").astype(object)
    micros = np.array([NO_TIME if event.worst_times is None else event.worst_times[j] for event in events])
    timed, times = ~stuck & (micros != NO_TIME), np.full(len(events), "", object)
    times[timed] = " at " + time_texts(scan.recording, micros[timed])
    texts = cell_phrases(column, observed, expected, novel, written, scan.known_normal, verbs, times)
    return [f"{column.name} had no values" if s == "outage" else text for s, text in zip(states, texts, strict=True)]
