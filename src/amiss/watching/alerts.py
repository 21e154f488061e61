"""Scanned blocks as JSON Lines. An alert's id is its type and its row, so a rerun gives the same ids."""

import numpy as np
import polars as pl

from amiss.explaining.event import Event
from amiss.explaining.events import event_table
from amiss.explaining.reasons import reasons
from amiss.explaining.tables import row_table
from amiss.explaining.tracking import Change
from amiss.scoring.scan import Scan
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
    at_rows = {kind: [c.row for c in changes if c.kind == kind] for kind in ("warning", "event_start")}
    if every_row or not scan.schema.series:
        at_rows["row" if every_row else "anomaly"] = np.flatnonzero(scan.flags | every_row)  # type: ignore[assignment]
    for kind, rows in (*at_rows.items(), ("new_normal", accepted)):
        if len(rows):
            parts.append((np.asarray(rows), _at_rows(kind, scan, np.asarray(rows))))
    texts = [table.write_ndjson().encode() for _, table in parts]
    if len(parts) < 2:
        return b"".join(texts)
    lines = b"".join(texts).split(b"\n")
    return b"".join(lines[i] + b"\n" for i in np.concatenate([rows for rows, _ in parts]).argsort(kind="stable"))


def closing_lines(events: list[Event], scan: Scan, scorers: dict[str, Scorer | None]) -> bytes:
    return _ends(events, scan, scorers).write_ndjson().encode()


def _at_rows(kind: str, scan: Scan, rows: np.ndarray) -> pl.DataFrame:
    table = row_table(scan)[rows]
    if kind not in ("warning", "new_normal"):
        flags = scan.flags[rows]
        place = np.where(flags, flags.cumsum() - 1, flags.sum())
        table = table.with_columns(reasons(scan, rows[flags]).extend_constant(None, 1).gather(place))
    return _labelled(kind, table, "row")


def _ends(events: list[Event], scan: Scan, scorers: dict[str, Scorer | None]) -> pl.DataFrame:
    return _labelled("event_end", event_table(events, scan, scorers), "start_row")


def _labelled(kind: str, table: pl.DataFrame, row: str) -> pl.DataFrame:
    table = table.rename({name: f"{name}_input" for name in _FIRST if name in table.columns})
    times = pl.selectors.temporal().dt.to_string("iso:strict")
    return table.with_columns(times).select(
        pl.format(kind + "-{}", row).alias("id"), pl.lit(kind).alias("type"), pl.all()
    )
