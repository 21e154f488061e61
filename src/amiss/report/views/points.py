"""The scores along the rows, and each column's part in them.

A batch is thinned to suit the rows so far, and all batches once more when the number of rows is known.
"""

import numpy as np
import polars as pl

from amiss.columns.recording import as_slice
from amiss.explaining.attribution import attribute
from amiss.scoring.scanner import Scan

_SCORE_RUNS = 3000
_HEAT_RUNS = 150
_HEIGHT_OF_UNKNOWN = 10.0


def limits_and_heights(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """Each stretch's limit, and each row's score on a scale that all share: 0 is typical and 1 is the limit."""
    limits, heights = np.full(len(scan.stretches), np.nan), np.zeros(len(scan.scores))
    for number, stretch in enumerate(scan.stretches):
        rows = as_slice(stretch.judged_rows)
        if stretch.scorer is None:
            heights[rows] = _HEIGHT_OF_UNKNOWN * stretch.unknown
            continue
        limits[number] = limit = stretch.scorer.limit(scan.rate)
        span = limit - stretch.scorer.calibration.limit(0.5)
        heights[rows] = 1 + (scan.scores[rows] - limit) / (span if span > 0 else abs(limit) or 1)
    return limits, heights


def score_points(scan: Scan, limits: np.ndarray, heights: np.ndarray, keep: np.ndarray) -> pl.DataFrame:
    """Of each run of rows: the worst, one with a warning, and the first, which is `spaced`. Also the rows `keep`."""
    size = _score_run(scan.first_row + len(heights))
    chosen = [peaks(heights, size), peaks(scan.warnings, size), np.arange(0, len(heights), size), keep]
    rows = np.unique(np.concatenate(chosen))
    owners = scan.stretch_of[rows]
    points = places(scan, rows).with_columns(
        score=scan.scores[rows],
        limit=limits[owners],
        height=heights[rows],
        flagged=scan.flags[rows],
        warning=scan.warnings[rows],
        judged=~scan.unjudged[rows] | scan.flags[rows],
        spaced=rows % size == 0,
        group=pl.Series([stretch.group for stretch in scan.stretches]).gather(owners),
    )
    if scan.schema.series:
        return points
    clusters = scan.extras["cluster"][rows] if "cluster" in scan.extras else np.full(len(rows), -1)
    return points.with_columns(cluster=clusters.astype(np.int32), cells=pl.Series(scan.recording.cells(rows).T))


def thinned_points(batches: list[pl.DataFrame], rows: int, keep: list[int]) -> pl.DataFrame:
    if len(batches) == 1:
        return batches[0]
    size = _score_run(rows)
    points = pl.concat(batches).with_columns(spaced=_highest("spaced", size) & pl.col("spaced"))
    return points.filter(
        _highest("height", size) | _highest("warning", size) | pl.col("spaced") | pl.col("row").is_in(keep)
    )


def heat_points(scan: Scan, heights: np.ndarray) -> pl.DataFrame:
    """For each run of rows, its worst one's height as `parts`: all of it for the leading column, less for others."""
    size = run_size(scan.first_row + len(heights), _HEAT_RUNS)
    rows = peaks(heights, size)
    parts = attribute(scan, rows).contributions
    parts /= np.maximum(parts.max(axis=1, keepdims=True), 1e-300)
    parts *= np.clip(heights[rows], 0, 3)[:, None]
    middles = np.minimum(np.arange(0, len(heights), size) + size // 2, len(heights) - 1)
    return places(scan, middles).with_columns(parts=pl.Series(parts), height=heights[rows])


def thinned_heat(batches: list[pl.DataFrame], rows: int) -> pl.DataFrame:
    return (
        batches[0] if len(batches) == 1 else pl.concat(batches).filter(_highest("height", run_size(rows, _HEAT_RUNS)))
    )


def _score_run(rows: int) -> int:
    return 1 if rows <= 2 * _SCORE_RUNS else run_size(rows, _SCORE_RUNS)


def _highest(name: str, size: int) -> pl.Expr:
    return pl.col(name).cast(pl.Float64).rank("ordinal", descending=True).over(pl.col("row") // size) == 1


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
