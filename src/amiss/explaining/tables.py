"""Attributions as the data frames that users get."""

import numpy as np
import polars as pl

from amiss.explaining.attribution import attribute
from amiss.explaining.wording import cell_phrases, level_names
from amiss.scoring.scan import Scan
from amiss.threads import pieces


def explanation_table(scan: Scan, rows: np.ndarray) -> pl.DataFrame:
    distinct, asked_at = np.unique(rows, return_index=True)
    found, columns = attribute(scan, distinct), scan.schema.features
    shares = found.shares
    cell_type = pl.Float64 if all(column.levels is None for column in columns) else pl.String
    frames = []
    for j, column in enumerate(columns):
        cells = (found.observed[:, j], found.expected[:, j])
        observed, expected = (pl.Series(values, nan_to_null=True) for values in cells)
        as_written = None
        if column.levels is not None:
            observed = as_written = scan.recording.written(column.name, distinct)
            expected = level_names(column, cells[1])
        frame = {
            "row": distinct,
            "column": pl.Series([column.name] * len(distinct), dtype=pl.String),
            "observed": observed.cast(cell_type),
            "expected": expected.cast(cell_type),
            "share": shares[:, j],
            "reason": cell_phrases(column, *cells, found.surprises[:, j], as_written, scan.known_normal),
            "asked_at": asked_at,
        }
        frames.append(pl.DataFrame(frame))
    table = pl.concat(frames).sort("asked_at", "share", descending=[False, True], maintain_order=True)
    return table.drop("asked_at")


def contribution_table(scan: Scan) -> pl.DataFrame:
    rows, names = np.arange(len(scan.recording)), [column.name for column in scan.schema.features]
    table = np.empty((len(names), len(rows)))
    for at in pieces(len(rows), max(1, (1 << 22) // len(names))):
        table[:, at] = attribute(scan, rows[at]).contributions.T
    return pl.DataFrame(dict(zip(names, table, strict=True)))
