"""A scan as plain data. The terminal, the JSON and the page all draw on it."""

from typing import Any

import numpy as np
import polars as pl

from amiss.calibration.verdict import lasts_beyond_chance, more_than_chance
from amiss.columns.description import describe_reading, merged_reading, plain_time
from amiss.columns.schema import Column, Schema
from amiss.explaining.event_table import worst_events
from amiss.explaining.worst import findings, merged_findings
from amiss.numerics.rolling import runs_of
from amiss.numerics.windows import NO_TIME, is_clock_change
from amiss.scoring.scanner import Scan
from amiss.scoring.scorer import Scorer

NOTHING_UNUSUAL = "nothing unusual"
UNUSUAL = "unusual"
_GROUPS_NAMED = 5
_NEARLY_ALL, _FEWEST_ROWS = 0.9, 20


class Totals:
    """The counts behind the verdict, added up batch by batch."""

    def __init__(self) -> None:
        self.flagged = self.clear = self.judged = self.unjudged = self.longest = 0
        self.rate = 0.0
        self.scorers: dict[int, Scorer] = {}

    def add(self, scan: Scan) -> None:
        self.flagged += int(scan.flags.sum())
        self.judged += int((~scan.unjudged).sum())
        self.unjudged += int(scan.unjudged.sum())
        self.clear, self.rate = self.clear + int(scan.clear.sum()), scan.rate
        for stretch in scan.stretches if scan.schema.series else ():
            firsts, lasts = runs_of(scan.flags[stretch.judged_rows])
            self.longest = int((lasts - firsts).max(initial=self.longest))
        self.scorers |= {id(s.scorer.profile): s.scorer for s in scan.stretches if s.scorer is not None}

    @property
    def verdict(self) -> str:
        # A series' flags come in runs, and a run is one piece of evidence.
        run = max((scorer.profile.autocorrelation_times[-1] for scorer in self.scorers.values()), default=1.0)
        calibration_rows = sum(scorer.calibration.count for scorer in self.scorers.values())
        unusual = self.clear or more_than_chance(self.flagged, max(self.judged, 1), self.rate, calibration_rows, run)
        return UNUSUAL if unusual or lasts_beyond_chance(self.longest, self.judged, self.rate, run) else NOTHING_UNUSUAL


class Summariser:
    """Takes the batches of a scan in order, in bounded memory."""

    def __init__(self, schema: Schema, known_normal: bool, top: int, per_cluster: bool) -> None:
        self.schema, self.known_normal, self.top, self.per_cluster = schema, known_normal, top, per_cluster
        self.totals = Totals()
        self._reading: dict[str, Any] = {}
        self._new_groups: dict[str, None] = {}
        self._findings: list[dict[str, Any]] = []

    def add(self, scan: Scan) -> None:
        self.totals.add(scan)
        reading = describe_reading(scan.recording, self.schema)
        reading["problems"] += _group_problems(scan) + time_problems(scan)
        self._new_groups |= {s.group: None for s in scan.stretches if s.unknown and s.scorer is not None}
        self._reading = merged_reading(self._reading, reading)
        worst = findings(scan, self.top, self.per_cluster)
        if scan.first_row:
            worst = merged_findings(self._findings + worst, self.top, self.per_cluster, self.schema.series)
        self._findings = worst

    def summary(self, events: pl.DataFrame | None) -> dict[str, Any]:
        totals = self.totals
        summary: dict[str, Any] = self._reading | {
            "method": describe_method(list(totals.scorers.values()), self.schema),
            "reference": self.known_normal,
            "false_alarm_rate": totals.rate,
            "verdict": totals.verdict,
            "flagged": totals.flagged,
            "clear": totals.clear,
            "expected_by_chance": totals.rate * totals.judged,
            "differs_throughout": self.known_normal
            and totals.flagged >= max(_NEARLY_ALL * totals.judged, _FEWEST_ROWS),
            "not_judged": totals.unjudged,
            "findings": self._findings,
        }
        if self._new_groups:
            message = new_groups_phrase(self.schema, list(self._new_groups))
            summary["problems"] = [{"message": message, "line": None}, *summary["problems"]]
        if events is not None:
            worst = worst_events(events, self.top).to_dicts()
            summary["event_count"] = len(events)
            summary["events"] = [{key: plain_time(value) for key, value in event.items()} for event in worst]
        return summary


