"""One batch of a scan as the data frames that users get."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from amiss.explaining.attribution import attributable_pieces, attribute
from amiss.explaining.reasons import as_series, level_names, levels_meant, phrases_in_context, reasons, severities
from amiss.explaining.worst import pools
from amiss.runtime.forks import require_working_polars
from amiss.runtime.threads import pieces
from amiss.scoring.scanner import Scan

_ROWS_PER_WRITE = 1 << 17


def row_table(scan: Scan, at: slice = slice(None)) -> pl.DataFrame:
    recording, (start, stop, _) = scan.recording, at.indices(len(scan.recording))
    columns: dict[str, Any] = {"row": np.arange(scan.first_row + start, scan.first_row + stop)}
    if recording.table.lines is not None:
        columns["line"] = recording.table.lines
    if recording.time is not None:
        columns["time"] = recording.time
    columns |= {"score": scan.scores, "p_value": scan.p_values, "is_anomaly": scan.flags}
    if "cluster" in scan.extras:
        columns["cluster"] = scan.extras["cluster"]
    if scan.schema.series or scan.schema.by:
        columns["warming_up"] = scan.unjudged
    if "warning" in scan.extras:
        columns["warning"] = scan.warnings
    if recording.groups is not None:
        columns[_free_name(scan.schema.by or "", [*columns, "severity", "reason"])] = recording.groups
    table = pl.DataFrame({name: cells if name == "row" else cells[at] for name, cells in columns.items()})
    if len(unscored := np.flatnonzero(scan.unscored[at])):
        table = table.with_columns(table[name].clone().scatter(unscored, None) for name in ("score", "p_value"))
    return table.hstack([severities(scan.flags[at], scan.clear[at])])


def row_table_with_reasons(scan: Scan, at: slice = slice(None)) -> pl.DataFrame:
    """Only flagged rows get a reason."""
    flagged = np.flatnonzero(scan.flags[at])
    place = np.full(len(scan.flags[at]), len(flagged), np.uint32)
    place[flagged] = np.arange(len(flagged))
    texts = reasons(scan, flagged + (at.start or 0))
    return row_table(scan, at).with_columns(texts.extend_constant(None, 1).gather(place))


def tables_to_write(scans: Iterable[Scan]) -> Iterator[pl.DataFrame]:
    return (row_table_with_reasons(scan, at) for scan in scans for at in pieces(len(scan.scores), _ROWS_PER_WRITE))


def top_table(scan: Scan, count: int, per_cluster: bool) -> pl.DataFrame:
    require_working_polars()
    rows = np.sort(np.concatenate([scan.ranked(count, pool) for pool in pools(scan, per_cluster)]))
    judged = row_table(scan)[rows].with_columns(reasons(scan, rows))
    is_whole_time = [column.name for column in scan.schema.with_role("time")] == ["time"]
    shown = {scan.schema.by, "time" if is_whole_time else None}
    for series in scan.recording.table.rows(rows):
        if series.name not in shown:
            judged = judged.hstack([series.rename(_free_name(series.name, judged.columns))])
    return judged


def _free_name(name: str, taken: list[str]) -> str:
    return _free_name(f"{name}_input", taken) if name in taken else name


def explanation_table(scan: Scan, distinct: np.ndarray) -> pl.DataFrame:
    """For rising rows, in no particular order."""
    found, columns = attribute(scan, distinct), scan.schema.features
    shares = found.shares
    cell_type = pl.Float64 if all(column.levels is None for column in columns) else pl.String
    frames = []
    for j, column in enumerate(columns):
        cells = (found.observed[:, j], found.expected[:, j])
        observed, expected = (pl.Series(values, nan_to_null=True) for values in cells)
        if column.levels is None and cell_type == pl.String:
            expected = expected.round_sig_figs(12)  # text would show the rounding noise
        if column.levels is not None:
            observed = scan.recording.written(column.name, distinct)
            meant = levels_meant(scan, j, distinct, found)
            expected = as_series(level_names(column, np.where(meant >= 0, meant, cells[1])))
        frame = {
            "row": distinct + scan.first_row,
            "column": pl.Series([column.name] * len(distinct), dtype=pl.String),
            "observed": observed.cast(cell_type),
            "expected": expected.cast(cell_type),
            "share": shares[:, j],
            "reason": as_series(phrases_in_context(scan, j, distinct, found)),
        }
        frames.append(pl.DataFrame(frame))
    return pl.concat(frames)


def contribution_table(scan: Scan) -> pl.DataFrame:
    rows, names = np.arange(len(scan.recording)), [column.name for column in scan.schema.features]
    table = np.empty((len(names), len(rows)))
    for at in attributable_pieces(scan, len(rows)):
        table[:, at] = attribute(scan, rows[at]).contributions.T
    return pl.DataFrame(dict(zip(names, table, strict=True)))
