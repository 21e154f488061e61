"""What a column usually does at each phase of a cycle: the median of that phase over the turns."""

from typing import NamedTuple

import numpy as np

from amiss.methods.series.baseline.phases import Phases
from amiss.numerics.rolling import line_medians, medians_around, medians_between, quantiles_of

_NEAR_TURNS = 4
_SMOOTHED_SHARE = 48
_LARGE = 6
# A bin keeps its own median where that lies this many standard errors from its neighbours'.
_DISTINCT = 3.0
# A cycle must lower the held-out error by this share, or by so many standard errors.
_LEAST_GAIN, _SURE = 0.05, 4.0
# A few switches between states fit some cycle by chance.
_GAIN_OF_SWITCHING = 0.6


class Profile(NamedTuple):
    usual: np.ndarray
    """For each bin."""
    fitted: np.ndarray
    """For each row. With `held_out`, its own turn has no part in it."""
    foretold: np.ndarray
    """For each row, by the other turns."""


def profile_of(values: np.ndarray, phases: Phases, *, held_out: bool, switching: bool = False) -> Profile | None:
    """None unless the other turns foretell each turn better than its level alone does."""
    grid = _grid(values, phases)
    count = grid.shape[1]
    flat = grid - _turn_levels(grid)
    grid = grid - _turn_levels(grid - _over_turns(flat, count, False)[:, :1])
    reaches = [count] if held_out or count <= 3 * _NEAR_TURNS else [count, _NEAR_TURNS]
    foretold = [_over_turns(grid, reach, True) for reach in reaches]
    known = ~np.isnan(flat)
    errors = [np.abs(grid - own)[known] for own in foretold]
    best = int(len(errors) > 1 and errors[1].sum() < (1 - _LEAST_GAIN) * errors[0].sum())
    gains = np.where(known, np.abs(flat) - np.abs(grid - foretold[best]), 0).sum(axis=0, dtype=np.float64)
    is_sure = count > _NEAR_TURNS and gains.sum() > _SURE * np.sqrt(count) * gains.std(ddof=1)
    is_general = 2 * np.count_nonzero(gains > 0) > np.count_nonzero(known.any(axis=0))
    least = _GAIN_OF_SWITCHING if switching else _LEAST_GAIN / (5 if is_sure else 1)
    if not (is_general and gains.sum() > least * np.abs(flat[known]).sum()):
        return None
    usual = _over_turns(grid, count, False)
    fitted = foretold[0] if held_out else _over_turns(grid, _NEAR_TURNS, False) if best else usual
    return Profile(usual[:, 0], _at_rows(fitted, phases), _at_rows(foretold[best], phases))


def noise_profile(sizes: np.ndarray, phases: Phases, least: float, *, switching: bool) -> np.ndarray:
    """For each bin: the usual size of a residual there, over that of all."""
    grid = _grid(sizes, phases)
    whole = max(*quantiles_of(sizes, 0.75), least)
    reach = max(phases.bins // _SMOOTHED_SHARE, -(-20 // grid.shape[1]))
    bound = np.fmax(3 * line_medians(grid), 3 * whole)
    smooth = _smoothed(_mean(np.minimum(grid, bound)), reach)[:, 0]
    # A job that starts a row early or late leaves a large residual at its edges, again and again.
    # Faults do so too, but at any phase.
    large = np.count_nonzero(grid > _LARGE * whole, axis=1)
    by_chance = 0 if switching else int(4 * min(large.mean(), np.median(large) + 0.5))
    rank = max(2, min(2 + by_chance, grid.shape[1] // 5))
    recurring = -np.sort(-np.nan_to_num(grid))[:, rank] if grid.shape[1] > 5 else 0
    return np.maximum(np.maximum(1.4 * smooth, recurring / 2) / whole, 0.5)


def _mean(grid: np.ndarray) -> np.ndarray:
    return np.nansum(grid, axis=1, keepdims=True) / np.maximum((grid == grid).sum(axis=1, keepdims=True), 1)


def _grid(values: np.ndarray, phases: Phases) -> np.ndarray:
    """Bins × turns, with NaN where there is no value."""
    size = (phases.cells.max() // phases.bins + 1) * phases.bins
    known = ~np.isnan(values)
    sums, counts = (np.bincount(phases.cells[known], part, size) for part in (values[known], None))
    means = np.divide(sums, counts, out=np.full(size, np.nan), where=counts > 0)
    return np.ascontiguousarray(means.reshape(-1, phases.bins).T, np.float32)


def _at_rows(grid: np.ndarray, phases: Phases) -> np.ndarray:
    turns, bins = np.divmod(phases.cells, phases.bins)
    return grid[bins, np.minimum(turns, grid.shape[1] - 1)]


def _turn_levels(grid: np.ndarray) -> np.ndarray:
    """A line through each turn's median, so that a trend is not taken for part of the cycle."""
    bins, turns = grid.shape
    levels, counts = line_medians(grid.T)[:, 0], (grid == grid).sum(axis=0)
    whole = np.flatnonzero(counts >= max(0.75 * counts.max(), 1))
    if not len(whole):
        return np.zeros((1, 1), np.float32)
    levels = levels[whole]
    if len(levels) > 2:
        levels = np.r_[levels[0], medians_around(levels, 1, 1)[1:-1], levels[-1]]
    line = np.interp(np.arange(grid.size), (whole + 0.5) * bins, levels)
    return line.reshape(turns, bins).T.astype(np.float32)


def _over_turns(grid: np.ndarray, reach: int, leave_out: bool) -> np.ndarray:
    """Smooth along the cycle, but for what the turns agree on: harmonics could not hold a ten-minute job."""
    turns = grid.shape[1]
    if reach < turns:
        lows = np.clip(np.arange(turns) - reach, 0, turns - 2 * reach - 1)
        own = medians_between(grid, lows, lows + 2 * reach + 1, leave_out=leave_out)
    else:
        own = _of_other_turns(grid) if leave_out else line_medians(grid)
    smooth = _smoothed(own, len(grid) // _SMOOTHED_SHARE // 2)
    distinct = np.abs(own - smooth) > _DISTINCT * 1.5 * quantiles_of(np.abs(own - smooth)[:, 0], 0.5)
    return np.where(distinct, own, smooth)


def _of_other_turns(grid: np.ndarray) -> np.ndarray:
    """Leaving a value out moves the median to the middle value on its other side."""
    ordered = np.sort(grid)
    counts = (ordered == ordered).sum(axis=1, keepdims=True)
    below, above = (
        np.take_along_axis(ordered, at.clip(0, grid.shape[1] - 1), 1) for at in (counts // 2 - 1, (counts + 1) // 2)
    )
    middle = line_medians(grid)
    is_odd = counts % 2 == 1
    others = np.where(grid >= above, below, np.where(grid <= below, above, middle))
    others = np.where(is_odd, np.where(grid == middle, (below + above) / 2, (others + middle) / 2), others)
    return np.where(counts > 1, others, np.nan)


def _smoothed(grid: np.ndarray, reach: int) -> np.ndarray:
    """Down each column, round the cycle: a median, which keeps edges. 0 where nothing is known."""
    if not reach:
        return np.nan_to_num(grid)
    wrapped = np.pad(grid, ((2 * reach, 2 * reach), (0, 0)), "wrap")
    medians = np.nan_to_num(medians_around(np.ascontiguousarray(wrapped.T), reach, reach).T)
    return medians[2 * reach : -2 * reach]
