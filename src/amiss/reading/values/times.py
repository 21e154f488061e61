"""Written times: the format of one, and which of day and month comes first in a column of them."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from amiss.reading.values.stamps import CLOCK, INSTANT, MINUTE, first_offset, stamps_from

_MONTH = r"(?P<B>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})\.?"
_WEEKDAY = r"(?:(?P<A>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}),? )?"
_YEAR = r"(?:(?P<Y>\d{4})|(?P<y>\d\d))"
_DAY, _M = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>\d\d?)"
_MARK, _AGAIN = r"(?P<mark>[-/.]) ?", r"(?P=mark) ?"
_CLOCK = r"(?P<H>\d\d?)(?:[:.h-]?(?P<M>\d\d)(?:[:.-]?(?P<S>\d\d)(?P<f>[.,]\d+)?)?)?(?: ?(?P<p>[ap]\.?m\.?))?"
_ZONE = r"(?: ?(?:utc|gmt)?(?P<z>[-+]\d\d(?::?\d\d)?)| ?(?P<utc>z|utc|gmt)| [a-z]{2,4}t)?"
_OF_DAY = rf"(?:(?:[T_:-]|,? +|,| - | at ){_CLOCK}{_ZONE})?"
# As in the names of files. Fields of full width and a year of four digits tell it from an address or a version.
_ANY = "[-/._: ]"
_RUN_ON = rf"(?:T|{_ANY})(?P<H>\d\d){_ANY}(?P<M>\d\d)(?:{_ANY}(?P<S>\d\d)(?P<f>[.,]\d+)?)?(?:[ _]?(?P<p>[ap]m))?{_ZONE}"
_DATES_OF_ANY_ORDER = (
    rf"(?P<Y>\d{{4}}){_MARK}{_M}{_AGAIN}{_DAY}{_OF_DAY}",
    rf"{_DAY}\.?[-/ ]?{_MONTH}[-/ ,]{{0,2}}{_YEAR}{_OF_DAY}",
    rf"{_MONTH}[-/ ]+{_DAY}[-/ ,]{{1,2}}{_YEAR}{_OF_DAY}",
    rf"(?P<Y>\d{{4}})[-/ ]{_MONTH}(?:[-/ ]{_DAY}{_OF_DAY})?",
    rf"{_MONTH} +{_DAY} {_CLOCK}{_ZONE} (?P<Y>\d{{4}})",
    rf"(?P<Y>\d{{4}})(?P<m>\d\d)(?P<d>\d\d)[T_ :-]{_CLOCK}{_ZONE}",
    r"(?P<Y>(?:1[89]|2[01])\d\d)[-/M](?P<m>[01]\d)",
    r"(?P<m>[01]?\d)/(?P<Y>(?:19|20)\d\d)",
    rf"{_MONTH}[-/ ]{_YEAR}",
    rf"(?P<Y>(?:19|20)\d\d){_ANY}(?P<m>[01]\d){_ANY}(?P<d>[0-3]\d){_RUN_ON}",
)
_DATES = {
    "dmy": (
        rf"{_DAY}{_MARK}{_M}{_AGAIN}{_YEAR}{_OF_DAY}",
        rf"(?P<d>[0-3]\d)[-/._](?P<m>[0-3]\d)[-/._](?P<Y>(?:19|20)\d\d){_RUN_ON}",
    ),
    "mdy": (
        rf"{_M}{_MARK}{_DAY}{_AGAIN}{_YEAR}{_OF_DAY}",
        rf"(?P<m>[0-3]\d)[-/._](?P<d>[0-3]\d)[-/._](?P<Y>(?:19|20)\d\d){_RUN_ON}",
    ),
    "ymd": (rf"(?P<y>\d\d){_MARK}{_M}{_AGAIN}{_DAY}{_OF_DAY}",),
}
_TIME_OF_DAY = rf"(?=\d\d?(?::\d\d|\.\d\d\.\d\d)){_CLOCK}"
_DIRECTIVES = {name: f"%{name}" for name in "AYyBmdHMSp"} | {"f": "%.f", "z": "%#z"}
_INTERVAL_END = re.compile(r"(?<=^.{10})([^/]*)/(?:\d{4}-|P).*")

ORDERS = tuple(_DATES)
TIME_OF_DAY = "clock"
QUARTER = r"((?:19|20)\d\d)[- ]?Q"

_IS_IN_UTC = re.compile(r"(?i)(?:z|utc|gmt)(?: %Y)?$").search
_OFFSET = r"([-+])(\d\d):?(\d\d)?(?: \d{4})?$"
_MOST_FORMATS = 16
_SAMPLE = 1000
_YEAR_1000 = -30_610_224_000_000_000
_MICROS_A_DAY = 86_400_000_000
_END_OF_DAY = r"([T ])24([:.]00(?:[:.]00)?(?:$|[^\d:.]))"
# What strptime cannot take, rewritten as what it can.
_MENDING = (
    (r"^(\d{4}-[^/]{5,})/(?:\d{4}-|P).*", "${1}"),
    (r"(:\d\d),(\d+)", "${1}.${2}"),
    (r"(?i)(\d)(?:st|nd|rd|th)\b", "${1}"),
    (r"(?i)\bsept\b", "Sep"),
    (r"(?i)([ap])\.m\.?", "${1}m"),
    (r"(?i)^(.*\d[-/.]\d+[T ]\d\d?)( ?[ap]m|Z|$)", "${1}:00${2}"),
    (_END_OF_DAY, "${1}00${2}"),
    *((f"^{QUARTER}{quarter}$", f"${{1}}-{3 * quarter - 2:02}") for quarter in (1, 2, 3, 4)),
)
# A zone that has kept each of these offsets for decades; whole hours have zones of their own.
_ZONES = {270: "Asia/Kabul", 330: "Asia/Kolkata", 345: "Asia/Kathmandu", 390: "Asia/Yangon", 570: "Australia/Darwin"}


class Times(NamedTuple):
    values: pl.Series
    """A Datetime, Date or Time; null where a cell is none."""
    offset: int | None = None
    """Minutes by which the values' zone is ahead of UTC."""
    stamps: pl.DataFrame | None = None
    """Only with an offset."""


