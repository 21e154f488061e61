"""A series' flagged rows, merged into periods."""

import numpy as np
import polars as pl

from amiss.explaining.attribution import attribute
from amiss.explaining.reasons import leading_columns, reasons
from amiss.scoring.scan import Scan

_QUIET_ROWS = 5


def event_table(scan: Scan) -> pl.DataFrame:
    """In row order. `p_value` is the peak's."""
    events = []
    names = [column.name for column in scan.schema.features]
    for rows in scan.recording.rows_by_group().values():
        flagged = np.flatnonzero(scan.flags[rows])
        for run in np.split(flagged, np.flatnonzero(np.diff(flagged) > _QUIET_ROWS) + 1) if len(flagged) else []:
            own = rows[run]
            peak = scan.ranked(1, own)
            leading = leading_columns(attribute(scan, own).shares.sum(axis=0, keepdims=True))[0]
            columns = [names[j] for j in leading if j >= 0]
            events.append((own[0], own[-1], peak[0], scan.scores[peak[0]], columns, reasons(scan, peak)[0]))
    schema = {"start_row": pl.Int64, "end_row": pl.Int64, "peak_row": pl.Int64, "peak_score": pl.Float64}
    table = pl.DataFrame(events, {**schema, "columns": pl.List(pl.String), "reason": pl.String}, orient="row")
    time = pl.int_range(len(scan.recording), eager=True) if scan.recording.time is None else scan.recording.time
    return table.with_columns(
        start=time.gather(table["start_row"]),
        end=time.gather(table["end_row"]),
        p_value=scan.p_values[table["peak_row"].to_numpy()],
    ).sort("start_row")
