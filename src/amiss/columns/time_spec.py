"""Builds a series' times from the columns that hold them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from typing import Self
from zoneinfo import ZoneInfo

import polars as pl

from amiss.errors import AmissError
from amiss.reading.table import Table
from amiss.reading.values.stamps import CLOCK, INSTANT, MINUTE, clock_in, first_offset, instants_in, stamps_from
from amiss.reading.values.times import zone_at
from amiss.runtime.saveable import saved

# Microseconds in one unit of a number that counts from 1970.
EPOCH_UNITS = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
DIGIT_FORMATS = {"yyyymm": "%Y%m", "yyyymmdd": "%Y%m%d", "yyyymmddhhmm": "%Y%m%d%H%M", "yyyymmddhhmmss": "%Y%m%d%H%M%S"}
SERIAL = "spreadsheet days"
_SERIAL_OF_1970 = 25_569
_MICROS = {"day": 86_400e6, "hour": 3_600e6, "minute": 60e6, "second": 1e6}
_LAST_MICROSECOND = 25 * 10**16  # in the year 9892; Python's dates end soon after
_FIRST_MICROSECOND = -6 * 10**16
# An offset that is so near the fitted one is the same place in another season.
_SUMMER_TIME = timedelta(hours=1)


@saved("time-spec")
class TimeSpec:
    parts: dict[str, str]
    """The column for each part: a `stamp` or a `year`, `month` and `day`; then a `clock` or an `hour`, and so on."""
    unit: str = ""
    """What a stamp that is a number counts. A plain number, such as seconds from the start, has none."""
    zone: str | None = None
    """The one that was asked for, or else that of the times that were fitted. All times are put on its clock."""
    offset: int | None = None
    """Minutes ahead of UTC, if the fitted times gave only that. Then `zone` only serves to show them."""
    is_local: bool = True
    """Otherwise the model has learned its cycles in UTC, and gets every time so."""

    @property
    def is_dated(self) -> bool:
        """Month, day and hour without a year put rows in order, but name no moment."""
        return "stamp" in self.parts or "year" in self.parts

    def placed(self, table: Table, asked: str | None) -> Self:
        """With the zone that was `asked` for, or else with the clock of the table's times."""
        name = self.parts.get("stamp", "")
        zone = getattr(table.column(name).dtype, "time_zone", None) if name else None
        if asked or not zone:
            return replace(self, zone=asked, is_local=bool(asked) or self.unit not in EPOCH_UNITS)
        offset = first_offset(table.stamps_of(name)) or 0
        is_fixed = zone == zone_at(offset) and (zone != "UTC" or name in table.stamps)
        return replace(self, zone=zone, offset=offset if is_fixed else None)

    def times_and_clock(self, table: Table) -> tuple[pl.Series, pl.Series | None]:
        """The times to show; and if they have a zone, their microseconds on the local clock."""
        time = self.times(table)
        if not isinstance(time.dtype, pl.Datetime) or not self.is_local or not (self.zone or time.dtype.time_zone):
            return time, None
        instant, clock = self._written(table, time)
        if self.zone is None:
            return time, clock.fill_null(instant)
        if self.offset is None:
            clock = clock_in(self.zone, instant).fill_null(clock)
            instant = instant.fill_null(instants_in(self.zone, clock)) if instant.has_nulls() else instant
        else:
            fitted = instant + self.offset * MINUTE
            is_elsewhere = ((clock - fitted).abs() > _SUMMER_TIME.seconds * 10**6).fill_null(False)
            clock = clock.set(is_elsewhere, None).fill_null(fitted)
            if time.dtype.time_zone:
                return time, clock
            instant = instant.fill_null(clock - self.offset * MINUTE)
        return instant.cast(pl.Datetime("us", self.zone)).alias(time.name), clock

    def clock_of(self, time: datetime) -> datetime:
        """As `times_and_clock` has it, for one time with an offset."""
        if not self.is_local:
            time = time.astimezone(UTC)
        elif self.offset is not None:
            fitted = timedelta(minutes=self.offset)
            if time.tzname() == "UTC" or abs((time.utcoffset() or timedelta()) - fitted) > _SUMMER_TIME:
                time = time.astimezone(timezone(fitted))
        elif self.zone:
            time = time.astimezone(ZoneInfo(self.zone))
        return time.replace(tzinfo=None)

    def _written(self, table: Table, time: pl.Series) -> tuple[pl.Series, pl.Series]:
        micros, name = time.to_physical(), self.parts.get("stamp", "")
        if getattr(time.dtype, "time_zone", None):
            # This adds the other parts, and leaves out the times that are impossible.
            stamps = table.stamps_of(name) + (micros - table.column(name).dt.epoch("us"))
        else:
            is_epoch = self.unit in EPOCH_UNITS and table.column(name).dtype.is_numeric()
            stamps = stamps_from(len(time), instant=micros) if is_epoch else stamps_from(len(time), clock=micros)
        return stamps[INSTANT], stamps[CLOCK]

    def times(self, table: Table) -> pl.Series:
        """A Datetime, or plain numbers."""
        parts = {part: table.column(name) for part, name in self.parts.items()}
        time = self._stamps(parts.pop("stamp")) if "stamp" in parts else _months(parts, len(table))
        if "clock" in parts:
            time += _duration(_seconds(parts["clock"]) * 1e6)
        for part in parts.keys() & _MICROS.keys():
            time += _duration((parts[part].cast(pl.Float64, strict=False) - (part == "day")) * _MICROS[part])
        return time.alias(next(iter(self.parts.values())))

    def _stamps(self, stamps: pl.Series) -> pl.Series:
        if stamps.dtype in (pl.Date, pl.Datetime):
            times = stamps.cast(pl.Datetime("us", getattr(stamps.dtype, "time_zone", None)), strict=False)
            impossible = ~times.to_physical().is_between(_FIRST_MICROSECOND, _LAST_MICROSECOND)
            return times.set(impossible, None) if impossible.any() else times
        if stamps.dtype == pl.Time:
            return _seconds(stamps)
        if stamps.null_count() == len(stamps):
            return stamps.cast(pl.Datetime("us"), strict=False)
        if not stamps.dtype.is_numeric():
            raise AmissError(f"The column {stamps.name!r} does not hold times. Name another, or use --ordered.")
        if self.unit in DIGIT_FORMATS:
            digits = stamps.cast(pl.Int64, strict=False).cast(pl.String)
            return digits.str.to_datetime(DIGIT_FORMATS[self.unit], time_unit="us", strict=False)
        if self.unit == SERIAL:
            # A serial is seldom written to better than a second.
            micros = ((stamps.cast(pl.Float64) - _SERIAL_OF_1970) * 86_400).round(_serial_decimals(stamps)) * 1e6
        elif self.unit:
            micros = stamps.cast(pl.Float64) * EPOCH_UNITS[self.unit]
        else:
            return stamps
        return _duration(micros).cast(pl.Int64).cast(pl.Datetime("us"))


def _serial_decimals(serials: pl.Series) -> int:
    seconds = (serials.cast(pl.Float64) * 86_400).round()
    return 3 * (seconds.n_unique() < serials.n_unique())


def _seconds(clock: pl.Series) -> pl.Series:
    return clock.cast(pl.Time, strict=False).cast(pl.Int64) / 1e9


def _duration(micros: pl.Series) -> pl.Series:
    possible = micros.set(~micros.is_between(_FIRST_MICROSECOND, _LAST_MICROSECOND), None)
    return possible.round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))


def _months(parts: dict[str, pl.Series], rows: int) -> pl.Series:
    def whole(part: str, default: int, last: int) -> pl.Series:
        values = parts.get(part, pl.repeat(default, rows, eager=True)).cast(pl.Int64, strict=False)
        return values.set(~values.is_between(1, last), None)

    return pl.select(pl.datetime(whole("year", 2001, 9999), whole("month", 1, 12), 1, time_unit="us")).to_series()
