"""Whether a table is a series: by which time, and for each of which machines."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from amiss.columns.recording import Recording
from amiss.columns.time_spec import DIGIT_FORMATS, EPOCH_UNITS, SERIAL, TimeSpec
from amiss.numerics.windows import NO_TIME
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
_SAMPLE = 2000
_TIME_WORDS = {"time", "timestamp", "datetime", "date", "epoch", "unix", "unixtime", "ts", "utc", "zeit", "datum"}
_ELAPSED_WORDS = _TIME_WORDS | {"t", "elapsed", "seconds", "secs", "sec", "millis", "stamp"}
_UNIT_WORDS = {"s", "ms", "us", "µs", "ns", "min", "minutes", "h", "hours", "days", "in"}
_PART_WORDS = {
    "year": {"year", "yr", "yyyy", "yy", "jahr"},
    "month": {"month", "mo", "mon", "mm", "monat"},
    "day": {"day", "dy", "dd", "doy", "tag"},
    "hour": {"hour", "hr", "hh", "stunde"},
    "minute": {"minute", "min", "mn", "mm"},
    "second": {"second", "sec", "ss"},
}
_PART_RANGES = {"year": (1000, 2200), "month": (1, 12), "day": (1, 366), "hour": (0, 24)}
# From 1980 to 2100.
_EPOCH_SECONDS = (3.15e8, 4.1e9)
_SERIALS = (29_221, 73_050)


class Timing(NamedTuple):
    time_spec: TimeSpec | None = None
    by: str | None = None


def find_timing(table: Table, free: list[str], time: str | None, by: str | None, zone: str | None) -> Timing:
    """`time`, `by` and `zone` are what the user named, if anything; only `free` columns may be chosen beside them."""
    if isinstance(table.content, np.ndarray):
        candidates, free = [], []
    else:
        candidates = list(time_candidates(table, free if time is None or time in free else [*free, time]))
    if time is not None:
        stamps = table.column(time)
        alone = TimeSpec({"stamp": time}, unit_of(stamps) if stamps.dtype.is_numeric() else "")
        candidates = [found for found in candidates if time in found.parts.values() and found.is_dated] or [alone]
    for time_spec in candidates:
        shown = time_spec.placed(table, zone).times_and_clock(table)[0] if zone else time_spec.times(table)
        times = Recording(table, [], shown).times
        assert times is not None
        steady = _is_steady(times, table, by)
        if by is None:
            for name in _machine_columns(table, [n for n in free if n not in time_spec.parts.values()], steady):
                if _is_steady(times[:_FIRST_LOOK], table, name) and _is_steady(times, table, name):
                    return Timing(time_spec, name)
        if steady:
            return Timing(time_spec, by)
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


def time_candidates(table: Table, names: list[str]) -> Iterator[TimeSpec]:
    types = table.frame().schema
    parts = _calendar_parts(table, [name for name in names if types[name].is_numeric()])
    clocks = [name for name in names if types[name] == pl.Time]
    of_day = {"clock": clocks[0]} if clocks else _from_on(parts, "hour")
    stamps = [TimeSpec({"stamp": name}) for name in names if types[name] in (pl.Date, pl.Datetime)]
    stamps += filter(None, (_number_as_time(table, name) for name in names if types[name].is_numeric()))
    for stamp in stamps:
        if of_day and _whole_days(stamp.times(table)):
            yield TimeSpec(stamp.parts | of_day, stamp.unit)
        yield stamp
    if "year" in parts or {"month", "day"} <= parts.keys():
        date: dict[str, str] = {part: parts[part] for part in ("year", "month", "day") if part in parts}
        yield TimeSpec(date | of_day if "day" in date else date)
    yield from (TimeSpec({"stamp": name}) for name in clocks)


def unit_of(values: pl.Series) -> str:
    """What a number would count if it were a date: see `TimeSpec.unit`."""
    sample = values.drop_nulls().head(_SAMPLE).cast(pl.Float64)
    if sample.is_empty():
        return ""
    middle = float(np.median(sample.to_numpy()))
    for unit in DIGIT_FORMATS:
        if 1900 <= middle / 10 ** (len(unit) - 4) < 2100:
            dates = TimeSpec({"stamp": sample.name}, unit).times(Table(sample.to_frame()))
            if dates.null_count() <= 0.02 * len(sample):
                return unit
    for unit, micros in EPOCH_UNITS.items():
        if _EPOCH_SECONDS[0] < middle * micros / 1e6 < _EPOCH_SECONDS[1]:
            return unit
    in_small_units = not set(words(values.name)).isdisjoint(_UNIT_WORDS - {"days"} | {"t", "seconds", "elapsed"})
    is_serial = _SERIALS[0] < np.quantile(sample.to_numpy(), 0.01) and middle < _SERIALS[1]
    return SERIAL if is_serial and not in_small_units else ""


def is_dated_by_name(values: pl.Series) -> bool:
    """A number whose name and size both say that it is a date."""
    name = words(values.name)
    if _TIME_WORDS.isdisjoint(name) and name[-1:] != ["at"]:
        return False
    unit = unit_of(values)
    return bool(unit) and (unit != SERIAL or set(name) <= _TIME_WORDS or "date" in name)


def _number_as_time(table: Table, name: str) -> TimeSpec | None:
    values, said = table.frame()[name], set(words(name))
    if is_dated_by_name(values):
        return TimeSpec({"stamp": name}, unit_of(values))
    if said & _ELAPSED_WORDS and said <= _ELAPSED_WORDS | _UNIT_WORDS:
        return TimeSpec({"stamp": name})
    first = values.head(_SAMPLE).cast(pl.Float64).to_numpy()
    steps = np.diff(first) if np.isfinite(first).all() else np.zeros(0)
    if len(steps) < 10 or np.mean(steps > 0) < 0.9 or "id" in said:
        return None
    step = np.median(steps)
    if step <= 0 or np.mean(abs(steps - step) <= 0.002 * step) < 0.9:
        return None
    unit = unit_of(values)
    counts_rows = step == 1 and unit != "seconds" and unit not in DIGIT_FORMATS
    is_time = step < 1 if unit == SERIAL else bool(unit) or name == table.names[0] == "x0"
    return TimeSpec({"stamp": name}, unit) if is_time and not counts_rows else None


def _calendar_parts(table: Table, names: list[str]) -> dict[str, str]:
    parts: dict[str, str] = {}
    for name in names:
        said = "".join(word for word in words(name) if word not in ("#", "of", "utc")).replace("dayyear", "doy")
        for part, spellings in _PART_WORDS.items():
            is_named = said in spellings and part not in parts
            if is_named and table.column(name).cast(pl.Float64).is_between(*_PART_RANGES.get(part, (0, 60))).all():
                parts[part] = name
                break
    return parts


def _from_on(parts: dict[str, str], first: str) -> dict[str, str]:
    """The parts from `first` down to the first that is absent."""
    found = {}
    for part in list(_PART_WORDS)[list(_PART_WORDS).index(first) :]:
        if part not in parts:
            break
        found[part] = parts[part]
    return found


def _whole_days(times: pl.Series) -> bool:
    return times.dtype == pl.Datetime and not times.head(_SAMPLE).dt.time().cast(pl.Int64).max()
