import doctest
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.samples import faulty_orders, normal_orders
from amiss.storage import archive
from amiss.streaming.stream import Stream, StreamState
from tests.methods.registered import EVERY_METHOD, fitted, related_columns
from tests.methods.test_contract import FLOAT32
from tests.scoring.test_series import changed, machines, series


def pushed_every_way(model, rows, one_row, tmp_path, **options):
    """Row by row and in blocks, mixed at random, with a restart after each."""
    rng, stream, judged = np.random.default_rng(0), model.stream(**options), []
    for a, b in pairwise(np.r_[0, np.unique(rng.integers(1, len(rows), 14)), len(rows)].tolist()):
        if rng.random() < 0.5:
            judged += [stream.push(one_row(i))[:3] for i in range(a, b)]
        else:
            judged += stream.push_many(rows[a:b]).select("score", "p_value", "is_anomaly").rows()
        archive.save(stream.state, tmp_path / "state")
        stream = Stream(model, state=archive.load_archive(tmp_path / "state", StreamState), **options)
    return np.array(judged, float).T


@pytest.mark.parametrize("path", EVERY_METHOD)
def test_a_stream_gives_the_scores_of_a_scan(path, tmp_path):
    rows = related_columns(300, seed=4)
    rows[100:110, 2] += 6
    scores, _, flags = pushed_every_way(fitted(path), rows, rows.__getitem__, tmp_path)
    expected = fitted(path).scan(rows).rows
    assert_allclose(scores, expected["score"], **FLOAT32)
    assert (flags != expected["is_anomaly"].to_numpy()).sum() <= 1


def gappy_series():
    table = changed(series(400, 1, np.r_[0:100, 600:700, 650:750, 749:849]), "b", slice(30, 40), np.nan)
    table[350, "at"] = None
    return table


@pytest.mark.parametrize(
    ("normal", "today"),
    [
        (normal_orders, lambda: faulty_orders()[600:1100]),
        (lambda: series(1000), gappy_series),
        (lambda: series(1000), lambda: gappy_series().with_columns(pl.col("at").dt.to_string("%F %T"))),
        (lambda: machines(0, "PQ"), lambda: machines(3, "PQR")[:500]),
    ],
)
def test_dicts_with_categories_times_and_groups(normal, today, tmp_path):
    model, table = amiss.fit(normal()), today()
    scores, p_values, _ = pushed_every_way(model, table, lambda i: table.row(i, named=True), tmp_path)
    assert_allclose(scores, model.scan(table).rows["score"], **FLOAT32)
    assert_allclose(p_values, model.scan(table).rows["p_value"], rtol=0.05)


@pytest.mark.parametrize("row", [{"x0": 1}, np.ones(3), np.ones((2, 6)), [1, [2, 3]], None])
def test_a_bad_row_is_a_clear_error_and_changes_nothing(row):
    model, rows = fitted("auto.SeriesAuto"), related_columns(2)
    stream = model.stream()
    stream.push(rows[0])
    with pytest.raises(amiss.AmissError):
        stream.push(row)
    assert stream.push(rows[1]).score == pytest.approx(model.scan(rows).rows["score"][1])


def test_damaged_cells_are_missing_values_as_in_a_scan(tmp_path):
    model, rows = amiss.fit(series(1000)), changed(series(120, 1), "c", slice(60, 70), 9).to_dicts()
    for row in rows[40:90]:
        row["a"] = "ERR"
    rows[20]["at"], rows[30]["b"], rows[35] = "never", [1], dict.fromkeys(rows[35], "word")
    scores, _, flags = pushed_every_way(model, rows, rows.__getitem__, tmp_path)
    assert_allclose(scores, model.scan(rows).rows["score"], **FLOAT32)
    assert flags[60:70].all()
    stream = model.stream()
    assert [(stream.push(rows[i]), len(stream.problems))[1] for i in (39, 40, 90)] == [0, 1, 0]


def daily(rows, seed):
    """Half-hourly, with a cycle that makes the scores depend on the time of day."""
    table = series(rows, seed, 30 * np.arange(rows))
    return table.with_columns(pl.col("a") + 10 * np.sin(np.arange(rows) * np.pi / 24))


@pytest.mark.parametrize("minutes", [300, -210])
@pytest.mark.parametrize("form", [lambda time: time, datetime.isoformat, lambda time: f"{time:%d %b %Y %H:%M%z}"])
def test_a_time_without_an_offset_has_that_of_the_first_row(form, minutes, tmp_path):
    zone = timezone(timedelta(minutes=minutes))
    normal, today = (
        [row | {"at": row["at"].replace(tzinfo=zone).isoformat()} for row in table.to_dicts()]
        for table in (daily(960, 0), daily(100, 1))
    )
    model, times = amiss.fit(normal), daily(100, 1)["at"]
    rows = [row | {"at": form(times[i].replace(tzinfo=None if i % 20 else zone))} for i, row in enumerate(today)]
    expected, stream = model.scan(today).rows["score"], model.stream()
    assert_allclose([stream.push(row).score for row in rows], expected, **FLOAT32)
    assert_allclose(pushed_every_way(model, rows, rows.__getitem__, tmp_path)[0], expected, **FLOAT32)


@pytest.mark.parametrize("adapt", [False, True])
@pytest.mark.parametrize("method", ["auto", "var"])
@pytest.mark.parametrize("arrays", [slice(0, 5), slice(70, 75)])
def test_an_array_among_dicts_is_a_row_without_a_time(arrays, method, adapt):
    model, table = amiss.fit(series(1000), method=method), changed(series(200, 1), "c", slice(76, 80), 9)
    rows, stream = table.to_dicts(), model.stream(adapt)
    rows[arrays] = table[arrays].drop("at").to_numpy()
    judged = [stream.push(row)[:4] for row in rows[:77]]
    judged += stream.push_many(rows[77:]).select("score", "p_value", "is_anomaly", "warming_up").rows()
    table[list(range(200)[arrays]), "at"] = None
    expected = model.stream(adapt).push_many(table)
    assert_allclose([row[0] for row in judged], expected["score"], **FLOAT32)
    assert [row[3] for row in judged] == expected["warming_up"].to_list()


def test_a_first_row_without_a_time_makes_no_gap():
    model, table = amiss.fit(series(1000)), series(30, 1)
    table[0, "at"] = None
    stream = model.stream()
    assert [stream.push(row).warming_up for row in table.to_dicts()] == model.scan(table).rows["warming_up"].to_list()
    assert stream.state.series_states[""].age == 30


def test_the_examples_in_the_docstrings():
    failed, tried = doctest.testmod(amiss.streaming.stream)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("offset", ["+05:00", "-03:00"])
def test_times_without_an_offset_are_on_the_clock_of_the_model(offset):
    hours = np.arange(24 * 20)
    stamps = [f"2024-03-{1 + hour // 24:02} {hour % 24:02}:00:00" for hour in hours]
    load = 10 * np.sin(hours * np.pi / 12) + np.random.default_rng(0).normal(size=len(hours))
    bare = pl.DataFrame({"time": stamps, "load": load})
    zoned = bare.with_columns(pl.col("time") + offset)
    model = amiss.fit(zoned[:400])
    wanted, stream = model.scan(zoned[400:]).rows["score"], model.stream()
    np.testing.assert_allclose(model.scan(bare[400:]).rows["score"], wanted)
    np.testing.assert_allclose(model.stream().push_many(bare[400:])["score"], wanted)
    np.testing.assert_allclose([stream.push(row).score for row in bare[400:].to_dicts()], wanted, rtol=1e-4)
