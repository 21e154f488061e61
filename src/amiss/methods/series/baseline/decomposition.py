"""Splits one column into its form, its cycles and the rest. Each is chosen by its error on other rows."""

from typing import NamedTuple

import numpy as np

from amiss.methods.series.baseline.operating_states import states_of
from amiss.methods.series.baseline.phases import Phases, period_of
from amiss.methods.series.baseline.profiles import noise_profile, profile_of
from amiss.numerics.gaps import RECURRING
from amiss.numerics.kernels.surprises import APART
from amiss.numerics.rolling import medians_around, quantiles_of, slow_medians
from amiss.numerics.tails import fit_tail

# A form's fields. A value is (f(x) − CENTRE) / SPREAD, where f is plain, a square root, or asinh(x / UNIT).
POWER, UNIT, CENTRE, SPREAD, GRAIN = range(5)
PLAIN, ROOT, LOGARITHM = 1, 0.5, 0
LARGEST = 1e9
# Another form must lower the error by this share.
_BETTER = 0.1
_FEW_TURNS = 6
_ENOUGH_ROWS, _ORDINARY = 20_000, 3
_NEAR = 10


class Parts(NamedTuple):
    form: np.ndarray
    rest: np.ndarray
    """The values in their form, less the cycles."""
    unseen: np.ndarray
    """Likewise, but by cycles that were learned without the row."""
    profiles: dict[int, np.ndarray]
    """By the place of their phases."""
    noise: dict[int, np.ndarray]
    """Likewise, for one cycle or none: how much larger the noise is at each phase."""
    period: int = 0
    """What the autocorrelation of the rest shows, in rows."""


def is_counter(cells: np.ndarray) -> bool:
    """It only ever rises, but for a few resets."""
    known = cells[~np.isnan(cells)]
    rises, falls = np.count_nonzero(known[1:] > known[:-1]), known[1:] < known[:-1]
    resets = np.count_nonzero(known[1:][falls] < known[:-1][falls] / 2)
    return bool(rises >= max(RECURRING, len(known) / 10, 20 * falls.sum()) and 2 * resets >= falls.sum())


def rates(cells: np.ndarray, before: np.ndarray, steps: np.ndarray | float) -> np.ndarray:
    """A counter's rise for each usual step of time. A reset has none."""
    with np.errstate(over="ignore"):
        # Single precision drops the rounding dust of large counts.
        rises = ((cells - before) / np.maximum(steps, 1)).astype(np.float32)
    return np.where((cells < before / 2) & (before > 0) | np.isinf(rises), np.nan, rises)


def in_form(cells: np.ndarray, form: np.ndarray) -> np.ndarray:
    """`form` is one column's fields, or fields × columns × 1."""
    with np.errstate(over="ignore", invalid="ignore"):
        bent = cells
        if np.any(form[POWER] == ROOT):
            bent = np.where(
                form[POWER] == ROOT, np.sign(cells) * (np.sqrt(np.abs(cells) + form[UNIT]) - np.sqrt(form[UNIT])), bent
            )
        if np.any(form[POWER] == LOGARITHM):
            bent = np.where(form[POWER] == LOGARITHM, np.arcsinh(cells / form[UNIT]), bent)
        return ((bent - form[CENTRE]) / form[SPREAD]).clip(-LARGEST, LARGEST).astype(np.float32)


