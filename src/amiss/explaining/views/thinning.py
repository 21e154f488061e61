"""Few enough points to draw, with no peak lost."""

import numpy as np
import polars as pl

from amiss.scoring.scan import Scan


def peaks(values: np.ndarray, size: int) -> np.ndarray:
    """The position of the highest in each run of `size` values. Where a run has a NaN, that of the NaN."""
    whole = len(values) // size * size
    found = values[:whole].reshape(-1, size).argmax(axis=1) + np.arange(0, whole, size)
    return found if whole == len(values) else np.append(found, whole + values[whole:].argmax())


def run_size(rows: int, most: int) -> int:
    return max(1, -(-rows // most))


def places(scan: Scan, rows: np.ndarray) -> pl.DataFrame:
    """Each row's number in the whole input, and its time if it has one."""
    table = pl.DataFrame({"row": rows + scan.first_row})
    time = scan.recording.time
    return table if time is None else table.with_columns(time=on_the_clock(time.gather(rows)))


def on_the_clock(times: pl.Series) -> pl.Series:
    """As the clock on the wall showed them, since a chart's axis has no time zone."""
    if not times.dtype.is_temporal():
        return times
    return times.cast(pl.Datetime) if times.dtype == pl.Date else times.dt.replace_time_zone(None)
