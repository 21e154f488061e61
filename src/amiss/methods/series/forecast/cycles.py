"""What each feature usually does at each time of the day, the week and the year."""

from typing import NamedTuple

import numpy as np

DAY = 86_400_000_000
PERIODS = {"day": DAY, "week": 7 * DAY, "year": round(365.2425 * DAY)}

_MOST_KNOTS = {"day": 288, "week": 7 * 96, "year": 52}
_FEWEST_KNOTS = 3
_FEWEST_TURNS = 1.9
_BY_CHANCE = 0.01
_LEAST_SHARE = 0.1


class Cycle(NamedTuple):
    period: int
    knots: int
    cell: np.ndarray
    """For each row: its nearest knot, counted on through the turns."""
    position: np.ndarray
    """For each row: how many knots it lies into its turn."""


def possible_cycles(times: np.ndarray, step: int) -> list[Cycle]:
    """`times` count from the first row, so that evenly spaced rows fall on the knots."""
    cycles = []
    for name, period in PERIODS.items():
        knots = min(round(period / step), _MOST_KNOTS[name]) if step else 0
        if knots >= _FEWEST_KNOTS and np.ptp(times) >= _FEWEST_TURNS * period:
            turn, knot = np.divmod(np.rint(times / period * knots).astype(np.int64), knots)
            cell = np.unique(turn, return_inverse=True)[1] * knots + knot
            cycles.append(Cycle(period, knots, cell, times % period / period * knots))
    return cycles


def without_cycles(values: np.ndarray, cycles: list[Cycle]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each cycle's profiles, knots × features, and `values` less them all. `values` may hold NaN."""
    profiles, rest = [], values.copy("F")
    for _, knots, cell, position in cycles:
        profiles.append(np.column_stack([_profile(column, cell, knots) for column in rest.T]))
        for column, profile in zip(rest.T, profiles[-1].T, strict=True):
            if profile.any():
                column -= np.interp(position, np.arange(knots + 1), np.append(profile, profile[0]))
    return profiles, rest


def _profile(values: np.ndarray, cell: np.ndarray, knots: int) -> np.ndarray:
    """The mean over the turns of the cycle, keeping only the harmonics on which the turns agree."""
    known, cells = ~np.isnan(values), (cell.max() // knots + 1) * knots
    sums, counts = (np.bincount(cell[known], part, cells).reshape(-1, knots) for part in (values[known], None))
    seen = counts > 0
    turns = seen.sum() / max(seen.any(axis=0).sum(), 1)
    if turns < _FEWEST_TURNS:
        return np.zeros(knots)
    means = sums / np.maximum(counts, 1) - sums.sum() / counts.sum()
    mean = (means * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    harmonics = np.fft.rfft(mean)
    variances = (np.abs(np.fft.rfft((means - mean) * seen)) ** 2).sum(axis=0) / (turns - 1) / turns
    # A harmonic's power over its variance follows an F distribution with 2 and 2 (turns − 1) degrees of freedom.
    real = np.abs(harmonics) ** 2 > variances * (turns - 1) * (_BY_CHANCE ** (-1 / (turns - 1)) - 1)
    real[0] = False
    # Some pass by chance, so a profile must also take away a part of the variance that matters.
    profile = np.fft.irfft(harmonics * real, knots)
    return profile if profile.var() > _LEAST_SHARE * values[known].var() else np.zeros(knots)
