"""Methods get the local clock, and results the true moments."""

import json
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import amiss
from amiss.fitting.training import FitOptions, Training
from amiss.reading.formats.line_parser import LineParser
from amiss.reading.formats.objects import as_written
from amiss.reading.sources import read_table
from amiss.streaming.pushed_rows import RowReader

BERLIN = "Europe/Berlin"
WINTER, SPRING, SUMMER, AUTUMN = (datetime(2024, *day, tzinfo=UTC) for day in ((1, 8), (3, 30), (7, 1), (10, 26)))


def moments(start, zone=BERLIN, rows=120):
    return [(start + timedelta(minutes=30 * row)).astimezone(ZoneInfo(zone)) for row in range(rows)]


def on_the_wall(times):
    return [(time.replace(tzinfo=UTC) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) for time in times]


def records(times):
    loads = np.random.default_rng(0).normal(size=len(times)).tolist()
    return [{"time": time, "load": load} for time, load in zip(times, loads, strict=True)]


def fixed(time):
    return time.astimezone(timezone(time.utcoffset(), time.tzname()))


LOCAL = {
    "ISO": datetime.isoformat,
    "words": lambda time: f"{time:%a %b %d %H:%M:%S %z %Y}",
    "with a zone": lambda time: time,
    "with an offset": fixed,
}
NOT_LOCAL = {
    "Z": lambda time: f"{time.astimezone(UTC):%FT%T}Z",
    "+00:00": lambda time: time.astimezone(UTC).isoformat(),
    "UTC": lambda time: time.astimezone(UTC),
    "epoch": lambda time: int(time.timestamp()),
    "far away": lambda time: time.astimezone(ZoneInfo("America/St_Johns")).isoformat(),
}


def clocks(model, rows):
    """By every way in."""
    schema, options = model.schema, model.read_options({})
    yield "scan", schema.recording(read_table(rows, options)).times.tolist()
    yield "slice", schema.recording(read_table(rows, options))[:].times.tolist()
    reader = RowReader(schema, None)
    yield "push", [reader.read(row).times.item() for row in rows]
    reader = RowReader(schema, None)
    yield "push_many", [time for at in range(0, len(rows), 20) for time in reader.recording(rows[at : at + 20]).times]
    parser, lines = LineParser(options), [json.dumps(row, default=as_written).encode() + b"\n" for row in rows]
    tables = (parser.parse(b"".join(lines[at : at + 20]), at + 1) for at in range(0, len(rows), 20))
    yield "watch", [time for table in tables for time in schema.recording(table).times]


def assert_read(model, rows, times):
    for way, clock in clocks(model, rows):
        assert clock == on_the_wall(times), way
    assert model.scan(rows).rows["time"].dt.epoch("s").to_list() == [time.timestamp() for time in times]


@pytest.mark.parametrize("zone", [BERLIN, "Europe/London", "America/St_Johns"])
@pytest.mark.parametrize("form", LOCAL.values(), ids=LOCAL)
@pytest.mark.parametrize("fitted", [WINTER, SUMMER], ids=["winter", "summer"])
def test_times_are_on_the_clock_as_written_in_any_season(zone, form, fitted):
    model = amiss.fit(records([form(time) for time in moments(fitted, zone)]), method="var")
    times = moments(SPRING, zone) + moments(AUTUMN, zone) + moments(WINTER.replace(year=2025), zone, 20)
    assert_read(model, records([form(time) for time in times]), times)


@pytest.mark.parametrize("form", (NOT_LOCAL | LOCAL).values(), ids=NOT_LOCAL | LOCAL)
def test_a_timezone_puts_every_time_on_its_clock_and_is_saved(form, tmp_path):
    amiss.fit(records([form(time) for time in moments(WINTER)]), method="var", timezone=BERLIN).save(tmp_path / "m")
    times = moments(SPRING) + moments(AUTUMN)
    assert_read(amiss.load(tmp_path / "m"), records([form(time) for time in times]), times)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("first", [0, 1, 2])
def test_times_with_and_without_an_offset_may_be_mixed(first, text):
    forms, times = [lambda time: time.replace(tzinfo=None), fixed, NOT_LOCAL["UTC"]], moments(SUMMER)
    mixed = [forms[(first + row) % 3](time) for row, time in enumerate(times)]
    rows = records([time.isoformat() for time in mixed] if text else mixed)
    assert_read(amiss.fit(rows, method="var", timezone=BERLIN), rows, times)
    rows = records([forms[(first + row) % 2](time) for row, time in enumerate(times)])
    assert_read(amiss.fit(rows, method="var"), rows, times)


