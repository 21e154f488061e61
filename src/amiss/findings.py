import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from amiss.errors import AmissError, require_count
from amiss.explaining import tables
from amiss.explaining.events import EventLog
from amiss.explaining.summary import Summariser, Totals
from amiss.explaining.views.gathering import ScanView
from amiss.report.text.scan import scan_text
from amiss.scoring.scan import Scan
from amiss.storage.outputs import check_outputs
from amiss.storage.tables import write_tables

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from amiss.model import Model
    from amiss.report.charts.chart import Chart

Path = str | os.PathLike[str]


class Findings:
    """The result of a scan. Tables are polars DataFrames; explanations are computed when asked for.

    An input too large for memory is read again, a block at a time, for each thing that is asked.
    """

    def __init__(self, model: "Model", blocks: Iterable[Scan], asked: Mapping[str, Any], inputs: Iterable[Any]) -> None:
        self.model = model
        self.asked = dict(asked)
        """The options of this scan that the model does not hold; a report says how to repeat it."""
        self._blocks, self._inputs = blocks, inputs
        self._events: pl.DataFrame | None = None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """One row for each input row, in input order."""
        return _joined(map(tables.row_table, self._blocks))

    @cached_property
    def verdict(self) -> str:
        """Either "nothing unusual", when the flags are what chance would give, or "unusual"."""
        totals = Totals()
        for scan in self._blocks:
            totals.add(scan)
        return totals.verdict

    @property
    def events(self) -> pl.DataFrame:
        """A series' flagged rows, merged into periods."""
        if not self.model.schema.series:
            raise AmissError("A plain table has no events. Scan it as a series, with time=.")
        if self._events is None:
            log = EventLog()
            for scan in self._blocks:
                log.add(scan)
            self._events = log.table()
        return self._events

    def top(self, n: int = 10, per_cluster: bool = False) -> pl.DataFrame:
        """The `n` most unusual rows, overall or of each cluster, with their reasons and values."""
        require_count("The number of findings", n, least=0)
        worst = _joined(tables.top_table(scan, n, per_cluster) for scan in self._blocks)
        worst = worst.sort("p_value", "score", descending=[False, True], maintain_order=True)
        n = min(n, len(worst))
        if not per_cluster:
            return worst.head(n)
        return worst.filter(pl.int_range(pl.len()).over("cluster") < n).sort("cluster", maintain_order=True)

    def explain(self, rows: Any) -> pl.DataFrame:
        """For these row numbers: each column's observed and expected value and its share, largest first.

        `observed` and `expected` are numbers, or text if any scored column is a category.
        """
        asked = np.asarray(rows).ravel()
        if len(asked) and asked.dtype.kind not in "iu":
            raise AmissError("Rows are named by whole numbers. Give those of the column `row`.")
        distinct, place = np.unique(asked.astype(np.int64), return_index=True)
        parts, count = [], 0
        for scan in self._blocks:
            count += len(scan.scores)
            own = distinct[(distinct >= scan.first_row) & (distinct < count)]
            parts.append(tables.explanation_table(scan, own - scan.first_row))
        if len(distinct) and (distinct[0] < 0 or distinct[-1] >= count):
            raise AmissError(f"Some of those rows do not exist. Give row numbers from 0 to {count - 1}.")
        table = _joined(parts)
        as_asked = pl.lit(pl.Series(place[distinct.searchsorted(table["row"].to_numpy())]))
        return table.sort(as_asked, "share", descending=[False, True], maintain_order=True)

    def contributions(self) -> pl.DataFrame:
        """Rows × scored columns: each column's error."""
        return _joined(map(tables.contribution_table, self._blocks))

    def write(self, path: Path) -> None:
        """`rows`, and a `reason` for the flagged ones, as .csv, .parquet or .jsonl."""
        check_outputs([path], self._inputs)
        write_tables(tables.tables_to_write(self._blocks), path)

    def summary(
        self, top: int = 10, per_cluster: bool = False, write_to: Path | None = None, report_to: Path | None = None
    ) -> dict[str, Any]:
        """What `amiss scan --json` prints. The same pass over the input can also do `write` and `report`."""
        check_outputs([write_to, report_to], self._inputs)
        if report_to is None:
            return self._summarise(top, per_cluster, write_to, None)
        from amiss.report.page import scan_page, write_page

        summary = self._summarise(top, per_cluster, write_to, view := ScanView(self.model.schema))
        asked = self.asked | {"false_alarm_rate": summary["false_alarm_rate"]}
        write_page(scan_page(view, self.model.commands("scan", summary["source"], asked)), report_to)
        return summary

    def report(self, path: Path, top: int = 10) -> None:
        """One HTML page that opens offline."""
        self.summary(top, report_to=path)

    def plot(self, name: str = "scores") -> "Figure":
        """One of `plots`."""
        from amiss.report.charts.chart import chosen_figure

        return chosen_figure(self._charts(), name)

    def plots(self) -> dict[str, "Figure"]:
        """The report's figures by name, as Plotly figures."""
        return {name: chart.figure() for name, chart in self._charts().items()}

    def _charts(self) -> dict[str, "Chart"]:
        from amiss.report.charts.scan import scan_charts

        self._summarise(10, False, None, view := ScanView(self.model.schema))
        return scan_charts(view)

    def _summarise(self, top: int, per_cluster: bool, write_to: Path | None, view: ScanView | None) -> dict[str, Any]:
        require_count("The number of findings", top, least=0)
        summariser = Summariser(self.model.schema, self.model.known_normal, top, per_cluster)
        log = EventLog() if self.model.schema.series and self._events is None else None

        def add(scan: Scan) -> Scan:
            summariser.add(scan)
            if log is not None:
                log.add(scan)
            if view is not None:
                events = self._events if log is None else log.table()
                view.add(scan, summariser.summary(events), events)
            return scan

        blocks = map(add, self._blocks)
        if write_to is not None:
            write_tables(tables.tables_to_write(blocks), write_to)
        for _ in blocks:
            pass
        self._events = self._events if log is None else log.table()
        return summariser.summary(self._events)

    def _repr_html_(self) -> str:
        from amiss.report.page import notebook_view

        return notebook_view(self.summary(5))

    def __repr__(self) -> str:
        return scan_text(self.summary(5))


def _joined(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    first, *rest = frames
    return pl.concat([first, *rest], how="diagonal_relaxed") if rest else first
