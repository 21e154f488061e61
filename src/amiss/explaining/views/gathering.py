"""One pass over the blocks of a scan, for all that its figures show."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from amiss.columns.schema import Schema
from amiss.explaining.views.close_ups import Signal, signals
from amiss.explaining.views.listing import listed_rows, rows_listed
from amiss.explaining.views.relationships import parting
from amiss.explaining.views.sample import sampled_rows
from amiss.explaining.views.scores import heat_points, limits_and_heights, score_points
from amiss.explaining.views.thinning import on_the_clock, run_size
from amiss.scoring.scan import Scan
from amiss.scoring.scorer import Scorer

MOST_FINDINGS = 12
"""How many rows or events are shown in full."""
_MOST_EVENTS = _MOST_SCORES = 20_000


@dataclass
class ScanView:
    summary: dict[str, Any]
    schema: Schema
    events: pl.DataFrame
    """The worst first. Empty for a table."""
    scorers: list[Scorer] = field(default_factory=list)
    points: pl.DataFrame = field(default_factory=pl.DataFrame)
    heat: pl.DataFrame = field(default_factory=pl.DataFrame)
    close_ups: dict[int, dict[str, Signal]] = field(default_factory=dict)
    """By the place of the event in the summary, then by column."""
    parting: dict[str, Any] | None = None
    listed: list[dict[str, Any]] = field(default_factory=list)
    sample: pl.DataFrame = field(default_factory=pl.DataFrame)
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Of evenly spaced rows, so unlike `points` they show what is common."""

    @classmethod
    def of(
        cls, blocks: Iterable[Scan], schema: Schema, summary: dict[str, Any], events: pl.DataFrame | None
    ) -> "ScanView":
        worst = pl.DataFrame()
        if events is not None:
            worst = events.sort("p_value", "peak_score", descending=[False, True]).head(_MOST_EVENTS)
            worst = worst.with_columns(on_the_clock(worst[name]) for name in ("start", "end"))
        view = cls(summary, schema, worst)
        for scan in blocks:
            view._add(scan)
        view.listed.sort(key=lambda row: (row["p_value"], -row["score"]))
        found = {finding["row"] for finding in summary["findings"][:MOST_FINDINGS]}
        most = rows_listed(len(schema.features))
        view.listed = [row for place, row in enumerate(view.listed) if place < most or row["row"] in found]
        return view

    @property
    def axis(self) -> str:
        """What the rows are drawn along: "time" where it runs forward, give or take a change of clocks, else "row"."""
        if "time" not in self.points.columns:
            return "row"
        times = self.points["time"].drop_nulls().to_physical().to_numpy().astype(np.float64)
        forward = len(times) > 1 and (np.maximum.accumulate(times) - times).max() < 0.05 * np.ptp(times)
        return "time" if forward else "row"

    def _add(self, scan: Scan) -> None:
        def own(rows: Any) -> np.ndarray:
            rows = np.asarray(rows, np.intp) - scan.first_row
            return rows[(rows >= 0) & (rows < len(scan.scores))]

        known = {id(scorer): scorer for scorer in (*self.scorers, *(s.scorer for s in scan.stretches)) if scorer}
        self.scorers = list(known.values())
        total, (limits, heights) = self.summary["rows"], limits_and_heights(scan)
        if not self.schema.series:
            found = own([finding["row"] for finding in self.summary["findings"][:MOST_FINDINGS]])
            listed = listed_rows(scan, found)
            keep = own([row["row"] for row in listed])
            self.listed += listed
            self.sample = pl.concat([self.sample, sampled_rows(scan, heights, total, keep)])
        else:
            keep = own(self.events["peak_row"])
            self.heat = pl.concat([self.heat, heat_points(scan, heights, total)])
            for place, event in enumerate(self.summary["events"][:MOST_FINDINGS]):
                earlier = self.close_ups.setdefault(place, {})
                for signal in signals(scan, heights, event):
                    name = signal.column.name
                    earlier[name] = earlier[name].followed_by(signal) if name in earlier else signal
            for row in own(self.events["peak_row"][:1]):
                self.parting = parting(scan, int(row))
        self.points = pl.concat([self.points, score_points(scan, limits, heights, total, keep)])
        spaced = slice(None, None, run_size(total, _MOST_SCORES))
        self.scores = np.r_[self.scores, scan.scores[spaced][~scan.unjudged[spaced]]]
