"""All that a scan's figures show, gathered in the same pass over its batches as its summary."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from amiss.columns.schema import Schema
from amiss.explaining.event_table import worst_events
from amiss.report.views.close_ups import Signal, signals
from amiss.report.views.listing import listed_rows, rows_listed, worst_first
from amiss.report.views.points import (
    heat_points,
    limits_and_heights,
    on_the_clock,
    score_points,
    thinned_heat,
    thinned_points,
)
from amiss.report.views.relationships import parting
from amiss.scoring.scanner import Scan
from amiss.scoring.scorer import Scorer

MOST_FINDINGS = 12
"""How many rows or events are shown in full."""
_MOST_EVENTS = 10_000


class ScanView:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.summary: dict[str, Any] = {}
        self.scorers: list[Scorer] = []
        self.events = pl.DataFrame()
        """The worst first."""
        self.listed: list[dict[str, Any]] = []
        self.parting: dict[str, Any] | None = None
        self._points: list[pl.DataFrame] = []
        self._heat: list[pl.DataFrame] = []
        self._close_ups: dict[int, dict[str, Signal]] = {}

    def add(self, scan: Scan, summary: dict[str, Any], events: pl.DataFrame | None) -> None:
        """`summary` and `events` are those of the batches so far, this one included."""
        self.summary = summary
        known = {
            id(scorer.profile): scorer for scorer in (*self.scorers, *(s.scorer for s in scan.stretches)) if scorer
        }
        self.scorers = list(known.values())
        limits, heights = limits_and_heights(scan)
        if events is None:
            self._add_rows(scan)
        else:
            self._add_events(scan, heights, events)
        self._points.append(score_points(scan, limits, heights, _within(scan, self._named_rows)))

    def _add_rows(self, scan: Scan) -> None:
        found = [finding["row"] for finding in self.summary["findings"][:MOST_FINDINGS]]
        most = rows_listed(len(self.schema.features))
        to_beat = self.listed[most - 1] if len(self.listed) >= most else None
        rows = sorted(self.listed + listed_rows(scan, _within(scan, found), to_beat), key=worst_first)
        self.listed = rows[:most] + [row for row in rows[most:] if row["row"] in found]

    def _add_events(self, scan: Scan, heights: np.ndarray, events: pl.DataFrame) -> None:
        worst = worst_events(events, _MOST_EVENTS)
        self.events = worst.with_columns(on_the_clock(worst[name]) for name in ("start", "end"))
        self._heat.append(heat_points(scan, heights))
        self._close_ups = {event["start_row"]: self._close_ups.get(event["start_row"], {}) for event in self.shown}
        for event in self.shown:
            earlier = self._close_ups[event["start_row"]]
            for signal in signals(scan, heights, event):
                name = signal.column.name
                earlier[name] = earlier[name].followed_by(signal) if name in earlier else signal
        for row in _within(scan, worst["peak_row"][:1]):
            self.parting = parting(scan, int(row))

    @property
    def shown(self) -> list[dict[str, Any]]:
        """The events that are shown in full."""
        return self.summary.get("events", [])[:MOST_FINDINGS]

    def close_up(self, event: dict[str, Any]) -> list[Signal]:
        found = self._close_ups[event["start_row"]]
        return [found[name] for name in event["columns"] if name in found]

    @property
    def _named_rows(self) -> list[int]:
        return self.events["peak_row"].to_list() if self.schema.series else [row["row"] for row in self.listed]

    @cached_property
    def points(self) -> pl.DataFrame:
        return thinned_points(self._points, self.summary["rows"], self._named_rows)

    @cached_property
    def heat(self) -> pl.DataFrame:
        return thinned_heat(self._heat, self.summary["rows"])

    @cached_property
    def axis(self) -> str:
        """What the rows are drawn along: "time" where it runs forward, give or take a change of clocks, else "row"."""
        if "time" not in self.points.columns:
            return "row"
        times = self.points["time"].drop_nulls().to_physical().to_numpy().astype(np.float64)
        forward = len(times) > 1 and (np.maximum.accumulate(times) - times).max() < 0.05 * np.ptp(times)
        return "time" if forward else "row"


def _within(scan: Scan, rows: Any) -> np.ndarray:
    """Those of the input's `rows` that lie in this batch, counted from its first."""
    rows = np.asarray(rows, np.intp) - scan.first_row
    return rows[(rows >= 0) & (rows < len(scan.scores))]