def in_units(values: np.ndarray, form: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        bent = values.astype(np.float64) * form[SPREAD] + form[CENTRE]
        squared = (np.maximum(bent, 0) + np.sqrt(form[UNIT])) ** 2 - form[UNIT]
        grown = form[UNIT] * np.sinh(np.maximum(bent, 0))
        return np.where(form[POWER] == ROOT, squared, np.where(form[POWER] == LOGARITHM, grown, bent))


def level_reach(rows: int) -> int:
    """How many rows on each side make the level."""
    return int(np.clip(rows // 8, 12, 720))


def decompose(cells: np.ndarray, phases: list[Phases], *, held_out: bool) -> Parts:
    """With `held_out`, the rest is as large as it will be for new rows."""
    lowest, low, middle, high = quantiles_of(cells, 0.001, 0.1, 0.5, 0.9) / 2
    grain = _grain_of(cells)
    # Below the unit a bent form is plain, or it would make much of what is all but zero.
    unit = max(grain, middle / 5, high / 15) or 1.0
    best = _in_this_form(cells, _form(cells, PLAIN, unit, grain), phases, held_out)
    if lowest >= 0 and high > 1.5 * low and middle > 0:
        bent = [_in_this_form(cells, _form(cells, own, unit, grain), phases, held_out) for own in (ROOT, LOGARITHM)]
        best = _best_form(cells, [best, *bent])
    form, rest, unseen, profiles = best[:4]
    period, noise = period_of(rest, switching=_switches(rest, form)), {}
    if profiles:
        place, switching = max(profiles, key=lambda own: profiles[own].std()), _switches(in_form(cells, form), form)
        errors = np.abs(rest - slow_medians(rest, reach := level_reach(len(rest)), reach))
        noise[place] = noise_profile(errors, phases[place], form[GRAIN], switching=switching)
    return Parts(form, rest, unseen, profiles, noise, period)


def _switches(values: np.ndarray, form: np.ndarray) -> bool:
    ends = quantiles_of(values, 0, 0.1, 0.9, 1)
    has_two_values = ends[0] == ends[1] < ends[2] == ends[3] and not ((ends[0] < values) & (values < ends[3])).any()
    return bool(has_two_values or states_of(values, form[GRAIN]).any())


def _grain_of(cells: np.ndarray) -> float:
    """The step in which a column moves: the usual one if it seldom does, else the least that recurs."""
    known = cells[~np.isnan(cells)] / 2
    steps = np.abs(np.diff(known))
    moves = np.sort(steps[steps > 0])
    if len(moves) < RECURRING:
        return float((known * 2 == np.rint(known * 2)).all() and len(moves) and moves[0] <= 0.5)
    return 2 * float(moves[len(moves) // 2 if 2 * len(moves) < len(steps) else RECURRING // 2])


def _form(cells: np.ndarray, power: float, unit: float, grain: float) -> np.ndarray:
    form = np.array([power, unit if power == LOGARITHM else unit / 4, 0, 1, 0])
    marks = quantiles_of(cells, 0, 0.16, 0.5, 0.84, 1)
    marks = np.append(marks, marks[2] + grain)
    if power != PLAIN:
        marks = (
            np.arcsinh(marks / unit)
            if power == LOGARITHM
            else np.sqrt(np.maximum(marks, 0) + form[UNIT]) - np.sqrt(form[UNIT])
        )
    lowest, low, middle, high, highest, above = marks / 2
    spread = max(high - low, 2 * (above - middle)) or (highest - lowest) / 50 or 1.0
    form[[CENTRE, SPREAD]] = 2 * middle, max(spread, 1e-290)
    form[GRAIN] = max(2 * (above - middle) / form[SPREAD], 1e-3)
    return form


def _in_this_form(cells: np.ndarray, form: np.ndarray, phases: list[Phases], held_out: bool) -> Parts:
    rest, profiles = in_form(cells, form), dict[int, np.ndarray]()
    unseen = rest
    has_states = bool(phases) and _switches(rest, form)
    for place, own in enumerate(phases):
        profile = profile_of(rest, own, held_out=held_out, switching=has_states and not profiles)
        if profile is not None and not _is_alias(rest, own):
            rest, unseen, profiles[place] = rest - profile.fitted, unseen - profile.foretold, profile.usual
    return Parts(form, rest, unseen, profiles, {})


def _is_alias(values: np.ndarray, phases: Phases) -> bool:
    """A few turns of any long cycle may happen to fit a short period."""
    turns = phases.cells.max() // phases.bins + 1
    return turns < _FEW_TURNS and 0 < period_of(values) < len(values) / turns / 10


def _best_form(cells: np.ndarray, candidates: list[Parts]) -> Parts:
    """By the mean error, in the column's own units by the Jacobian of the form (Box and Cox, 1964).

    The first is the plain form. What stands apart in it, and is not ordinary in the last, is left out: else a
    logarithm would be chosen to hide faults.
    """
    errors = [np.abs(own.unseen - medians_around(own.unseen, _NEAR, _NEAR)) for own in candidates]
    plain, grain = errors[0], candidates[0].form[GRAIN]
    some = plain[~np.isnan(plain)][:: 1 + len(plain) // _ENOUGH_ROWS]
    kept, means = plain < fit_tail(some, max(*quantiles_of(some, 0.75), grain))[APART], []
    kept |= errors[-1] < _ORDINARY * quantiles_of(errors[-1], 0.5)[0]
    for own, (form, *_) in zip(errors, candidates, strict=True):
        sizes, slope = np.minimum(np.abs(cells[kept]) / LARGEST, form[UNIT]) / form[UNIT] * LARGEST, 0.0
        if form[POWER] == ROOT:
            slope = np.log(2 * np.sqrt(form[UNIT]) * np.sqrt(sizes + 1)).mean()
        elif form[POWER] == LOGARITHM:
            slope = np.log(form[UNIT]) + np.log(np.hypot(sizes, 1)).mean()
        means.append(np.nanmean(own[kept], dtype=np.float64) * form[SPREAD] * np.exp(slope))
    means[0] *= 1 - _BETTER
    return candidates[np.argmin(means)]
