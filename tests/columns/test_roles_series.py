from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import amiss

ROWS = 120
RNG = np.random.default_rng(0)
NOISE, STEPS = RNG.normal(size=ROWS), np.arange(ROWS)
START = datetime(2021, 1, 1)
HOURS = pl.Series("at", [START + timedelta(hours=hour) for hour in range(ROWS)])
SPAN = {"first": "2021-01-01T00:00:00", "last": "2021-01-05T23:00:00"}


def inspected(given, **keywords):
    return amiss.inspect(pl.DataFrame({**given, "v": NOISE}), **keywords)


@pytest.mark.parametrize(
    "columns",
    [
        {"at": HOURS},
        {"shipped": HOURS.shuffle(0), "at": HOURS},
        {"day": HOURS.dt.date(), "clock": HOURS.dt.time()},
        {"day": HOURS.dt.date(), "Hour": HOURS.dt.hour()},
        {"Year": HOURS.dt.year(), "Month": HOURS.dt.month(), "Day": HOURS.dt.day(), "Hour": HOURS.dt.hour()},
        {"YEAR": HOURS.dt.year(), "DOY": HOURS.dt.ordinal_day(), "HR": HOURS.dt.hour()},
        {"timestamp": HOURS.dt.epoch("s")},
        {"unnamed": HOURS.dt.epoch("ms")},
        {"ts": HOURS.dt.epoch("ns")},
        {"Date": (44197 + STEPS / 24).round(6)},
        {"TIMESTAMP_START": HOURS.dt.strftime("%Y%m%d%H%M").cast(pl.Int64)},
        {"date": HOURS.dt.strftime("%Y%m%d").cast(pl.Int64), "hour": HOURS.dt.hour()},
    ],
    ids="+".join,
)
def test_ways_to_give_the_time(columns):
    assert inspected(columns)["time"] == SPAN


def test_seconds_from_the_start():
    assert inspected({"Time (s)": STEPS / 4})["time"] == {"first": 0, "last": 29.75}


def test_without_a_year_the_rows_are_only_in_order():
    found = inspected({"Month": HOURS.dt.month(), "Day": HOURS.dt.day(), "Hour": HOURS.dt.hour()})
    assert (found["series"], found["time"]) == (True, None)


@pytest.mark.parametrize(
    "times",
    [
        HOURS.shuffle(0),
        HOURS.dt.date(),
        HOURS.reverse(),
        pl.Series([START + timedelta(hours=hour) for hour in RNG.exponential(size=ROWS).cumsum()]),
    ],
    ids=["in no order", "repeated", "newest first", "at random moments"],
)
def test_dates_that_make_no_series(times):
    found = inspected({"at": times, "shop": RNG.choice(["a", "b", "c"], ROWS)})
    assert (found["series"], found["by"], found["columns"][0]["role"]) == (False, None, "ignored")
    assert inspected({"at": times}, time="at")["series"]


@pytest.mark.parametrize("machines", [["a", "b", "c"], [1, 2, 3]])
@pytest.mark.parametrize("order", [["which", "at"], ["at", "which"]])
def test_a_machine_column_becomes_by(machines, order):
    frame = HOURS.head(ROWS // 3).to_frame().join(pl.DataFrame({"which": machines}), how="cross").sort(order)
    found = inspected({"mode": RNG.choice(["on", "off"], ROWS), **frame.to_dict()})
    assert (found["series"], found["by"]) == (True, "which")


def test_a_category_of_one_series_is_not_a_machine():
    found = inspected({"at": HOURS, "season": np.repeat(["cold", "warm"], ROWS // 2), "pump": STEPS // 60})
    assert (found["series"], found["by"]) == (True, None)


def test_recordings_may_cover_the_same_times():
    assert amiss.inspect([pl.DataFrame({"at": HOURS, "v": NOISE})] * 3)["time"] == SPAN


@pytest.mark.parametrize("keywords", [{"time": False}, {"ignore": "at"}, {"columns": ["at", "v"]}])
def test_the_user_overrules(keywords):
    assert not inspected({"at": HOURS}, **keywords)["series"]


def test_words_cannot_be_the_time():
    with pytest.raises(amiss.AmissError, match="'at' does not hold times"):
        inspected({"at": ["soon"] * ROWS}, time="at")
