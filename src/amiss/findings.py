"""The result of a scan."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import polars as pl

from amiss.errors import AmissError, require_count
from amiss.explaining import result_tables
from amiss.explaining.event_table import EventLog
from amiss.explaining.summary import Summariser, Totals
from amiss.report.repeating import model_commands
from amiss.report.terminal import scan_text
from amiss.scoring.fitted import Fitted
from amiss.scoring.scanner import Scan
from amiss.storage.outputs import check_outputs, write_tables

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from amiss.report.charts.chart import Chart
    from amiss.report.views.gathering import ScanView

Place = str | os.PathLike[str]
ModelType = TypeVar("ModelType", bound=Fitted)


class Findings(Generic[ModelType]):
    """The result of a scan. Tables are polars DataFrames; explanations are computed when asked for.

    An input too large for memory is read again, a part at a time, for each thing that is asked.

    >>> from amiss import samples, scan
    >>> scan(samples.faulty_orders()).rows.columns
    ['row', 'score', 'p_value', 'is_anomaly', 'severity']
    """

    def __init__(
        self, model: ModelType, scans: Iterable[Scan], asked: Mapping[str, Any], inputs: tuple[Path, ...]
    ) -> None:
        self.model = model
        self._asked = dict(asked)
        """The options of this scan that the model does not hold; a report says how to repeat it."""
        self._scans, self._inputs = scans, model._inputs + inputs
        self._events: pl.DataFrame | None = None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """One row for each input row, in input order."""
        return _joined(map(result_tables.row_table, self._scans))

    @cached_property
    def verdict(self) -> str:
        """Either "nothing unusual", when the flags are what chance would give, or "unusual"."""
        totals = Totals()
        for scan in self._scans:
            totals.add(scan)
        return totals.verdict

    @property
    def events(self) -> pl.DataFrame:
        """A series' flagged rows, merged into periods."""
        if not self.model.schema.series:
            raise AmissError("A plain table has no events. Scan it as a series, with time=.")
        if self._events is None:
            log = EventLog()
            for scan in self._scans:
                log.add(scan)
            self._events = log.table()
        return self._events

    def top(self, n: int = 10, per_cluster: bool = False) -> pl.DataFrame:
        """The `n` most unusual rows, overall or `per_cluster`, with their reasons and values.

        >>> from amiss import samples, scan
        >>> scan(samples.faulty_orders()).top(1)["order_id"].item()
        'A20211'
        """
        require_count("The number of findings", n, least=0)
        worst = _joined(result_tables.top_table(scan, n, per_cluster) for scan in self._scans)
        worst = worst.sort("p_value", "score", descending=[False, True], maintain_order=True)
        n = min(n, len(worst))
        if not per_cluster:
            return worst.head(n)
        return worst.filter(pl.int_range(pl.len()).over("cluster") < n).sort("cluster", maintain_order=True)

    def explain(self, rows: Any) -> pl.DataFrame:
        """For these `rows`, given by number: each column's observed and expected value and its share, largest first.

        `observed` and `expected` are numbers, or text if any scored column is a category.

        >>> from amiss import samples, scan
        >>> scan(samples.faulty_orders()).explain([211])["column"][0]
        'amount'
        """
        asked = np.asarray(rows).ravel()
        if len(asked) and asked.dtype.kind not in "iu":
            raise AmissError("Rows are named by whole numbers. Give those of the column `row`.")
        distinct, place = np.unique(asked.astype(np.int64), return_index=True)
        parts, count = [], 0
        for scan in self._scans:
            count += len(scan.scores)
            own = distinct[(distinct >= scan.first_row) & (distinct < count)]
            parts.append(result_tables.explanation_table(scan, own - scan.first_row))
        if len(distinct) and (distinct[0] < 0 or distinct[-1] >= count):
            raise AmissError(f"Some of those rows do not exist. Give row numbers from 0 to {count - 1}.")
        table = _joined(parts)
        as_asked = pl.lit(pl.Series(place[distinct.searchsorted(table["row"].to_numpy())]))
        return table.sort(as_asked, "share", descending=[False, True], maintain_order=True)

    def contributions(self) -> pl.DataFrame:
        """Rows × scored columns: each column's error.

        >>> from amiss import samples, scan
        >>> scan(samples.faulty_orders()).contributions().shape
        (2000, 7)
        """
        return _joined(map(result_tables.contribution_table, self._scans))

    def write(self, path: Place) -> None:
        """`rows`, and a `reason` for the flagged ones, to a `path` that ends in .csv, .parquet or .jsonl.

        >>> from amiss import samples, scan
        >>> scan(samples.faulty_orders()).write("rows.csv")
        """
        check_outputs([path], self._inputs)
        write_tables(result_tables.tables_to_write(self._scans), path)

    def summary(
        self, top: int = 10, per_cluster: bool = False, write_to: Place | None = None, report_to: Place | None = None
    ) -> dict[str, Any]:
        """What `amiss scan --json` prints.

        Args:
            top: How many findings to list.
            per_cluster: List so many of each cluster.
            write_to: Also `write` here, in the same pass over the input.
            report_to: Also write the `report` here, in the same pass.

        >>> from amiss import samples, scan
        >>> scan(samples.faulty_orders()).summary(top=1)["findings"][0]["row"]
        211
        """
        check_outputs([write_to, report_to], self._inputs)
        if report_to is None:
            return self._summarise(top, per_cluster, write_to, None)
        from amiss.report.page import scan_page, write_page
        from amiss.report.views.gathering import ScanView

        summary = self._summarise(top, per_cluster, write_to, view := ScanView(self.model.schema))
        asked = self._asked | {"false_alarm_rate": summary["false_alarm_rate"]}
        write_page(scan_page(view, model_commands(self.model, "scan", summary["source"], asked)), report_to)
        return summary

    def report(self, path: Place, top: int = 10) -> None:
        """Write one HTML page that opens offline to `path`, with the `top` findings in full.

        >>> from amiss import samples, scan
        >>> scan(samples.faulty_orders()).report("orders.html")
        """
        self.summary(top, report_to=path)

    def plot(self, name: str = "scores") -> "Figure":
        """The figure of this `name` among `plots`.

        >>> from amiss import samples, scan
        >>> figure = scan(samples.faulty_orders()).plot("map")
        """
        from amiss.report.charts.chart import chosen_figure

        return chosen_figure(self._charts(), name)

    def plots(self) -> dict[str, "Figure"]:
        """The report's figures by name, as Plotly figures.

        >>> from amiss import samples, scan
        >>> list(scan(samples.faulty_orders()).plots())
        ['scores', 'map']
        """
        return {name: chart.figure() for name, chart in self._charts().items()}

    def _charts(self) -> dict[str, "Chart"]:
        from amiss.report.charts.scan_charts import scan_charts
        from amiss.report.views.gathering import ScanView

        self._summarise(10, False, None, view := ScanView(self.model.schema))
        return scan_charts(view)

    def _summarise(
        self, top: int, per_cluster: bool, write_to: Place | None, view: "ScanView | None"
    ) -> dict[str, Any]:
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

        scans = map(add, self._scans)
        if write_to is not None:
            write_tables(result_tables.tables_to_write(scans), write_to)
        for _ in scans:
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
