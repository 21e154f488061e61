"""What each feature usually does at each time of the day, the week and the year."""

import numpy as np

DAY = 86_400_000_000
PERIODS = {"day": DAY, "week": 7 * DAY, "year": round(365.2425 * DAY)}

_MOST_KNOTS = {"day": 288, "week": 7 * 96, "year": 52}
_FEWEST_KNOTS = 3
_FEWEST_TURNS = 1.9
_BY_CHANCE = 0.01
_LEAST_SHARE = 0.1


def learn_cycles(values: np.ndarray, times: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cycle's period and number of knots; all their profiles, knots × features; and `values` without them.

    `times` count from the first row, so that evenly spaced rows fall on the knots. `values` may hold NaN.
    """
    cycles, profiles = [], [np.zeros((0, values.shape[1]))]
    for name, period in PERIODS.items():
        knots = min(round(period / step), _MOST_KNOTS[name]) if step else 0
        if knots < _FEWEST_KNOTS or np.ptp(times) < _FEWEST_TURNS * period:
            continue
        turn, knot = np.divmod(np.rint(times / period * knots).astype(np.int64), knots)
        cell = np.unique(turn, return_inverse=True)[1] * knots + knot
        profile = np.column_stack([_profile(column, cell, knots) for column in values.T])
        if profile.any():
            position, grid = times % period / period * knots, np.arange(knots + 1)
            usual = [np.interp(position, grid, np.r_[column, column[0]]) for column in profile.T]
            values = values - np.transpose(usual)
            cycles.append((period, knots))
            profiles.append(profile)
    return np.array(cycles, np.int64).reshape(-1, 2), np.concatenate(profiles), values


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
