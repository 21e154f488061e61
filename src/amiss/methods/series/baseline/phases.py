"""The cycles that a series may have, and where in each a row lies."""

from typing import NamedTuple

import numpy as np

from amiss.numerics.rolling import slow_medians
from amiss.numerics.windows import HOUR

CYCLES = ("hour", "day", "week", "month", "year")
_LENGTHS = np.array([HOUR, 24 * HOUR, 168 * HOUR, 730.485 * HOUR, 8765.82 * HOUR])
_MOST_BINS = np.array([60, 1440, 2016, 31, 52])
_FEWEST_BINS, _FEWEST_TURNS = 3, 1.9
_LEAST_CORRELATION, _LEAST_OF_SWITCHING = 0.3, 0.7


class Phases(NamedTuple):
    cycle: int
    """Its place in `CYCLES`, or −1 for a period counted in rows."""
    bins: int
    cells: np.ndarray
    """Each row's bin, counted on through the turns that have rows."""


def bins_of(times: np.ndarray, cycle: int, bins: int) -> np.ndarray:
    """Counted on through the turns. Months and years follow the calendar."""
    if CYCLES[cycle] not in ("month", "year"):
        turns, within = np.divmod(times, length := int(_LENGTHS[cycle]))
        # A logger's stamps jitter about round times, which therefore must not lie at the edge of a bin.
        return turns * bins + (4 * within * bins + length) // (4 * length)
    days = times.astype("datetime64[us]").astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    if CYCLES[cycle] == "month":
        is_last = (days + 1).astype("datetime64[M]") > months
        return months.astype(np.int64) * bins + np.where(is_last, bins - 1, (days - months).astype(np.int64))
    if bins <= 12:
        return months.astype(np.int64) * bins // 12
    return years.astype(np.int64) * bins + (days - years).astype(np.int64) * bins // 366


def calendar_phases(times: np.ndarray | None, step: int) -> list[Phases]:
    if times is None or not step:
        return []
    bins, found = np.minimum(np.rint(_LENGTHS / step), _MOST_BINS).astype(int), []
    bins[CYCLES.index("month")] = 31 * (step <= 24 * HOUR)
    for cycle in np.flatnonzero((bins >= _FEWEST_BINS) & (np.ptp(times) + step >= _FEWEST_TURNS * _LENGTHS)).tolist():
        turns, within = np.divmod(bins_of(times, cycle, bins[cycle]), bins[cycle])
        turns = np.unique(turns, return_inverse=True)[1]
        # A series with long gaps has fewer turns than its span suggests, and one that is mostly gaps has no profile.
        if _FEWEST_TURNS * len(np.unique(within)) <= len(times) >= (turns.max() + 1) * bins[cycle] / 20:
            found.append(Phases(cycle, int(bins[cycle]), turns * bins[cycle] + within))
    return found


def period_of(values: np.ndarray, *, switching: bool = False) -> int:
    """In rows: the first of the highest peaks of the autocorrelation after it has fallen; or 0."""
    values = values[-50_000:]
    longest = len(values) // 4
    if longest < 2 * _FEWEST_BINS:
        return 0
    centred = np.nan_to_num(values - slow_medians(values, longest, longest))
    centred = centred.clip(*np.quantile(centred, [0.005, 0.995]))
    size = 1 << (len(values) + longest).bit_length()
    covariances = np.fft.irfft(np.abs(np.fft.rfft(centred - centred.mean(), size)) ** 2)[:longest]
    correlations = covariances / (covariances[0] or 1)
    rises = np.minimum(correlations, correlations - np.minimum.accumulate(correlations))
    peaks = 1 + np.flatnonzero((rises[1:-1] > rises[:-2]) & (rises[1:-1] >= rises[2:]))
    least = max(_LEAST_OF_SWITCHING if switching else _LEAST_CORRELATION, 4 / np.sqrt(len(values)))
    peaks = peaks[(peaks >= _FEWEST_BINS) & (rises[peaks] > least)]
    if not len(peaks):
        return 0
    first = peaks[(rises[peaks] >= 0.8 * rises[peaks].max()).argmax()]
    near = peaks[peaks < 1.5 * first]
    return int(near[rises[near].argmax()])
