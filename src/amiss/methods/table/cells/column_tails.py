"""The tails by which a number is judged: one of its error in context, and one of its plain distance from the median."""

from statistics import NormalDist

import numpy as np

from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.surprises import APART
from amiss.numerics.tails import RECURRING, fit_tail

# In usual errors, and in a column's own widths: about where the 90th percentile of a normal distribution lies.
_LEAST_RESIDUAL, _LEAST_DISTANCE = 2, 1.6
_DWARFING = 4
_LOGNORMAL_CHANCE = 0.005


def column_tails(form: np.ndarray, residuals: np.ndarray, distances: np.ndarray, known_normal: bool) -> np.ndarray:
    highest, logged = np.sort(distances)[: -RECURRING - 1 : -1], bool(form[fields.UNIT])
    recurring = highest[-1] if len(distances) > 4 * RECURRING else 0
    in_context = fit_tail(residuals, _LEAST_RESIDUAL, known_normal=known_normal, logged=logged)
    alone = fit_tail(distances, _LEAST_DISTANCE, normal_up_to=recurring, known_normal=known_normal)
    if logged and recurring:
        alone[APART] = min(alone[APART], _dwarfing(form, highest[: 1 if known_normal else None], len(distances)))
    return np.array([in_context, alone])


def _dwarfing(form: np.ndarray, highest: np.ndarray, count: int) -> float:
    """However long the tail of some amounts, the few that dwarf the rest and that no lognormal gives stand apart."""
    parted = np.flatnonzero(highest[:-1] > _DWARFING * highest[1:])
    logarithm = form[fields.CENTRE] - form[fields.SPREAD] * NormalDist().inv_cdf(_LOGNORMAL_CHANCE / count)
    with np.errstate(over="ignore"):
        lognormal = (form[fields.UNIT] * np.sinh(logarithm) - form[fields.MEDIAN]) / form[fields.WIDTH]
    return float(max(_DWARFING * highest[parted.max(initial=-1) + 1], lognormal))
