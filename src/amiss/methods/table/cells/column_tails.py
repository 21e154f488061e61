"""The tails by which a number is judged: of its error in context, and of its plain distance from the median."""

from statistics import NormalDist
from typing import Any

import numpy as np

from amiss.numerics.gaps import RECURRING, USUAL_SPACING
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.surprises import APART
from amiss.numerics.tails import fit_tail

# In usual errors, and in a column's own widths: about where the 90th percentile of a normal distribution lies.
_LEAST_RESIDUAL, _LEAST_DISTANCE = 2, 1.6
_DWARFING = 4
# A void starts this far from a population, in the span of its middle eight tenths.
_MARGIN = 1.5
# How often a clean column may show what is taken for a fault.
_CHANCE = 0.005


def column_tails(
    form: np.ndarray, residuals: np.ndarray, distances: np.ndarray, columns: int, known_normal: bool
) -> np.ndarray:
    """The median has a tail above it and one below, for a column may be bounded on one side only."""
    logged = bool(form[fields.UNIT])
    tails = [fit_tail(residuals, _LEAST_RESIDUAL, only_if_short=known_normal, caution=1 - logged / 2, tests=columns)]
    spacing = max(USUAL_SPACING, logged * form[fields.SPREAD] / 2)
    for sizes, is_long in ((distances[distances >= 0], logged), (-distances[distances <= 0], False)):
        highest = np.sort(sizes)[: -RECURRING - 1 : -1]
        recurring = highest[-1] if len(sizes) > 2 * RECURRING else 0
        keywords: dict[str, Any] = {"only_if_short": known_normal, "tests": 2 * columns, "spacing": spacing}
        tails.append(tail := fit_tail(sizes, _LEAST_DISTANCE, normal_up_to=recurring, **keywords))
        if is_long and recurring:
            dwarfing = _dwarfing(form, highest[: 1 if known_normal else None], len(distances) * columns)
            tail[APART] = min(tail[APART], dwarfing)
    return np.array(tails)


def _dwarfing(form: np.ndarray, highest: np.ndarray, count: int) -> float:
    """However long the tail of some amounts, the few that dwarf the rest and that no lognormal gives stand apart."""
    parted = np.flatnonzero(highest[:-1] > _DWARFING * highest[1:])
    logarithm = form[fields.CENTRE] - form[fields.SPREAD] * NormalDist().inv_cdf(_CHANCE / count)
    with np.errstate(over="ignore"):
        lognormal = (form[fields.UNIT] * np.sinh(logarithm) - form[fields.MEDIAN]) / form[fields.WIDTH]
    return float(max(_DWARFING * highest[parted.max(initial=-1) + 1], lognormal))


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