def test_objects_in_several_zones_keep_their_moments():
    times = moments(WINTER)
    zones = [ZoneInfo(BERLIN), UTC, ZoneInfo("Asia/Tokyo")]
    rows = records([time.astimezone(zones[row % 3]) for row, time in enumerate(times)])
    assert_read(amiss.fit(rows, method="var"), rows, times)


@pytest.mark.parametrize("form", ["Z", "UTC", "epoch", "far away"])
def test_times_of_another_clock_are_put_on_the_models(form):
    times = moments(WINTER)
    model = amiss.fit(records([time.isoformat() for time in times]), method="var")
    assert_read(model, records([NOT_LOCAL[form](time) for time in times]), times)


def test_a_time_in_the_hour_that_the_zone_skips_stays_as_written():
    times = [time.replace(tzinfo=None) for time in moments(SPRING, "UTC")]
    model = amiss.fit(records(times), method="var", timezone=BERLIN)
    assert_read(model, records(times), [time.replace(tzinfo=ZoneInfo(BERLIN)) for time in times])


@pytest.mark.parametrize("kind", ["pandas", "polars", "Parquet", "files"])
def test_a_fit_learns_from_the_local_clock(kind, tmp_path):
    times = moments(SPRING, rows=400)
    data = pd.DataFrame(records(times))
    if kind == "polars":
        data = pl.from_pandas(data)
    elif kind == "Parquet":
        data.to_parquet(data := tmp_path / "a.parquet")
    elif kind != "pandas":
        data[:30].to_csv(tmp_path / "a.csv", index=False)
        data[30:].rename(columns=str.upper).to_csv(tmp_path / "b.csv", index=False)
        data = tmp_path
    assert Training.on(data, FitOptions.of({})).recording.times.tolist() == on_the_wall(times)


def test_a_file_too_large_for_memory_is_scanned_on_the_local_clock(tmp_path, monkeypatch):
    times = moments(SPRING, rows=400)
    pd.DataFrame(records(times)).to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr("amiss.reading.batches.LARGEST_IN_MEMORY", 100)
    monkeypatch.setattr("amiss.reading.text.chunks.CHUNK_BYTES", 1000)
    scans = list(amiss.fit(tmp_path / "a.csv", method="var").scans(tmp_path / "a.csv", {}))
    assert len(scans) > 5
    assert Training.on(tmp_path / "a.csv", FitOptions.of({})).recording.times.tolist() == on_the_wall(times)
    assert [time for scan in scans for time in scan.recording.times] == on_the_wall(times)


@pytest.mark.parametrize(("form", "zone"), [(datetime.isoformat, None), (NOT_LOCAL["Z"], BERLIN)])
@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_an_event_starts_and_ends_at_the_moments_of_its_rows(form, zone, start):
    model = amiss.fit(records([form(time) for time in moments(WINTER, rows=500)]), method="var", timezone=zone)
    rows = records([form(time) for time in moments(start)])
    rows[20]["load"] = rows[50]["load"] = rows[90]["load"] = 50  # row 50 is just after the change
    found = model.scan(rows)
    assert {20, 50, 90} <= set(found.events["start_row"])
    for end in ("start", "end"):
        assert found.events[end].equals(found.rows["time"].gather(found.events[f"{end}_row"]))


def test_the_flag_and_an_unknown_zone(cli):
    pl.DataFrame(records([NOT_LOCAL["Z"](time) for time in moments(SUMMER)])).write_csv("a.csv")
    cli("fit", "a.csv", "--method", "var", "--timezone", BERLIN, "--out", "m.amiss")
    watched = cli("watch", "a.csv", "--model", "m.amiss", "--no-follow", "--all").out
    assert json.loads(watched.splitlines()[0])["time"] == "2024-07-01T02:00:00.000000+02:00"
    detector = amiss.Detector("var", timezone=BERLIN).fit(amiss.read(Path("a.csv")))
    assert detector.model_.schema.time_spec.zone == BERLIN
    for zone in ("Berlin", "Europe/Berln", "europe/berlin"):
        with pytest.raises(amiss.AmissError, match=f"no time zone {zone!r}. Did you mean 'Europe/Berlin'"):
            amiss.scan("a.csv", timezone=zone)
    for zone in ("", "+01:00", "localtime", 1):
        with pytest.raises(amiss.AmissError, match="no time zone"):
            amiss.scan("a.csv", timezone=zone)
