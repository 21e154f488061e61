"""Raw columns inside the model. One k-means centre is the mean of the features, which shows the encoding."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.samples import normal_orders

METHODS = ["auto", "kmeans", "pca"]


def features(values, **options):
    table = pl.DataFrame({"thing": values * 10})
    model = amiss.fit(table, method=amiss.KMeans(1), columns=["thing"], **options)
    cells = model.schema.recording(amiss.reading.table.Table(table)).cells(np.arange(len(values)))
    return model.scorers[""].encoder.encode(cells).block.values


def test_ordered_categories_lie_at_equal_intervals():
    order = ["short", "medium", "tall"]
    assert_allclose(features(order, ordinal={"thing": order}), [[0.25], [0.5], [0.75]])


@pytest.mark.parametrize(("categorical", "height"), [("one-over-n-hot", 1 / 3), ("one-hot", 1)])
def test_unordered_categories_get_a_slot_each(categorical, height):
    assert_allclose(features(["blue", "green", "red"], categorical=categorical), height * np.eye(3))


@pytest.mark.parametrize(
    ("binary", "expected"),
    [
        ("zero-one", [[0], [1]]),
        ("one-over-n-hot", [[0.5, 0], [0, 0.5]]),
        ("quarters", [[0.25], [0.75]]),
        ("equal-interval", [[1 / 3], [2 / 3]]),
    ],
)
def test_two_valued_columns(binary, expected):
    assert_allclose(features(["female", "male"], binary=binary), expected)


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ("none", [1, 2, 3, 4, 10]),
        ("min-max", [0, 1 / 9, 2 / 9, 3 / 9, 1]),
        ("standard", np.array([-3, -2, -1, 0, 6]) / 10**0.5),
        ("robust", np.array([-2, -1, 0, 1, 7]) * 1.349 / 2),
    ],
)
def test_scaling(scale, expected):
    assert_allclose(features([1.0, 2, 3, 4, 10], scale=scale).ravel(), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("region", "mars", "region mars, never seen before"),
        ("express", "perhaps", "express perhaps, never seen before"),
        ("amount", None, "amount missing, and never was"),
        ("region", None, "region missing, and never was"),
        ("amount", np.inf, "amount infinite, and never was"),
        ("amount", -5.0, "amount -5, never negative before"),
        ("tax", 0.01, "tax 0.01, was constant at 0.001"),
    ],
)
def test_what_never_happened_ranks_first_and_says_so(method, column, value, reason):
    normal, today = (normal_orders(300, seed).with_columns(tax=0.001) for seed in (1, 2))
    today[7, column] = value
    top = amiss.scan(today, reference=normal, method=method).top(1).row(0, named=True)
    assert (top["row"], top["is_anomaly"]) == (7, True)
    assert top["reason"].startswith(reason)


@pytest.mark.parametrize("method", METHODS)
def test_cells_that_are_often_missing_are_no_alarm(method):
    def gappy(seed):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(2000, 1)) + 0.1 * rng.normal(size=(2000, 4))
        values[rng.random(2000) < 0.1, 0] = np.nan
        return values

    flags = amiss.scan(gappy(1), reference=gappy(0), method=method).rows["is_anomaly"].to_numpy()
    assert flags[np.isnan(gappy(1)[:, 0])].mean() < 0.03


def test_a_column_of_many_values_stays_a_few_features_and_keeps_the_rate():
    def table(seed):
        rng = np.random.default_rng(seed)
        return pl.DataFrame(
            {"shop": [f"s{n}" for n in rng.integers(100_000, size=100_000)], "x": rng.normal(size=100_000)}
        )

    model = amiss.fit(table(0), method="pca", columns=["shop", "x"])
    assert model.method.n_features_in_ < 40
    assert model.scan(table(1)).rows["is_anomaly"].mean() < 0.015


def test_a_noisy_signal_that_dips_just_below_zero_is_seldom_a_surprise():
    def worst_reason(seed):
        noise = 3 * np.random.default_rng(seed).normal(size=3000)
        return amiss.scan((10 + 100 * np.maximum(np.sin(np.arange(3000) / 4), 0) + noise)[:, None]).top(1)["reason"][0]

    assert sum("negative" in worst_reason(seed) for seed in range(40)) <= 2


def test_columns_are_matched_by_name():
    model, today = amiss.fit(normal_orders(300)), normal_orders(50, seed=2)
    shuffled = today.select(reversed(today.columns)).with_columns(extra=1)
    assert model.scan(shuffled).rows.equals(model.scan(today).rows)
    with pytest.raises(amiss.AmissError, match="amount"):
        model.scan(today.drop("amount"))
