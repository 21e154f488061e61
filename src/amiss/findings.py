import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from amiss.errors import AmissError, require_count
from amiss.explaining.events import event_table
from amiss.explaining.reasons import reasons
from amiss.explaining.summary import cluster_members, summarise, verdict
from amiss.explaining.tables import contribution_table, explanation_table
from amiss.report.text import scan_text
from amiss.scoring.scan import Scan
from amiss.storage.tables import write_table

if TYPE_CHECKING:
    from amiss.model import Model


class Findings:
    """The result of a scan. Tables are polars DataFrames; explanations are computed when asked for."""

    def __init__(self, model: "Model", scan: Scan) -> None:
        self.model = model
        self._scan = scan

    @cached_property
    def rows(self) -> pl.DataFrame:
        """One row for each input row, in input order."""
        scan, recording = self._scan, self._scan.recording
        columns: dict[str, Any] = {"row": np.arange(len(recording))}
        if recording.table.lines is not None:
            columns["line"] = recording.table.lines
        if recording.time is not None:
            columns["time"] = recording.time
        columns |= {"score": scan.scores, "p_value": scan.p_values, "is_anomaly": scan.flags}
        if "cluster" in scan.extras:
            columns["cluster"] = scan.extras["cluster"]
        if scan.schema.series or scan.unjudged.any():
            columns["warming_up"] = scan.unjudged
        if "warning" in scan.extras:
            columns["warning"] = scan.warnings
        if recording.groups is not None:
            columns[_free_name(scan.schema.by or "", [*columns, "reason"])] = recording.groups
        return pl.DataFrame(columns)

    @property
    def verdict(self) -> str:
        """ "nothing unusual" when the flags are what chance would give, else "unusual"."""
        return verdict(self._scan)

    @cached_property
    def events(self) -> pl.DataFrame:
        """A series' flagged rows, merged into periods."""
        if not self._scan.schema.series:
            raise AmissError("A plain table has no events. Scan it as a series, with --time or --ordered (time=).")
        return event_table(self._scan)

    def top(self, n: int = 10, per_cluster: bool = False) -> pl.DataFrame:
        """The `n` most unusual rows, overall or of each cluster, with their reasons and values."""
        self._check_top(n, per_cluster)
        pools = cluster_members(self._scan) if per_cluster else [None]
        rows = np.concatenate([self._scan.ranked(n, pool) for pool in pools])
        rising, back = np.unique(rows, return_inverse=True)
        judged = self.rows[rows].with_columns(reasons(self._scan, rising).gather(back))
        values = self._scan.recording.table.frame(rows)
        for series in values:
            if series.name not in judged.columns or not series.equals(judged[series.name]):
                judged = judged.hstack([series.rename(_free_name(series.name, judged.columns))])
        return judged

    def explain(self, rows: Any) -> pl.DataFrame:
        """For these row numbers: each column's observed and expected value and its share, largest first.

        `observed` and `expected` are numbers, or text if any scored column is a category.
        """
        numbers, count = np.asarray(rows).ravel(), len(self._scan.scores)
        if len(numbers) and (numbers.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= count):
            raise AmissError(f"Some of those rows do not exist. Give row numbers from 0 to {count - 1}.")
        return explanation_table(self._scan, numbers.astype(np.int64))

    def contributions(self) -> pl.DataFrame:
        """Rows × scored columns: each column's error."""
        return contribution_table(self._scan)

    def summary(self, top: int = 10, per_cluster: bool = False) -> dict[str, Any]:
        """What `amiss scan --json` prints."""
        self._check_top(top, per_cluster)
        return summarise(self._scan, self.events if self._scan.schema.series else None, top, per_cluster)

    def write(self, path: str | os.PathLike[str]) -> None:
        """`rows`, and a `reason` for the flagged ones, as .csv, .parquet or .jsonl."""
        flagged = np.flatnonzero(self._scan.flags)
        place = pl.Series(np.where(self._scan.flags, self._scan.flags.cumsum() - 1, len(flagged)))
        sentences = reasons(self._scan, flagged).extend_constant(None, 1)
        write_table(self.rows.with_columns(sentences.gather(place)), path)

    def _check_top(self, count: int, per_cluster: bool) -> None:
        require_count("The number of findings", count, least=0)
        if per_cluster and "cluster" not in self._scan.extras:
            raise AmissError("This method has no clusters. Use one that has, such as kmeans.")

    def __repr__(self) -> str:
        return scan_text(self.summary(5))


def _free_name(name: str, taken: list[str]) -> str:
    return _free_name(f"{name}_input", taken) if name in taken else name
