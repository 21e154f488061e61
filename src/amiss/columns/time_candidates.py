"""The ways in which a table's columns might give a time, likeliest first."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from amiss.columns.clockwork import DIGIT_FORMATS, EPOCH_UNITS, SERIAL, Clockwork
from amiss.reading.names import words
from amiss.reading.table import Table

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


def time_candidates(table: Table, names: list[str]) -> Iterator[Clockwork]:
    types = table.frame().schema
    parts = _calendar_parts(table, [name for name in names if types[name].is_numeric()])
    clocks = [name for name in names if types[name] == pl.Time]
    of_day = {"clock": clocks[0]} if clocks else _from_on(parts, "hour")
    stamps = [Clockwork({"stamp": name}) for name in names if types[name] in (pl.Date, pl.Datetime)]
    stamps += filter(None, (_number_as_time(table, name) for name in names if types[name].is_numeric()))
    for stamp in stamps:
        if of_day and _whole_days(stamp.times(table)):
            yield Clockwork(stamp.parts | of_day, stamp.unit)
        yield stamp
    if "year" in parts or {"month", "day"} <= parts.keys():
        date: dict[str, str] = {part: parts[part] for part in ("year", "month", "day") if part in parts}
        yield Clockwork(date | of_day if "day" in date else date)
    yield from (Clockwork({"stamp": name}) for name in clocks)


def unit_of(values: pl.Series) -> str:
    """What a number would count if it were a date: see `Clockwork.unit`."""
    sample = values.drop_nulls().head(_SAMPLE).cast(pl.Float64)
    if sample.is_empty():
        return ""
    middle = float(np.median(sample.to_numpy()))
    for unit in DIGIT_FORMATS:
        if 1900 <= middle / 10 ** (len(unit) - 4) < 2100:
            dates = Clockwork({"stamp": sample.name}, unit).times(Table(sample.to_frame()))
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


def _number_as_time(table: Table, name: str) -> Clockwork | None:
    values, said = table.frame()[name], set(words(name))
    if is_dated_by_name(values):
        return Clockwork({"stamp": name}, unit_of(values))
    if said & _ELAPSED_WORDS and said <= _ELAPSED_WORDS | _UNIT_WORDS:
        return Clockwork({"stamp": name})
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
    return Clockwork({"stamp": name}, unit) if is_time and not counts_rows else None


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
