"""Whether a table is a series: by which time, and for each of which machines."""

from typing import NamedTuple

import numpy as np
import polars as pl

from amiss.clock import NO_TIME
from amiss.columns.clockwork import Clockwork
from amiss.columns.recording import Recording
from amiss.columns.time_candidates import time_candidates, unit_of
from amiss.reading.names import words
from amiss.reading.table import Table

_NEAR_UNIQUE = 0.9
# Of the steps between events that come at random, about a third are like the median.
_FAIRLY_REGULAR = 0.6
_FEWEST_ROWS_A_MACHINE = 20
_MOST_MACHINE_COLUMNS = 8
_FIRST_LOOK = 20_000
_MACHINE_WORDS = {
    *("machine", "device", "sensor", "station", "site", "host", "server", "node", "asset", "meter", "logger"),
    *("pump", "turbine", "engine", "unit", "plant", "vehicle", "patient", "subject", "store", "location"),
}


class Timing(NamedTuple):
    clockwork: Clockwork | None = None
    by: str | None = None


def find_timing(table: Table, free: list[str], time: str | None, by: str | None) -> Timing:
    """`time` and `by` are what the user named, if anything; only `free` columns may be chosen beside them."""
    if isinstance(table.content, np.ndarray):
        candidates, free = [], []
    else:
        candidates = list(time_candidates(table, free if time is None or time in free else [*free, time]))
    if time is not None:
        stamps = table.column(time)
        alone = Clockwork({"stamp": time}, unit_of(stamps) if stamps.dtype.is_numeric() else "")
        candidates = [found for found in candidates if time in found.parts.values() and found.is_dated] or [alone]
    for clockwork in candidates:
        times = Recording(table, [], clockwork.times(table)).times
        assert times is not None
        steady = _is_steady(times, table, by)
        if by is None:
            for name in _machine_columns(table, [n for n in free if n not in clockwork.parts.values()], steady):
                if _is_steady(times[:_FIRST_LOOK], table, name) and _is_steady(times, table, name):
                    return Timing(clockwork, name)
        if steady:
            return Timing(clockwork, by)
    return Timing(None if time is None else candidates[0], by)


def _is_steady(times: np.ndarray, table: Table, by: str | None) -> bool:
    """Near-unique, rising and fairly regular, within each recording and each group."""
    known = times != NO_TIME
    if known.sum() < max(3, len(times) / 2):
        return False
    runs = np.searchsorted(table.first_rows, np.arange(len(times)), "right")
    if by is not None:
        runs = runs * (len(times) + 1) + table.column(by).head(len(times)).rank("dense").fill_null(0).to_numpy()
    times, runs = times[known], runs[known]
    if by is not None:
        order = np.argsort(runs, kind="stable")
        times, runs = times[order], runs[order]
    steps = np.diff(times)[np.diff(runs) == 0]
    forward = steps[steps > 0]
    if len(forward) < max(2, _NEAR_UNIQUE * len(steps)):
        return False
    if (steps < 0).any() and pl.DataFrame({"time": times, "run": runs}).n_unique() < _NEAR_UNIQUE * len(times):
        return False
    forward = forward[-_FIRST_LOOK * 5 :]
    like_median = np.mean(abs(forward / np.median(forward) - 1) < 0.5)
    like_last = np.mean(abs(forward[1:] / forward[:-1] - 1) < 0.2)
    return max(like_median, like_last) >= _FAIRLY_REGULAR


def _machine_columns(table: Table, names: list[str], named_only: bool) -> list[str]:
    """Columns that could tell machines apart, those named so first."""
    named: list[pl.Series] = []
    others: list[pl.Series] = []
    for name in names:
        said, cells = set(words(name)), table.column(name)
        is_named = bool(said & _MACHINE_WORDS) and said <= _MACHINE_WORDS | {"id", "name", "no", "nr", "number"}
        # `sensor_3` is a reading, and beside a time that is steady by itself, so is a plain `pump` of 0 and 1.
        is_named &= not any(map(str.isdigit, name)) and (
            len(said) > 1 or not cells.dtype.is_numeric() or not named_only
        )
        if (cells.dtype == pl.String or cells.dtype.is_integer()) and (is_named or not named_only):
            (named if is_named else others).append(cells)
    found: list[str] = []
    for cells in named + sorted(others, key=lambda cells: cells.dtype != pl.String):
        if len(found) < _MOST_MACHINE_COLUMNS and 2 <= cells.n_unique() <= len(cells) / _FEWEST_ROWS_A_MACHINE:
            found.append(cells.name)
    return found
