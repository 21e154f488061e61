"""One block's scores along its rows, and each column's part in them."""

import numpy as np
import polars as pl

from amiss.columns.recording import as_slice
from amiss.explaining.attribution import attribute
from amiss.explaining.views.thinning import peaks, places, run_size
from amiss.scoring.scan import Scan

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


def score_points(scan: Scan, limits: np.ndarray, heights: np.ndarray, total: int, keep: np.ndarray) -> pl.DataFrame:
    """Of each run of rows: the worst, the first, and one with a warning. Also the rows `keep`."""
    size = run_size(total, _SCORE_RUNS)
    chosen = [peaks(heights, size), np.arange(0, len(heights), size), keep]
    if "warning" in scan.extras:
        chosen.append(peaks(scan.warnings, size))
    rows = np.unique(np.concatenate(chosen))
    owners = scan.stretch_of[rows]
    return places(scan, rows).with_columns(
        score=scan.scores[rows],
        limit=limits[owners],
        height=heights[rows],
        flagged=scan.flags[rows],
        warning=scan.warnings[rows],
        judged=~scan.unjudged[rows] | scan.flags[rows],
        group=pl.Series([stretch.group for stretch in scan.stretches]).gather(owners),
    )


def heat_points(scan: Scan, heights: np.ndarray, total: int) -> pl.DataFrame:
    """For each run of rows, its worst one's height as `parts`: all of it for the leading column, less for others."""
    size = run_size(total, _HEAT_RUNS)
    rows = peaks(heights, size)
    parts = attribute(scan, rows).contributions
    parts /= np.maximum(parts.max(axis=1, keepdims=True), 1e-300)
    parts *= np.clip(heights[rows], 0, 3)[:, None]
    middles = np.minimum(np.arange(0, len(heights), size) + size // 2, len(heights) - 1)
    return places(scan, middles).with_columns(parts=pl.Series(parts))
