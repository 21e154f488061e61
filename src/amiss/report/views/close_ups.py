"""An event's responsible signals, beside what was expected of them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from amiss.columns.schema import Column
from amiss.explaining.attribution import attribute
from amiss.report.views.points import peaks, places, run_size
from amiss.scoring.scanner import Scan

_LEAST_MARGIN = 40
_RUNS = 300
# Each scattered row that is explained brings its history along, so a very long event gets few.
_LONG_EVENT, _RUNS_OF_LONG_EVENT = 20_000, 50


class Signal(NamedTuple):
    column: Column
    observed: pl.DataFrame
    expected: pl.DataFrame
    """Both have `places` and a `value`; this also has the `gap` from it to what was observed."""
    normal: list[float] | None
    """The range of all but the outer 1% of normal values on each side."""

    def followed_by(self, later: "Signal") -> "Signal":
        observed, expected = pl.concat([self.observed, later.observed]), pl.concat([self.expected, later.expected])
        return self._replace(observed=observed, expected=expected)


def signals(scan: Scan, heights: np.ndarray, event: dict[str, Any]) -> Iterator[Signal]:
    """The part of the event, and of a margin around it, that lies in this batch."""
    stretches = [stretch for stretch in scan.stretches if stretch.group == event.get("group", "")]
    first, last = event["start_row"] - scan.first_row, event["end_row"] - scan.first_row
    if not stretches or last < 0 or first >= len(heights):
        return
    own = stretches[0].rows if len(stretches) == 1 else np.concatenate([s.judged_rows for s in stretches])
    start, stop = own.searchsorted([first, last + 1])
    margin = max(_LEAST_MARGIN, (stop - start) // 2)
    rows = own[max(0, start - margin) : stop + margin]
    length = max(len(rows), last - first) if first < 0 or last >= len(heights) else len(rows)
    explained = rows[peaks(heights[rows], run_size(length, 2 * _RUNS if length < _LONG_EVENT else _RUNS_OF_LONG_EVENT))]
    _, observed, expected, *_ = attribute(scan, explained)
    expected[scan.unjudged[explained]] = np.nan
    scorer = scan.stretches[scan.stretch_of[own[min(start, len(own) - 1)]]].scorer
    names, size = [column.name for column in scan.schema.features], run_size(length, _RUNS)
    for j in map(names.index, event["columns"]):
        column, cells = scan.schema.features[j], scan.recording.columns[j][rows].astype(np.float64)
        drawn = np.union1d(peaks(cells, size), peaks(-cells, size))
        yield Signal(
            column,
            places(scan, rows[drawn]).with_columns(value=cells[drawn]),
            places(scan, explained)
            .with_columns(value=expected[:, j])
            .with_columns(gap=pl.Series(observed[:, j]) - pl.col("value")),
            None if scorer is None or column.levels else scorer.profile.marks[j, [1, -2]].tolist(),
        )
