"""The form in which a column is judged: plain or logarithmic, and with which values set apart as states."""

from typing import NamedTuple

import numpy as np

from amiss.numerics.gaps import RECURRING, count_apart
from amiss.numerics.kernels import cell_evidence as fields

# A value in this share of the rows is a state, such as "no refund", and no measurement.
_MODE_SHARE = 0.25
# The other values must recur too, or in a small table make up this share.
_SMALL_TABLE_SHARE = 0.03
# Zeros and negatives among skewed amounts are states from this share on.
_STATE_SHARE = 0.005
# Amounts are skewed if their top twentieth starts this many times as far from the median as their bottom one.
_SKEWED = 1.5
# So are they if their bottom twentieth is smaller than the median by this factor, as hourly pay is beside yearly.
_MAGNITUDES = 50


class Described(NamedTuple):
    """Shuffled rows as `describe_cells` gives them. Each array has a row for each column."""

    forms: np.ndarray
    values: np.ndarray
    states: np.ndarray
    contexts: np.ndarray
    """The columns that may predict others."""
    has_states: np.ndarray
    """For each column: whether its rows differ in level, or in being blank, zero, negative or at its mode."""
    own_row: bool
    """Whether these rows will be judged themselves, and so must be left out of what they are judged by."""
    rules: bool
    """Whether to look for the rules that trees cannot follow."""


def category_form(levels: int) -> np.ndarray:
    form = np.zeros(fields.FORM_FIELDS)
    form[fields.LEVELS] = levels
    return form


def number_form(cells: np.ndarray) -> np.ndarray:
    ordered = np.sort(cells[np.isfinite(cells)])
    ordered = ordered if len(ordered) else np.zeros(1)
    form = np.zeros(fields.FORM_FIELDS)
    form[[fields.IS_NUMBER, fields.MODE, fields.LEVELS]] = 1, np.nan, fields.MEASURED
    firsts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
    distinct, counts = ordered[firsts], np.diff(firsts, append=len(ordered))
    measured = ordered
    if _has_a_state(counts):
        form[fields.MODE] = distinct[counts.argmax()]
        measured = ordered[ordered != form[fields.MODE]]
    form[fields.GRAIN] = _grain(distinct, counts)
    if _is_skewed(measured) and _is_skewed(_without_strays(measured)):
        sizes = _magnitudes(measured)
        least = max(RECURRING, _STATE_SHARE * len(ordered))
        form[fields.UNIT] = max(_at(sizes, 0.01) / 20, 1e-290)
        form[[fields.HAS_ZEROS, fields.HAS_NEGATIVES]] = (measured == 0).sum() >= least, (measured < 0).sum() >= least
        measured = sizes
    # Halved, so that no difference overflows.
    low, middle, high = _at(measured, np.array([0.16, 0.5, 0.84])) / 2
    if high == low:  # as in a price list, one value may be most of them
        low, high = middle + (_at(measured, np.array([0.05, 0.95])) / 2 - middle) / 1.645
    width = max(high - low, form[fields.GRAIN] / 2) or 1e-3 * abs(middle) or np.abs(ordered).max() / 4 or 1.0
    form[[fields.MEDIAN, fields.WIDTH]] = form[[fields.CENTRE, fields.SPREAD]] = 2 * middle, max(width, 1e-290)
    if form[fields.UNIT]:
        low, middle, high = np.arcsinh(
            np.minimum(np.array([low, middle, high]), 1e100 * float(form[fields.UNIT])) * (2 / form[fields.UNIT])
        )
        form[[fields.CENTRE, fields.SPREAD]] = middle, max((high - low) / 2, 0.1)
    return form


def _has_a_state(counts: np.ndarray) -> bool:
    """The top of a hill of whole numbers is none: without it the column would have a hole."""
    rows, top = counts.sum(), int(counts.argmax())
    if 0 < top < len(counts) - 1 and min(counts[top - 1], counts[top + 1]) >= _MODE_SHARE * counts[top]:
        return False
    return bool(_MODE_SHARE * rows <= counts[top] <= rows - np.clip(_SMALL_TABLE_SHARE * rows, 2, RECURRING))


def _at(ordered: np.ndarray, shares: float | np.ndarray) -> np.ndarray:
    return ordered[np.rint(np.multiply(shares, len(ordered) - 1)).astype(int)]


def _magnitudes(measured: np.ndarray) -> np.ndarray:
    return np.sort(np.abs(measured[measured != 0]))


def _without_strays(ordered: np.ndarray) -> np.ndarray:
    """Less what a gap parts from the rest, for faults would make any column look skewed."""
    distances = np.abs(ordered / 2 - _at(ordered, 0.5) / 2)
    falling = np.sort(distances)[::-1]
    usual = _at(falling, 0.5)
    if usual < 1e-100 * falling[0] or not usual:
        return ordered
    return ordered[distances <= falling[count_apart(falling / usual, 2)]]


def _is_skewed(measured: np.ndarray) -> bool:
    """Numbers on both sides of zero have skewed sizes anyway, so these must be mostly of one sign, or very skewed."""
    if len(sizes := _magnitudes(measured)) < RECURRING:
        return False
    low, middle, high = _at(sizes, np.array([0.05, 0.5, 0.95])) / 16
    fewer = np.abs(min(measured[measured < 0], measured[measured > 0], key=len))
    # Several small values of the other sign are the end of a plain tail that crosses zero.
    crosses = len(fewer) >= max(3, _STATE_SHARE * len(measured)) and np.median(fewer) / 4 < middle
    one_sided = len(fewer) < 0.05 * len(measured) and not crosses
    if one_sided and _MAGNITUDES * low < middle:
        return True
    return bool(high - middle > (_SKEWED if one_sided else 6 * _SKEWED) * (middle - low) and high > _SKEWED * low)


def _grain(distinct: np.ndarray, counts: np.ndarray) -> float:
    """The step between neighbouring values, where they are whole numbers or nearly all recur."""
    recurring = counts >= RECURRING / 2
    if recurring.sum() > 1 and counts[recurring].sum() > 0.9 * counts.sum():
        return float(2 * np.diff(distinct[recurring] / 2).min())
    return float((distinct == np.rint(distinct)).all())
