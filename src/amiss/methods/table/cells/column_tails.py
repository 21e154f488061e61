"""The tails by which a number is judged: of its error in context, and of its plain distance from the median."""

from statistics import NormalDist
from typing import Any

import numpy as np

from amiss.methods.table.cells.recurring import highest_recurring
from amiss.numerics.gaps import DWARFING, RECURRING, SHORT, USUAL_SPACING
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.surprises import APART, START
from amiss.numerics.tails import apart_from, chance_of_heavy_tail, fit_tail

# In usual errors, and in a column's own widths: about where the 90th percentile of a normal distribution lies.
_LEAST_RESIDUAL, _LEAST_DISTANCE = 2, 1.6
# Later rows may be this many times as many as the reference's.
_LONGER = 10
# Student's t with 3 degrees goes this many times beyond its highest once in a hundred such longer columns.
_HEAVY_REACH = 10
# A void starts this far from a population, in the span of its middle eight tenths.
_MARGIN = 1.5
# How often a clean column may show what is taken for a fault.
_CHANCE = 0.005


def column_tails(
    form: np.ndarray, cells: np.ndarray, details: np.ndarray, columns: int, known_normal: bool, normal_up_to: float
) -> np.ndarray:
    """The median has a tail above it and one below, for a column may be bounded on one side only."""
    residuals, distances, predicted = details[[fields.RESIDUAL, fields.DISTANCE, fields.PREDICTED]]
    logged = bool(form[fields.UNIT])
    keywords: dict[str, Any] = {"only_if_short": known_normal, "tests": columns}
    # A population lies on one side of its prediction, or, if it is taken for another, on the side of the median.
    ways = np.array([cells > predicted, (cells > predicted) == (predicted > form[fields.MEDIAN])])
    normal = max(normal_up_to, highest_recurring(form, cells, predicted, residuals, SHORT * _LEAST_RESIDUAL))
    tails = [fit_tail(residuals, _LEAST_RESIDUAL, normal_up_to=normal, caution=1 - logged / 2, ways=ways, **keywords)]
    _allow_for_unseen(tails[0], residuals, residuals, columns)
    if not known_normal:
        _part_the_few(tails[0], residuals, normal)
    keywords |= {"tests": 2 * columns, "spacing": max(USUAL_SPACING, logged * form[fields.SPREAD] / 2)}
    for sizes, is_long in ((distances[distances >= 0], logged), (-distances[distances <= 0], False)):
        highest = np.sort(sizes)[: -RECURRING - 1 : -1]
        recurring = highest[-1] if len(sizes) > 2 * RECURRING else 0
        tails.append(tail := fit_tail(sizes, _LEAST_DISTANCE, normal_up_to=recurring, one_side=True, **keywords))
        tail[APART] = min(tail[APART], apart_from(np.abs(distances), tail[START]))
        _allow_for_unseen(tail, sizes, np.abs(distances), columns)
        if is_long and recurring:
            # However long the tail of some amounts, what no lognormal gives stands apart if it dwarfs the rest.
            lognormal = _lognormal_reach(form, len(distances), columns * _LONGER**known_normal)
            is_parted = tail[APART] <= highest[0]
            dwarfing = _dwarfing(highest[: 1 if known_normal else None])
            tail[APART] = min(max(min(tail[APART], dwarfing), lognormal), tail[APART] if is_parted else np.inf)
    return np.array(tails)


def _allow_for_unseen(tail: np.ndarray, sizes: np.ndarray, both_sides: np.ndarray, columns: int) -> None:
    """The highest of a heavy tail is often low by chance, so the shape of all the sizes says how far it may go on."""
    if tail[APART] > sizes.max(initial=0):
        reach = np.cbrt(columns) * max(_reach(sizes), _reach(both_sides))
        tail[APART] = max(tail[APART], reach * both_sides.max(initial=0, where=both_sides < tail[APART]))


def _part_the_few(tail: np.ndarray, residuals: np.ndarray, normal_up_to: float) -> None:
    """A short table cannot prove a gap by its spacings alone, but the shape of the other residuals can."""
    falling = np.sort(residuals)[::-1] if len(residuals) > RECURRING else np.zeros(0)
    top = np.maximum(falling[:RECURRING], 1.5 * _LEAST_RESIDUAL)
    for count in np.flatnonzero((top[:-1] > SHORT * top[1:]) & (top[:-1] > normal_up_to)) + 1:
        if (start := max(SHORT, _reach(falling[count:])) * top[count]) < top[count - 1]:
            tail[APART] = min(tail[APART], max(start, normal_up_to))


def _reach(sizes: np.ndarray) -> float:
    """How many times beyond their highest these sizes may go on."""
    return _HEAVY_REACH * float(np.cbrt(min(2 * chance_of_heavy_tail(sizes), 1)))


def _dwarfing(highest: np.ndarray) -> float:
    parted = np.flatnonzero(highest[:-1] > DWARFING * highest[1:])
    return float(DWARFING * highest[parted.max(initial=-1) + 1])


def _lognormal_reach(form: np.ndarray, count: int, columns: int) -> float:
    spreads = -NormalDist().inv_cdf(_CHANCE / (count * columns))
    # About Student's t, for a spread that was measured between two quantiles.
    logarithm = form[fields.CENTRE] + form[fields.SPREAD] * spreads * (1 + spreads**2 / count)
    with np.errstate(over="ignore"):
        return float(min((form[fields.UNIT] * np.sinh(logarithm) - form[fields.MEDIAN]) / form[fields.WIDTH], 1e200))


def void_between_populations(values: np.ndarray, columns: int) -> tuple[float, float, float]:
    """The ends and the surprise of the widest range that lies far from two graded populations, one on each side."""
    ordered, side = np.sort(values).astype(np.float64), max(len(values) // 10, 2 * RECURRING)
    strays = min(RECURRING - 1, 1 + len(values) // 200)
    if len(ordered) <= 2 * side + strays:
        return 0, 0, 0
    inner = ordered[side - 1 : 1 - side]
    first = side + int((inner[strays + 1 :] - inner[: -strays - 1]).argmax())
    sides = ordered[:first], ordered[first + strays :]
    lower, upper = (own[[len(own) // 10, len(own) // 2, -1 - len(own) // 10]] for own in sides)
    low, high = sides[0][-1] + _MARGIN * np.ptp(lower), sides[1][0] - _MARGIN * np.ptp(upper)
    if low >= high or not (np.diff(lower).all() and np.diff(upper).all()):
        return 0, 0, 0
    inside = int(np.count_nonzero((ordered > low) & (ordered < high)))
    return low, high, float(np.log(len(values) * columns / max(inside, 1) / _CHANCE))
