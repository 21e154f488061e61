"""Scanned chunks as JSON Lines. An alert's id is its type and its row, so a rerun gives the same ids."""

import numpy as np
import polars as pl

from amiss.explaining.attribution import Attribution
from amiss.explaining.event_table import event_table
from amiss.explaining.event_tracking import Change, Event
from amiss.explaining.reasons import as_series, reasons, sentences
from amiss.explaining.result_tables import row_table, row_table_with_reasons
from amiss.scoring.scanner import Scan
from amiss.scoring.scorer import Scorer

_FIRST = ("id", "type")


def alert_lines(
    scan: Scan, changes: list[Change], accepted: list[int], scorers: dict[str, Scorer | None], every_row: bool
) -> bytes:
    """In the order of the rows at which they became known. `accepted` are rows that ended with a new normal."""
    parts: list[tuple[np.ndarray, pl.DataFrame]] = []
    if ended := [change for change in changes if change.kind == "event_end"]:
        events = [change.event for change in ended if change.event is not None]
        parts.append((np.array([change.row for change in ended]), _ends(events, scan, scorers)))
    if warned := [change.row for change in changes if change.kind == "warning"]:
        parts.append((np.array(warned), _labelled("warning", row_table(scan)[warned])))
    if started := {change.row: change.found for change in changes if change.found is not None}:
        rows = np.array(list(started))
        found = Attribution(*map(np.concatenate, zip(*started.values(), strict=True)))
        table = row_table(scan)[rows].with_columns(reason=as_series(sentences(scan, rows, found)))
        parts.append((rows, _labelled("event_start", table)))
    if every_row:
        parts.append((np.arange(len(scan.scores)), _labelled("row", row_table_with_reasons(scan))))
    elif not scan.schema.series and len(rows := np.flatnonzero(scan.flags)):
        parts.append((rows, _labelled("anomaly", row_table(scan)[rows].with_columns(reasons(scan, rows)))))
    if accepted:
        parts.append((np.array(accepted), _labelled("new_normal", row_table(scan)[accepted])))
    texts = [table.write_ndjson().encode() for _, table in parts]
    if len(parts) < 2:
        return b"".join(texts)
    lines = b"".join(texts).split(b"\n")
    return b"".join(lines[i] + b"\n" for i in np.concatenate([rows for rows, _ in parts]).argsort(kind="stable"))


def closing_lines(events: list[Event], scan: Scan, scorers: dict[str, Scorer | None]) -> bytes:
    return _ends(events, scan, scorers).write_ndjson().encode()


def _ends(events: list[Event], scan: Scan, scorers: dict[str, Scorer | None]) -> pl.DataFrame:
    return _labelled("event_end", event_table(events, scan, scorers), "start_row")


def _labelled(kind: str, table: pl.DataFrame, row: str = "row") -> pl.DataFrame:
    table = table.rename({name: f"{name}_input" for name in _FIRST if name in table.columns})
    times = pl.selectors.temporal().dt.to_string("iso:strict")
    return table.with_columns(times).select(
        pl.format(kind + "-{}", row).alias("id"), pl.lit(kind).alias("type"), pl.all()
    )