def read_times(text: pl.Series, order: str, offset: int | None = None) -> Times:
    """`offset` is that of the times before these, if they had one."""
    first = next(iter(text.drop_nulls().head(1)), "")
    formats = [format_of(first, order) or ""]
    stamps = _parsed_stamps(text, formats[0])
    if len(rows := (stamps[INSTANT].is_null() & stamps[CLOCK].is_null() & text.is_not_null()).arg_true()):
        others = _parsed_shape_by_shape(text.gather(rows), order, formats)
        stamps = pl.DataFrame([cells.scatter(rows, others[cells.name]) for cells in stamps])
    instant, clock = (stamps[name].alias(text.name) for name in (INSTANT, CLOCK))
    offset = first_offset(stamps) if offset is None else offset
    times = clock.cast(pl.Datetime("us"))
    if order == TIME_OF_DAY:
        return Times(times.dt.time())
    if offset is None:
        return Times(times if any(":" in found or "%M" in found for found in formats) else times.dt.date())
    if instant.has_nulls():
        instant = instant.fill_null(clock - (clock - instant).forward_fill().fill_null(offset * MINUTE))
    return Times(instant.cast(pl.Datetime("us", zone_at(offset))), offset, stamps)


def zone_at(offset: int) -> str:
    """polars takes no fixed offsets, so this names a zone that is always so many minutes ahead of UTC, or else UTC."""
    is_whole_hours = offset and offset % 60 == 0 and -720 <= offset <= 840
    return f"Etc/GMT{-offset // 60:+}" if is_whole_hours else _ZONES.get(offset, "UTC")


