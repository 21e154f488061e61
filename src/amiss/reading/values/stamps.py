"""What each cell of a column of times says by itself, which one zone for the whole column cannot keep.

Stamps are a frame of microseconds from 1970: the `instant` in UTC, and the `clock` on the wall.
A time without an offset has only a clock, and one in UTC only an instant.
"""

import polars as pl

INSTANT, CLOCK = "instant", "clock"
MINUTE = 60_000_000


def stamps_from(rows: int, instant: pl.Series | None = None, clock: pl.Series | None = None) -> pl.DataFrame:
    absent = pl.repeat(None, rows, dtype=pl.Int64, eager=True)
    return pl.DataFrame({INSTANT: absent if instant is None else instant, CLOCK: absent if clock is None else clock})


def typed_stamps(times: pl.Series) -> pl.DataFrame:
    zone = getattr(times.dtype, "time_zone", None)
    times = times.cast(pl.Datetime("us", zone), strict=False)
    clock = None if zone in ("UTC", "Etc/UTC") else times.dt.replace_time_zone(None).to_physical()
    return stamps_from(len(times), times.to_physical() if zone else None, clock)


def first_offset(stamps: pl.DataFrame) -> int | None:
    """Minutes ahead of UTC, of the first time that says."""
    if not stamps[INSTANT].count():
        return None
    instant, clock = stamps.row(stamps[INSTANT].is_not_null().arg_max() or 0)
    return 0 if clock is None else (clock - instant) // MINUTE


def instants_in(zone: str, clock: pl.Series) -> pl.Series:
    """A time that the zone repeats or skips has the offset from before the change, as in Python's own times."""

    def instants(micros: pl.Series) -> pl.Series:
        times = micros.cast(pl.Datetime("us")).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return times.to_physical()

    found, day = instants(clock), 24 * 60 * MINUTE
    return found.fill_null(instants(clock - day) + day) if found.null_count() > clock.null_count() else found


def clock_in(zone: str, instants: pl.Series) -> pl.Series:
    return instants.cast(pl.Datetime("us", zone)).dt.replace_time_zone(None).to_physical()
