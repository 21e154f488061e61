"""Series in the model: time, groups, events and walking forward."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.explaining.event_table import EventLog
from amiss.reading.table import Table
from tests.methods.registered import related_columns

START = datetime(2026, 1, 5)


def series(rows, seed=0, minutes=None):
    times = [START + timedelta(minutes=int(m)) for m in (range(rows) if minutes is None else minutes)]
    return pl.DataFrame(related_columns(rows, seed), list("abcdef")).with_columns(at=pl.Series(times))


def changed(table, column, rows, values):
    cells = table[column].to_numpy().copy()
    cells[rows] = values
    return table.with_columns(pl.Series(column, cells))


@pytest.fixture(scope="module")
def model():
    return amiss.fit(series(3000))


@pytest.mark.parametrize(("jump", "words"), [(500, "a gap in time"), (-150, "a step back in time")])
@pytest.mark.parametrize("method", ["auto", "forecast"])
def test_no_window_bridges_a_gap_or_a_step_back(method, jump, words):
    model = amiss.fit(series(3000), method=method)
    table = series(400, 1, np.arange(400) + jump * (np.arange(400) >= 200))
    found = model.scan(table)
    assert_allclose(found.rows["score"][201:], model.scan(table[200:]).rows["score"][1:])
    assert found.rows["is_anomaly"][200] == (jump > 0)
    cold = [0, *[200] * (jump < 0)] if method == "forecast" else []
    assert found.rows["warming_up"].arg_true().to_list() == cold
    assert [p["message"].split(",")[0] for p in found.summary()["problems"]] == [f"row 200: {words}"]


def test_repeated_and_missing_times_are_reported_and_scored(model):
    table = series(300, 1, np.r_[0:100, 99:299])
    table[150, "at"] = None
    found = model.scan(table)
    assert not found.rows["warming_up"][99:].any()
    messages = " ".join(problem["message"] for problem in found.summary()["problems"])
    assert "row 100: a time that repeats" in messages
    assert "row 150: a row without a time" in messages


def test_a_clock_change_is_called_that(model):
    minutes = (datetime(2026, 10, 25, 1) - START) // timedelta(minutes=1) + np.r_[0:120, 60:240]
    (problem,) = model.scan(series(300, 1, minutes)).summary()["problems"]
    assert "clock changes by an hour" in problem["message"]


@pytest.mark.parametrize(
    ("values", "kind", "reason"),
    [
        (9.0 + np.arange(80) % 3, "anomaly", "c read "),
        (np.nan, "outage", "c had no values"),
        (0.25, "stuck", "c stayed at 0.25"),
    ],
)
def test_a_fault_is_one_event_of_its_kind(model, values, kind, reason):
    events = model.scan(changed(series(1000, 1), "c", slice(500, 580), values)).events
    (event,) = events.filter(pl.col("end_row") >= 500, pl.col("start_row") < 580).to_dicts()
    assert 495 <= event["start_row"] < 530
    assert event["end_row"] >= 579
    assert event["start"] == START + timedelta(minutes=event["start_row"])
    assert (event["kind"], event["columns"][0]) == (kind, "c")
    assert event["reason"].startswith(reason)


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "pca"}, {"method": "kmeans", "window": 5}, {"method": "graph", "parameters": {"stride": 3}}],
)
def test_any_split_into_blocks_gives_the_same_events(options):
    model = amiss.fit(series(1500), **options)
    table = changed(
        series(900, 1, np.r_[0:420, 900:1380]), "c", slice(380, 460), np.linspace(-9, 9, 80) * (-1) ** np.arange(80)
    )
    whole, scanner, log = model.scan(table).events, replace(model.scanner(), total_rows=900), EventLog()
    for block in np.split(np.arange(900), np.unique(np.random.default_rng(0).integers(1, 900, 80))):
        log.add(scanner.scan(model.schema.recording(Table(table[block], first_rows=()))))
    assert len(whole) >= 2
    assert log.table().drop("peak_score", "p_value").equals(whole.drop("peak_score", "p_value"))


def machines(seed, names):
    parts = [
        series(600, seed + i).with_columns(pl.col("a") + 50 * i, machine=pl.lit(name)) for i, name in enumerate(names)
    ]
    return pl.concat(parts).sort("at", maintain_order=True)


def test_each_machine_has_its_own_model(tmp_path):
    normal, today = machines(0, "PQ"), machines(5, "PQ")
    amiss.fit(normal, by="machine").save(tmp_path / "m.amiss")
    found = amiss.load(tmp_path / "m.amiss").scan(today)
    alone = amiss.scan(today.filter(machine="Q").drop("machine"), reference=normal.filter(machine="Q").drop("machine"))
    assert_allclose(found.rows.filter(machine="Q")["score"], alone.rows["score"])
    assert set(found.model.methods) == {"P", "Q"}


def test_an_unseen_or_tiny_group_is_reported_and_kept():
    normal = pl.concat([machines(0, "PQ"), machines(0, "T")[:3]])
    found = amiss.fit(normal, by="machine", time="at").scan(machines(5, "PQRT"))
    assert len(found.rows) == 2400
    assert found.rows.filter(machine="R")["is_anomaly"].all()
    assert found.rows.filter(machine="T")["warming_up"].all()
    assert found.events.filter(kind="new group")["reason"].to_list() == ["machine R, never seen before"]
    assert len(found.summary()["problems"]) == 2


@pytest.mark.parametrize(("sliding", "first"), [(None, 0), (1, 400)])
def test_walking_forward_judges_each_block_by_the_rows_before_it(sliding, first):
    table = series(1000)
    found = amiss.scan(table, method="pca", walk_forward=4, sliding=sliding)
    expected = amiss.scan(table[600:800], reference=table[first:600], method="pca")
    assert_allclose(found.rows["score"][600:800], expected.rows["score"])
    assert_allclose(found.contributions()[600:800], expected.contributions())
    assert found.rows["warming_up"].to_list() == [True] * 200 + [False] * 800


def test_a_window_is_the_method_on_rows_laid_side_by_side():
    rows = related_columns(300)
    found = amiss.scan(rows, reference=rows, method=amiss.PCA(3, "q"), window=3, scale="none")
    windows = np.c_[rows[:-2], rows[1:-1], rows[2:]]
    assert_allclose(found.rows["score"][2:], amiss.PCA(3, "q").fit(windows).anomaly_score(windows))
    assert found.rows["warming_up"].sum() == 2


def test_padded_windows_raise_no_alarm():
    wave = np.sin(np.arange(600)[:, None] * [0.9, 1.3]) + 0.01 * np.random.default_rng(0).normal(size=(600, 2))
    assert not amiss.scan(wave[500:520], reference=wave[:500], method="pca", window=12).rows["is_anomaly"][:11].any()


@pytest.mark.parametrize("numbered", [pl.col("at").dt.epoch("ms"), pl.col("at").dt.epoch("s") / 86_400 + 25_569])
def test_dates_may_come_back_as_epoch_numbers_or_serials(model, cli, numbered):
    table = series(100, 1)
    table.with_columns(numbered).write_csv("today.csv")
    model.save("m.amiss")
    assert model.scan("today.csv").rows.drop("line").equals(model.scan(table).rows)
    assert cli("watch", "today.csv", "--model", "m.amiss", "--no-follow", "--all").out.count('"2026-01-05T') >= 100


def test_an_event_states_how_long_before_it_the_warning_came():
    model = amiss.fit(series(1500), method=amiss.LSTMAutoencoder(window=5, hidden=8, epochs=4, horizon=3))
    table = series(1500, 1)
    growing = np.maximum(np.arange(1500) - 300, 0) / 1200 * np.random.default_rng(0).normal(size=(6, 1500))
    found = model.scan(table.with_columns(pl.col(name) + noise for name, noise in zip("abcdef", growing, strict=True)))
    warned = found.rows["warning"].to_numpy()
    led = found.events.filter(pl.col("warning_lead_rows") > 0)
    assert len(led)
    for event in led.to_dicts():
        began = event["start_row"] - event["warning_lead_rows"]
        assert warned[began]
        assert not warned[began - 10 : began].any()
        assert event["start"] - event["warned_at"] == timedelta(minutes=event["warning_lead_rows"])
    assert "rows before)" in " ".join(repr(found).split())


@pytest.mark.parametrize(("column", "starts"), [("c", [100]), ("e", [100, 140])])
def test_a_fault_that_returns_is_one_event_and_another_fault_is_not(column, starts):
    table = changed(changed(series(300, 1), "c", slice(100, 103), 9), column, slice(140, 143), 9)
    assert amiss.scan(table, reference=series(3000), method="pca").events["start_row"].to_list() == starts


def test_fresh_starts_raise_no_more_alarms_than_other_rows():
    rows = np.random.default_rng(0).normal(size=(7000, 50))
    p_values = amiss.fit(rows[:2000], time=True).scan(np.split(rows[2000:], 500)).rows["p_value"].to_numpy()
    assert (p_values.reshape(500, 10)[:, :3] <= 0.01).mean() < 0.003