def _group_problems(scan: Scan) -> list[dict[str, Any]]:
    judged = {stretch.group for stretch in scan.stretches if stretch.scorer is not None}
    problems = {}
    for stretch in scan.stretches:
        if stretch.group not in judged:
            why = "is not in the model, so its rows are flagged"
            if not stretch.unknown:
                why = "had too few rows to learn from, so it is not judged"
            problems[stretch.group] = {"message": f"{scan.schema.by} {stretch.group!r} {why}", "line": None}
    return list(problems.values())


def new_groups_phrase(schema: Schema, groups: list[str]) -> str:
    more = f" and {len(groups) - _GROUPS_NAMED:,} more" if len(groups) > _GROUPS_NAMED else ""
    names = f"{schema.by} {', '.join(map(repr, groups[:_GROUPS_NAMED]))}{more}"
    return f"{names}: not in the model, so judged against all groups together"


def describe_method(scorers: list[Scorer], schema: Schema) -> dict[str, Any]:
    if not scorers:
        return {"name": None, "models": 0}
    method = scorers[0].method
    # A pool has learned from the rows of all groups.
    counted = [scorer for scorer in scorers if scorer.is_pooled] or scorers
    wild = np.sum([scorer.encoder.gross_outliers for scorer in counted], axis=0) * (not method.sets_own_limit)
    facts: dict[str, Any] = {
        "name": scorers[0].own_method.name,
        "models": len(scorers),
        "training_rows": sum(scorer.training_rows for scorer in counted),
        "fitted_rows": sum(scorer.fitted_rows for scorer in counted),
        "left_out": sum(scorer.left_out for scorer in counted),
        "wild_values": {c.name: int(count) for c, count in zip(schema.features, wild, strict=True) if count},
        "learned": method.describe() if len(scorers) == 1 else {},
    }
    if "centres" in facts["learned"]:
        centres = scorers[0].encoder.decode(facts["learned"]["centres"])
        facts["learned"]["centres"] = [
            {column.name: _cell(column, cell) for column, cell in zip(schema.features, centre, strict=True)}
            for centre in centres.tolist()
        ]
    return facts


def _cell(column: Column, cell: float) -> float | str | None:
    if not np.isfinite(cell):
        return None
    return cell if column.levels is None else column.levels[int(cell)]


def time_problems(scan: Scan) -> list[dict[str, Any]]:
    recording = scan.recording
    if recording.times is None or recording.time is None:
        return []
    steps, usual = np.zeros((2, len(recording)), np.int64)
    compared, restarted = np.zeros((2, len(recording)), bool)
    for stretch in scan.stretches:
        times, own = stretch.timeline.times, slice(stretch.lead_in, None)
        if times is not None and (starts := stretch.timeline.starts) is not None:
            previous, rows = stretch.timeline.before.time, stretch.judged_rows
            steps[rows] = np.diff(times, prepend=times[0] if previous == NO_TIME else previous)[own]
            new_file = np.diff(np.searchsorted(recording.table.first_rows, stretch.rows, "right"), prepend=0) > 0
            new_file[0] |= previous == NO_TIME
            usual[rows], compared[rows], restarted[rows] = stretch.timeline.step, ~new_file[own], starts[own]
    untimed = recording.times == NO_TIME
    compared &= ~untimed
    clock_change = compared & is_clock_change(recording.times, steps, usual) & recording.time.dtype.is_temporal()
    compared &= ~clock_change
    kinds = {
        "a gap in time, after which the series starts afresh": compared & restarted & (steps > 0),
        "a step back in time, after which the series starts afresh": compared & (steps < 0),
        "a time that repeats the one before; both rows are scored": compared & (steps == 0),
        "the clock changes by an hour, as for summer time": clock_change,
        "a row without a time, taken as at the time before": untimed,
    }
    return [_problem(scan, what, np.flatnonzero(rows)) for what, rows in kinds.items() if rows.any()]


def _problem(scan: Scan, what: str, rows: np.ndarray) -> dict[str, Any]:
    lines, first = scan.recording.table.lines, int(rows[0])
    where = f"row {first + scan.first_row}: " if lines is None else ""
    more = f" (and {len(rows) - 1:,} more like it)" if len(rows) > 1 else ""
    return {"message": where + what + more, "line": None if lines is None else int(lines[first])}
