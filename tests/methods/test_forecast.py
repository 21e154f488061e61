"""Ordinary faults that the default must find, and ordinary series that it must leave alone."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.methods.series.forecast.forecast import Forecast
from benchmarks.accuracy.series import figures
from tests.methods.signals import flags, hourly, noise, scan_after, shop

ROWS, REFERENCE = 3000, 2000
FAULT = slice(2300, 2600)
ROW = np.arange(ROWS)[:, None]


def related(columns=20):
    return noise(ROWS, 1, 0.9, seed=1) + 0.3 * noise(ROWS, columns)


def on_and_off():
    return noise(ROWS, 3) + [40, 0, 0] * (ROW // 60 % 2)


CLEAN = {
    "white noise": lambda: noise(ROWS, 20),
    "one channel": lambda: noise(ROWS, 1),
    "autoregressive": lambda: noise(ROWS, 5, 0.9),
    "random walks": lambda: noise(ROWS, 8).cumsum(axis=0),
    "a counter": lambda: np.c_[np.random.default_rng(0).poisson(5, ROWS).cumsum(), noise(ROWS, 2)],
    "an exact counter": lambda: np.c_[3 + 0.1 * ROW, noise(ROWS, 2)],
    "a trend": lambda: 0.01 * ROW + noise(ROWS, 2),
    "a weak trend": lambda: 0.001 * ROW + noise(ROWS, 2),
    "counts": lambda: np.random.default_rng(0).poisson(2, (ROWS, 3)).astype(float),
    "skewed": lambda: np.exp(noise(ROWS, 3)),
    "a weekly cycle": lambda: hourly(shop(ROWS)),
    "an exact cycle": lambda: hourly(np.sin(ROW * np.pi / 12)),
    "on and off": on_and_off,
    "a flow that rests at zero": lambda: np.maximum(noise(ROWS, 2, 0.9), 0),
    "scattered gaps": lambda: np.where(np.random.default_rng(0).random((ROWS, 4)) < 0.03, np.nan, related(4)),
}

# The series, and what becomes of its first column during the fault.
FAULTS = {
    "a shift in one of 20": (lambda: noise(ROWS, 20), lambda x: x + 5),
    "a shift in one of 100": (lambda: noise(ROWS, 100), lambda x: x + 5),
    "a shift in a slow channel": (lambda: noise(ROWS, 20, 0.9), lambda x: x + 5),
    "a shift in the only channel": (lambda: noise(ROWS, 1, 0.5), lambda x: x + 5),
    "more noise": (lambda: noise(ROWS, 20), lambda x: 3 * x),
    "a broken relation": (related, lambda x: np.random.default_rng(1).permutation(x)),
    "a stuck sensor": (related, lambda x: x[0]),
    "an outage": (related, lambda x: np.nan),
    "a counter that stops": (CLEAN["a counter"], lambda x: x[0]),
}


@pytest.mark.parametrize("reference", [REFERENCE, None])
@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_series_has_nothing_unusual(name, reference):
    found = scan_after(CLEAN[name](), reference)
    assert flags(found).mean() <= (0.015 if reference else 0.001)
    assert found.summary()["verdict"] == "nothing unusual"


@pytest.mark.parametrize("reference", [REFERENCE, None])
@pytest.mark.parametrize("name", FAULTS)
def test_a_lasting_fault_is_flagged_and_its_column_named(name, reference):
    make, spoil = FAULTS[name]
    values = make()
    values[FAULT, 0] = spoil(values[FAULT, 0])
    found = scan_after(values, reference)
    flagged = np.r_[np.zeros(reference or 0, bool), flags(found)]
    assert flagged[FAULT].mean() > 0.75
    assert flagged[: FAULT.start].sum() + flagged[FAULT.stop + 60 :].sum() <= 10
    longest = found.events.sort("flagged").row(-1, named=True)
    assert longest["columns"][0] == "x0"
    assert longest["kind"] == {"a stuck sensor": "stuck", "a counter that stops": "stuck", "an outage": "outage"}.get(
        name, "anomaly"
    )


@pytest.mark.parametrize("columns", [1, 20])
def test_single_spikes_in_white_noise_are_flagged(columns):
    values, spikes = noise(ROWS, columns), np.arange(100, 1000, 100)
    values[REFERENCE + spikes, 0] = 6
    assert flags(scan_after(values, REFERENCE))[spikes].all()


@pytest.mark.parametrize("columns", [1, 20])
def test_a_huge_spike_ranks_first_and_is_soon_forgotten(columns):
    values = related(columns)
    values[REFERENCE + 500, 0] = 1e4
    found = scan_after(values, REFERENCE)
    assert found.top(1)["row"][0] == 500
    assert flags(found)[500:700].sum() < 45


@pytest.mark.parametrize("wild", [50, 9999])
def test_a_wild_training_value_does_not_hide_later_faults(wild):
    values = noise(ROWS, 5, 0.5)
    values[1700, 0] = wild
    values[FAULT, 0] += 5
    assert flags(scan_after(values, REFERENCE))[300:600].mean() > 0.9


def test_a_machine_that_is_neither_on_nor_off_is_flagged():
    values = on_and_off()
    values[FAULT, 0] += 6
    assert flags(scan_after(values, REFERENCE))[300:600].mean() > 0.8


def test_a_constant_that_moves_is_flagged_whatever_its_units():
    values = np.c_[np.full(ROWS, 1e-3), noise(ROWS, 4)]
    values[FAULT, 0] = 1.1e-3
    assert flags(scan_after(values, REFERENCE))[300:600].all()


def test_a_lasting_change_is_one_event_that_no_timer_ends():
    values = noise(8000, 5, 0.5)
    values[2500:, 2] += 5
    found = scan_after(values, REFERENCE)
    assert flags(found)[520:].all()
    assert found.events.filter(pl.col("end_row") > 500).height == 1


@pytest.mark.parametrize("persistence", [0, 0.5])
def test_thirty_rows_of_twenty_channels_give_few_false_alarms(persistence):
    rates = [flags(scan_after(noise(600, 20, persistence, seed), 30)).mean() for seed in range(5)]
    assert np.mean(rates) < 0.02


@pytest.mark.parametrize("reference", [4 * 168, None])
@pytest.mark.parametrize(("day", "like"), [(1, "night"), (6, "weekday")])
def test_a_quiet_tuesday_and_a_busy_sunday_are_events(day, like, reference):
    values = shop(7 * 168)
    first = 5 * 168 + 24 * day
    usual = values[first + 12, 0]
    values[first : first + 24] = 20 + 3 * noise(24, 1, seed=1) if like == "night" else shop(24, seed=1)
    found, first = scan_after(hourly(values), reference), first - (reference or 0)
    assert flags(found)[first + 9 : first + 16].all()
    assert flags(found)[:first].mean() < 0.01
    assert found.explain([first + 12])["expected"][0] == pytest.approx(usual, abs=12)


def test_expected_values_follow_the_other_columns_through_a_long_fault():
    values = related()
    true = values[FAULT, 0].copy()
    values[FAULT, 0] += 8
    explained = scan_after(values, REFERENCE).explain(range(300, 600)).filter(column="x0").sort("row")
    assert np.abs(explained["expected"].to_numpy() - true).mean() < 0.35


def test_a_new_fault_is_not_blamed_on_an_old_one():
    values = noise(ROWS, 6, 0.5)
    values[2100:, 1] += 8
    values[2700, 4] += 8
    assert scan_after(values, REFERENCE).explain([700])["column"][0] == "x4"


def test_cycles_and_steps_survive_any_split_and_a_cold_start_is_soon_forgotten():
    table = hourly(np.c_[shop(1500), noise(1500, 1).cumsum(), related(1)[:1500]])
    table[1200, "column_1"] = None
    model = amiss.fit(table[:1000], time="time", method="forecast")
    assert model.method.describe() == {"cycles": ["day", "week"], "columns_judged_by_their_steps": 1}
    whole, stream = model.scan(table[1000:]).rows["score"].to_numpy(), model.stream()
    assert_allclose([stream.push(row).score for row in table[1000:].to_dicts()], whole, rtol=1e-5)
    late = model.scan(table[1100:]).rows["score"].to_numpy()
    assert_allclose(late[model.method.memory :], whole[100 + model.method.memory :], rtol=1e-3)


def test_a_series_longer_than_is_fitted_is_learned_all_the_same():
    rows = 80_000
    minute = np.arange(rows)
    values = np.c_[10 * np.sin(minute * 2 * np.pi / 1440), np.zeros(rows)] + noise(rows, 2)
    values[:, 1] = values[:, 1].cumsum()
    table = pl.DataFrame(values).with_columns(time=pl.from_epoch(pl.Series(1_800_000_000 + 60 * minute)))
    found = scan_after(table, 70_000, method="forecast")
    assert found.model.method.describe() == {"cycles": ["day"], "columns_judged_by_their_steps": 1}
    assert flags(found).mean() < 0.01


def test_a_state_of_another_shape_never_reaches_a_kernel():
    method = Forecast().fit(noise(200, 3))
    state = method.score_block(method.fitted_input(noise(5, 3)), {}).state
    with pytest.raises(ValueError, match="do not match"):
        method.score_block(method.fitted_input(noise(5, 3)), state | {"recent": state["recent"][:2]})


def test_skab_beats_its_leaderboard(data):
    measured = figures("skab")
    assert measured["F1"] >= 0.80
    assert measured["false alarms"] <= 0.135


def test_tennessee_eastman_faults_are_flagged(data):
    measured = figures("tep")
    assert measured["faulty rows flagged"] >= 0.80
    assert measured["false alarms"] <= 0.01


def test_attacks_on_a_water_network_are_a_few_events(data):
    events = amiss.scan(data / "files" / "BATADAL_dataset04.csv").events
    december = events.filter(pl.col("start").dt.date() == pl.date(2016, 12, 6)).row(0, named=True)
    assert december["end"].day in (9, 10)
    assert "F_PU6" in december["columns"][:2]
    assert len(events) < 25


def test_closed_days_are_events_and_rush_hours_are_not(data):
    path = data / "files" / "SeoulBikeData.csv"
    found = amiss.scan(path)
    table = amiss.read(path).with_columns(flagged=flags(found))
    closed = table.filter(pl.col("Rented Bike Count") == 0).group_by("Date").agg(pl.len(), pl.any("flagged"))
    assert closed.filter(len=24)["flagged"].to_list() == [True] * 12
    blamed = found.explain(np.flatnonzero(flags(found))).group_by("row").first().filter(column="Rented Bike Count")
    assert table[blamed["row"]].filter(pl.col("Rented Bike Count") > 0, pl.col("Hour").is_in([8, 18])).is_empty()
    assert len(found.events) < 20
