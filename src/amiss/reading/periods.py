"""pandas' periods as Parquet and Arrow hold them, which is as a count since 1970. pandas need not be installed."""

import polars as pl

from amiss.errors import AmissError

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
# The capitals are the names that pandas used before 2.2.
_UNITS = {"D": "d", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms", "L": "ms"}
_UNITS |= {"us": "us", "U": "us", "ns": "ns", "N": "ns"}


def period_starts(counts: pl.Series, frequency: str) -> pl.Series:
    """A frequency such as Q-MAR or W-FRI also names the month that ends the year, or the day that ends the week."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN:
        steps, unit = counts * _MONTHS_IN[unit] + _MONTHS.index(end or "DEC") - 11, "mo"
    elif unit == "W":
        steps, unit = counts * 7 + _WEEKDAYS.index(end or "SUN") - 10, "d"
    elif unit == "B":
        steps, unit = (counts + 3) // 5 * 7 + (counts + 3) % 5 - 3, "d"
    elif unit in _UNITS:
        steps, unit = counts, _UNITS[unit]
    else:
        raise AmissError(f"The column {counts.name!r} has periods of the unknown kind {frequency!r}. Give times.")
    starts = pl.datetime(1970, 1, 1).dt.offset_by(pl.lit(steps.cast(pl.String) + unit))
    return pl.select(starts.alias(counts.name)).to_series()
