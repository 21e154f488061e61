"""How large one line of evidence normally gets. Its tail counts episodes, one peak for each, and not rows."""

import os

import numpy as np

from amiss.methods.series.checks.check import Line
from amiss.numerics.kernels.line_evidence import CENTRE, OFFSET, SCALE_FIELDS, SPREAD, WEIGHT
from amiss.numerics.kernels.surprises import APART, SCALE, START, TAIL_FIELDS
from amiss.numerics.running import quantiles_of, runs_of
from amiss.numerics.tails import fit_tail
E=lambda k,v: float(os.environ.get(k,v))

_ENOUGH_EPISODES = 20_000
# In a reference, what happens so often is normal however far out it lies.
_VOUCHED = 4


def scale_of(line: Line, sizes: np.ndarray, tests: int, margin: float | None) -> np.ndarray:
    """The fields of `line_evidence`. A reference has a `margin` for drift, by which its sizes are taken to grow."""
    median, usual, high, highest = quantiles_of(sizes, 0.5, 0.8, 0.9, 0.99)
    scale, bulk = np.zeros(SCALE_FIELDS), max(high - median, line.floor)
    # The 99th percentile shows a long tail, but faults may have lifted it.
    scale[[CENTRE, SPREAD, WEIGHT]] = median, max(np.sqrt(bulk * (highest + 2 * high - 3 * median)), 2 * line.floor), line.weight
    peaks, rows_each = _episodes(sizes - np.float32(median), usual - median)
    least = max(1.5 * (usual - median), E('FL',1.5) * line.floor)
    vouched = np.sort(peaks)[-_VOUCHED:][0] if margin and len(peaks) else 0.0
    scale[:TAIL_FIELDS] = fit_tail(peaks, least, normal_up_to=vouched, tests=int(tests*E('TG',.25)+1), caution=E('CA',1))
    if line.is_lasting:
        scale[APART] = min(scale[APART], max(E('LO',10) * least, 1.5 * vouched))
    scale[APART] = max(scale[APART], E('AP',6) * scale[START], E('AS',3) * bulk)
    scale[[START, SCALE, APART]] *= margin or 1
    scale[OFFSET] = -np.log(tests) + E('OF',0)
    return scale


def _episodes(heights: np.ndarray, usual: float) -> tuple[np.ndarray, float]:
    """The peak of each run above `usual`, with the other rows thinned as much; and how many rows each stands for."""
    heights = heights[~np.isnan(heights)]
    firsts, lasts = runs_of(above := heights > usual)
    if not len(firsts):
        return np.zeros(min(len(heights), _ENOUGH_EPISODES)), 1.0
    rows_each = min(above.sum() / len(firsts), 2 * np.median(lasts - firsts))
    rest = heights[~above]
    rest = rest[(np.arange(int(len(rest) / rows_each)) * rows_each).astype(np.intp)]
    return np.r_[np.maximum.reduceat(heights, firsts), np.maximum(rest, 0)], float(rows_each)
