"""A scan as plain data. The terminal, the JSON and the page all draw on it."""

from typing import Any

import numpy as np
import polars as pl

from amiss.calibration.verdict import beyond_chance, lasts_beyond_chance
from amiss.columns.schema import Schema
from amiss.explaining.events import worst_events
from amiss.explaining.learned import describe_method
from amiss.explaining.reading import describe_reading, merged_reading, plain_time
from amiss.explaining.timing import time_problems
from amiss.explaining.worst import findings, merged_findings
from amiss.scoring.scan import Scan
from amiss.scoring.scorer import Scorer

NOTHING_UNUSUAL = "nothing unusual"
UNUSUAL = "unusual"


class Totals:
    """The counts behind the verdict, added up block by block."""

    def __init__(self) -> None:
        self.flagged = self.judged = self.unjudged = self.longest = 0
        self.smallest_p, self.rate = 1.0, 0.0
        self.scorers: dict[int, Scorer] = {}

    def add(self, scan: Scan) -> None:
        self.flagged += int(scan.flags.sum())
        self.judged += int((~scan.unjudged).sum())
        self.unjudged += int(scan.unjudged.sum())
        self.smallest_p, self.rate = min(self.smallest_p, float(scan.p_values.min())), scan.rate
        for stretch in scan.stretches if scan.schema.series else ():
            passed = np.flatnonzero(np.r_[True, ~scan.flags[stretch.judged_rows], True])
            self.longest = max(self.longest, int(np.diff(passed).max()) - 1)
        self.scorers |= {id(s.scorer): s.scorer for s in scan.stretches if s.scorer is not None}

    @property
    def verdict(self) -> str:
        # A series' flags come in runs, and a run is one piece of evidence.
        run = max((scorer.baseline.persistence[-1] for scorer in self.scorers.values()), default=1.0)
        calibration_rows = sum(scorer.calibration.count for scorer in self.scorers.values())
        unusual = beyond_chance(self.flagged, max(self.judged, 1), self.smallest_p, self.rate, calibration_rows, run)
        return UNUSUAL if unusual or lasts_beyond_chance(self.longest, self.judged, self.rate, run) else NOTHING_UNUSUAL


class Summariser:
    """Takes the blocks of a scan in order, in bounded memory."""

    def __init__(self, schema: Schema, known_normal: bool, top: int, per_cluster: bool) -> None:
        self.schema, self.known_normal, self.top, self.per_cluster = schema, known_normal, top, per_cluster
        self.totals = Totals()
        self._reading: dict[str, Any] = {}
        self._findings: list[dict[str, Any]] = []

    def add(self, scan: Scan) -> None:
        self.totals.add(scan)
        reading = describe_reading(scan.recording, self.schema)
        reading["problems"] += _group_problems(scan) + time_problems(scan)
        self._reading = merged_reading(self._reading, reading)
        worst = findings(scan, self.top, self.per_cluster)
        if scan.first_row:
            worst = merged_findings(self._findings + worst, self.top, self.per_cluster, self.schema.series)
        self._findings = worst

    def summary(self, events: pl.DataFrame | None) -> dict[str, Any]:
        totals = self.totals
        summary = self._reading | {
            "method": describe_method(list(totals.scorers.values()), self.schema),
            "reference": self.known_normal,
            "false_alarm_rate": totals.rate,
            "verdict": totals.verdict,
            "flagged": totals.flagged,
            "expected_by_chance": totals.rate * totals.judged,
            "not_judged": totals.unjudged,
            "findings": self._findings,
        }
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
