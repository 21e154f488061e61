"""Ordinary inputs that defeat a plain distance. docs/table-default.md gives the cost of those that still do."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

import amiss


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def gaussian(rng):
    return lambda rows, columns=8: rng.normal(size=(rows, columns))


def flags(rows, reference=None):
    return amiss.scan(rows, reference=reference).rows["is_anomaly"].to_numpy()


def with_first_column(rows, value):
    return np.c_[np.broadcast_to(value, len(rows)), rows[:, 1:]]


def test_a_reference_with_every_row_five_times(gaussian):
    assert flags(gaussian(3000), np.repeat(gaussian(400), 5, axis=0)).mean() < 0.03


@pytest.mark.parametrize("others_at", [0, 10])
def test_a_table_of_mostly_identical_rows(gaussian, others_at):
    assert flags(np.r_[np.zeros((1600, 8)), others_at + gaussian(400)]).mean() < 0.002


def test_a_typo_in_the_reference_does_not_disable_its_column(gaussian):
    reference = gaussian(1000)
    reference[3, 0] = 1e12
    assert flags(with_first_column(gaussian(300), 6), reference).mean() > 0.95


def test_many_levels_and_mostly_zero_amounts_do_not_drown_other_columns(gaussian, rng):
    def orders(numbers):
        count, weights = len(numbers), 1 / np.arange(1, 31)
        shop = rng.choice([f"shop {i}" for i in range(30)], count, p=weights / weights.sum())
        refund = np.exp(rng.normal(4, 1, count)) * (rng.random(count) < 0.1)
        return pl.DataFrame(numbers).with_columns(shop=shop, refund=refund)

    assert flags(orders(with_first_column(gaussian(300), 6)), orders(gaussian(2000))).mean() > 0.95


@pytest.mark.parametrize(("shape", "value"), [((15, 3), 1e12), ((50, 200), 1e6), ((40, 1000), 1e6)])
def test_a_wild_cell_in_a_small_or_wide_table(gaussian, shape, value):
    rows = gaussian(*shape)
    rows[4, 1] = value
    assert np.flatnonzero(flags(rows)).tolist() == [4]


def test_a_constant_that_moves(gaussian):
    assert flags(with_first_column(gaussian(50), 0.01), with_first_column(gaussian(500), 0.001)).all()


def test_tiny_units(gaussian):
    assert flags(gaussian(2000) * 1e-13, gaussian(1000) * 1e-13).mean() < 0.02


def test_a_second_cluster_does_not_hide_scattered_outliers(gaussian, rng):
    rows = np.r_[gaussian(1780), gaussian(200) + 8, rng.uniform(-8, 16, (20, 8))]
    found, scattered = amiss.scan(rows).rows, np.arange(2000) >= 1980
    assert average_precision_score(scattered, found["score"]) > 0.95
    assert found["is_anomaly"][1980:].mean() >= 0.9
    assert found["is_anomaly"][:1980].mean() < 0.005


def test_rows_between_two_clusters(gaussian, rng):
    sides = rng.choice([-8, 8], 2000)
    reference = with_first_column(gaussian(2000), sides + rng.normal(size=2000))
    assert flags(with_first_column(gaussian(200), 0), reference).mean() > 0.9
    rows = gaussian(2000) + sides[:, None]
    rows[9] = 0
    assert flags(rows)[9]
    assert flags(rows).sum() <= 3


def test_a_reference_is_cleaned_by_scanning_it_first(gaussian):
    reference, faults = gaussian(2000), with_first_column(gaussian(300), 10)
    reference[:40, 0] = 10
    assert flags(faults, reference[~flags(reference)]).mean() > 0.95


@pytest.mark.parametrize("rows", [100, 2000])
def test_a_combination_of_levels_that_was_never_seen(rng, rows):
    def addresses(count):
        city = rng.integers(6, size=count)
        columns = {"city": [f"c{i}" for i in city], "country": [f"k{i // 2}" for i in city]}
        return pl.DataFrame(columns).with_columns(size=rng.choice(["s", "m", "l"], count))

    model, today = amiss.fit(addresses(rows)), addresses(300)
    assert model.scan(today).rows["is_anomaly"].mean() < 0.02
    moved = model.scan(today.filter(pl.col("country") != "k0").with_columns(country=pl.lit("k0")))
    assert moved.rows["is_anomaly"].all()
    assert moved.top(1)["reason"][0].startswith(("city", "country"))


def test_anomalies_in_the_reference(gaussian):
    reference = gaussian(2000)
    reference[:40, 0] += 6
    assert flags(with_first_column(gaussian(300), 6), reference).mean() > 0.9


def test_a_negative_value_in_a_positive_column(gaussian):
    assert flags(with_first_column(100 * np.exp(gaussian(200)), -5), 100 * np.exp(gaussian(2000))).mean() > 0.9
