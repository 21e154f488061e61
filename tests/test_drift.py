import json

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import amiss
from amiss.samples import normal_orders
from benchmarks.data import kdd99
from tests.methods.registered import EVERY_METHOD, fitted, related_columns


def autocorrelated(rng, rows, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=(rows + 300, 4)), axis=0)[300:]


@pytest.mark.parametrize("memory", [0, 0.95])
def test_it_is_seldom_wrong_about_two_samples_of_one_distribution(memory):
    def drifted(seed):
        rng = np.random.default_rng(seed)
        return (
            amiss.fit(autocorrelated(rng, 1000, memory), time=memory > 0)
            .drift(autocorrelated(rng, 1000, memory))
            .drifted
        )

    assert sum(map(drifted, range(100))) <= 5


@pytest.mark.parametrize("path", EVERY_METHOD)
def test_every_method_tells_suitable_data_from_moved_data(path):
    same = related_columns(1000, seed=5)
    assert not fitted(path).drift(same).drifted
    moved = same.copy()
    moved[:, 2] = np.random.default_rng(0).normal(3, 2, 1000)
    drift = fitted(path).drift(moved)
    assert drift.drifted
    assert drift.columns == ["x2"]
    assert drift.error_ratio > 1.1
    assert drift.errors["held_out"] is not None


def test_a_million_rows_do_not_make_a_trivial_shift_alarming():
    rng = np.random.default_rng(0)
    model = amiss.fit(rng.normal(size=(50_000, 2)), method="pca")
    drift = model.drift(rng.normal(0.1, 1, size=(1_000_000, 2)))
    assert drift.p_value < 0.01
    assert not drift.drifted


def test_a_broken_relationship_is_drift_though_no_column_moved():
    rows = related_columns(1000, seed=5)
    rows[:, 0] = rows[::-1, 0].copy()
    drift = amiss.fit(related_columns(1000), method="pca").drift(rows)
    assert (drift.drifted, drift.columns) == (True, [])


def test_missing_rates_and_new_categories_are_named():
    later = normal_orders(seed=3).with_columns(
        pl.col("region").replace("west", "abroad"), pl.when(pl.int_range(pl.len()) % 5 > 0).then("weight_kg")
    )
    changes = dict(amiss.fit(normal_orders()).drift(later).changes.select("column", "change").rows())
    assert changes.keys() == {"region", "weight_kg"}
    assert changes["weight_kg"] == "missing in 20% of rows, was 0%"
    assert "new category" in changes["region"] or "west in 0%" in changes["region"]


def test_overfitting_is_told_from_unsuitable_data():
    rng = np.random.default_rng(0)
    drift = amiss.fit(rng.normal(size=(60, 50)), method=amiss.PCA(35, "q")).drift(rng.normal(size=(300, 50)))
    assert drift.summary()["overfitted"]
    assert not drift.drifted


def test_network_attacks_are_drift_and_held_out_traffic_is_not(data):
    trial = kdd99()
    model = amiss.fit(trial.reference)
    assert not model.drift(trial.rows.filter(~trial.labels)).drifted
    assert model.drift(trial.rows.filter(trial.labels)).drifted


def test_the_command(cli):
    normal_orders().write_csv("normal.csv")
    normal_orders(seed=2).with_columns(pl.col("amount") * 2).write_csv("today.csv")
    cli("fit", "normal.csv", "--out", "m.amiss")
    ran = cli("drift", "today.csv", "--model", "m.amiss", "--fail-on-drift")
    assert (ran.status, "Drifted" in ran.out, "amount" in ran.out) == (1, True, True)
    assert not json.loads(cli("drift", "normal.csv", "--reference", "normal.csv", "--json").out)["drifted"]
    assert cli("drift", "today.csv").status == 2