def find_order(text: pl.Series, preferred: str) -> tuple[str, bool]:
    """The order that reads the most cells, then the one with the most regular steps; and whether that is sure."""
    sample = text.drop_nulls()
    orders = [*ORDERS, TIME_OF_DAY]
    for cells in (sample.gather_every(len(sample) // _SAMPLE + 1), sample):
        read = {order: read_times(cells, order).values.drop_nulls() for order in orders}
        orders = [order for order in orders if len(read[order]) == max(map(len, read.values()))]
        if len(orders) == 1 or preferred in orders or read[orders[0]].is_empty():
            return preferred if preferred in orders else orders[0], True
    # 18.00.00 is a time of day, but 10.03.04 a date.
    micros = {order: read[order].dt.epoch("us").to_numpy() for order in orders if order != TIME_OF_DAY}
    if sample[0].rstrip(".").upper().endswith(("M", "M.")) and "mdy" in micros:
        micros = {"mdy": micros["mdy"], **micros}
    costs = {order: _irregularity(times) for order, times in micros.items()}
    least = min(costs.values())
    close = [order for order in costs if costs[order] <= least + 1]
    close = [order for order in close if order != "ymd"] or close
    if "." in sample[0][:6] and "dmy" in close:
        return "dmy", True
    best = min(close, key=lambda order: (costs[order], np.ptp(micros[order]) if least < np.inf else 0))
    return best, all(np.array_equal(micros[order], micros[best]) for order in close)


def _irregularity(micros: np.ndarray) -> float:
    """Infinite for times that are in no order, whose steps say nothing."""
    steps = np.diff(micros)
    steps = steps[steps != 0]
    if not len(steps):
        return 0.0
    backward = min((steps < 0).sum(), (steps > 0).sum())
    if backward > len(steps) / 4:
        return np.inf
    return float(abs(np.log(abs(steps) / np.median(abs(steps)))).sum() + backward)


def _parsed_shape_by_shape(text: pl.Series, order: str, formats: list[str]) -> pl.DataFrame:
    """For cells that differ from the first, as by having no seconds. Adds the formats used to `formats`."""
    mended = pl.lit(text).str.strip_chars()
    for pattern, replacement in _MENDING:
        mended = mended.str.replace(pattern, replacement)
    cells = pl.select(mended.alias("cell")).with_columns(shape=pl.col("cell").str.replace_all(r"\d", "0"))
    shapes = cells.group_by("shape", maintain_order=True).agg(pl.first("cell"), pl.len())
    common = shapes.sort("len", descending=True, maintain_order=True)["cell"].head(_SAMPLE)
    found = list(dict.fromkeys(filter(None, (format_of(cell, order) for cell in common))))[:_MOST_FORMATS]
    stamps = stamps_from(len(text))
    for written in found:
        stamps = pl.DataFrame(list(map(pl.Series.fill_null, stamps, _parsed_stamps(cells["cell"], written))))
    formats += found
    return stamps + text.str.contains(_END_OF_DAY).cast(pl.Int64) * _MICROS_A_DAY


def _parsed_stamps(text: pl.Series, written: str) -> pl.DataFrame:
    micros = _parsed_times(text, written)
    if "%#z" in written:
        return stamps_from(len(text), micros, micros + _offsets(text.str.tail(6 if written.endswith("%#z") else 11)))
    return stamps_from(len(text), instant=micros) if _IS_IN_UTC(written) else stamps_from(len(text), clock=micros)


def _offsets(tails: pl.Series) -> pl.Series:
    """In microseconds; null for Z. The ends of the cells have few values, so only those are searched."""
    distinct = tails.unique()
    sign, hours, minutes = distinct.str.extract_groups(_OFFSET).struct.unnest()
    offsets = (sign + "1").cast(pl.Int64) * (60 * hours.cast(pl.Int64) + minutes.cast(pl.Int64).fill_null(0))
    return tails.replace_strict(distinct, offsets * MINUTE)


def _parsed_times(text: pl.Series, written: str) -> pl.Series:
    """Microseconds: in UTC if the format has an offset."""
    has_hour = "%H" in written or "%I" in written
    if not written or has_hour != ("%M" in written):
        return pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    if "%m" not in written and "%B" not in written:
        return text.str.to_time(written, strict=False).cast(pl.Int64) // 1000
    if written.endswith("%.f") and (lengths := text.str.len_bytes()).min() == lengths.max():
        # polars is several times as fast with a format of fixed length.
        digits = len(text.drop_nulls()[0].rpartition(".")[2])
        written = written.replace("%.f", f".%{digits}f") if digits in (3, 6, 9) else written
    times = text.str.to_datetime(written, time_unit="us", strict=False, cache=not has_hour)
    micros = times.to_physical()
    # %Y would also take a year of two digits.
    return micros.set(micros < _YEAR_1000, None) if (micros < _YEAR_1000).any() else micros


def looks_like_time(cell: str) -> bool:
    cell = _INTERVAL_END.sub(r"\1", cell)
    return _any_time().fullmatch(cell) is not None


def needs_order(cell: str) -> bool:
    """Whether the cell alone does not say which of its numbers is the day."""
    return re.match(r"(?:[A-Za-z]{3,9},? )?\d\d?[-/._] ?\d\d?[-/._]|\d\d?:", cell) is not None


def format_of(cell: str, order: str) -> str | None:
    if (found := _match(cell, order)) is None:
        return None
    parts = [(*found.span(name), name) for name, text in found.groupdict().items() if text and name in _DIRECTIVES]
    written, at = "", 0
    for start, end, name in sorted(parts):
        written += cell[at:start] + ("%I" if name == "H" and found["p"] else _DIRECTIVES[name])
        at = end
    return written + cell[at:]


def _match(cell: str, order: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(cell) for pattern in _patterns(order))), None)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def _patterns(order: str) -> "map[re.Pattern[str]]":
    """Compiled one by one, since the first nearly always matches."""
    if order == TIME_OF_DAY:
        return map(_compiled, [_TIME_OF_DAY])
    return map(_compiled, (_WEEKDAY + date for date in (*_DATES.get(order, ()), *_DATES_OF_ANY_ORDER)))


@cache
def _any_time() -> re.Pattern[str]:
    dates = "|".join(date.replace(_OF_DAY, "") for date in (*_DATES_OF_ANY_ORDER, *_DATES["dmy"]))
    pattern = f"{_WEEKDAY}(?:{dates}){_OF_DAY}|{_TIME_OF_DAY}|{QUARTER}[1-4]".replace("(?P=mark)", "[-/.]")
    return _compiled(re.sub(r"\(\?P<\w+>", "(?:", pattern))
