"""One number's level in hindsight."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from amiss.methods.series.baseline.decomposition import level_reach
from amiss.methods.series.baseline.operating_states import nearest_states
from amiss.methods.series.baseline.phases import Phases
from amiss.methods.series.baseline.profiles import profile_of
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Evidence, Guard, Line
from amiss.numerics.rolling import medians_around, quantiles_of, slow_medians, without_long_faults
from amiss.numerics.windows import HOUR

BRIEF_ROWS, LASTING_ROWS = 5, 21
# The median of this share of the rows is their first level, which no fault in a fifth of them can pass for.
_OPENING = 0.45
# In floors, of which about four make the spread of the noise.
_OTHER_LEVEL = 12
_TWO_DAYS = 48 * HOUR


def floor_of(seasonal: Seasonal, j: int, values: np.ndarray) -> float:
    """The least spread of a running median, which few rows may not show, nor a machine that is often off."""
    noise = quantiles_of(np.abs(np.diff(values)), 0.5)[0]
    return float(max(noise / 4, seasonal.grains[j] / 1.5, np.ptp(seasonal.states[j]) / 100))


def review_level(seasonal: Seasonal, rows: Residuals, j: int, expected: np.ndarray) -> Iterator[Evidence]:
    """Also fills in the `expected` residuals."""
    values, period, count = rows.values[j], seasonal.periods[j], len(expected)
    cycle = profile_of(values, Phases(-1, period, np.arange(count)), held_out=False) if period else None
    usual = cycle.fitted if cycle else nearest_states(values[None], seasonal.states[j, None])[0]
    values, reach, opening = values - usual, level_reach(count), int(_OPENING * count)
    floor, gains = floor_of(seasonal, j, values), np.where(np.isnan(values), np.nan, 1 / rows.noise[j])
    level, past = slow_medians(values, reach, reach), slow_medians(values, count, 0)
    before = slow_medians(values, max(reach, 2 * LASTING_ROWS), 0)
    # The first level is no fault, though a later one may last longer.
    first = np.float32(quantiles_of(values[:opening], 0.5)[0])
    first *= abs(first) > _OTHER_LEVEL * floor and not seasonal.wanders[j]

    def from_nearest(smoothed: np.ndarray, *levels: np.ndarray | np.float32 | int) -> np.ndarray:
        return reduce(np.minimum, (np.abs(smoothed - own) for own in levels)) * gains

    sudden = np.maximum(np.abs(values - level) - _lag_at_the_ends(level, reach), 0) * gains
    yield Evidence(Line(j, 1.5, floor), from_nearest(values, 0, first))
    yield Evidence(Line(j, 1.5, floor), sudden)
    # Where single rows often reach a level, it is no fault to stay there.
    floor = max(floor, *quantiles_of(without_long_faults(sudden, floor), 0.8, 0.9) / [4, 6])
    if seasonal.wanders[j] and seasonal.step and np.ptp(rows.ticks) * seasonal.step < _TWO_DAYS:
        # In a file too short to show its days, nor is it to move as far as it often does.
        floor = max(floor, quantiles_of(np.abs(values - before), 0.75)[0] / 3)
    for weight, length in ((0, BRIEF_ROWS), (0.5, LASTING_ROWS)):
        smoothed, line = medians_around(values, length // 2, length // 2), Line(j, weight, floor, 0, Guard.LASTING)
        yield Evidence(line, from_nearest(smoothed, 0, first))
        # A lasting step may become the usual level, so each row is also set beside the rows before it.
        yield Evidence(line, from_nearest(smoothed, before, past, first))
    if seasonal.wanders[j]:
        expected[:] = usual + np.where(np.abs(before - past) < np.abs(level - past), before, level)
    else:
        expected[:] = usual + np.where(np.arange(count) < opening, first, past)


def _lag_at_the_ends(level: np.ndarray, reach: int) -> np.ndarray:
    """There a running median has rows on one side only, and so trails a trend."""
    lags = np.zeros(len(level), np.float32)
    for own, levels in ((lags, level), (lags[::-1], level[::-1])) if len(level) > 4 * reach else ():
        own[:reach] = np.nan_to_num(abs(levels[reach] - levels[2 * reach])) * np.linspace(1, 0, reach)
    return lags
