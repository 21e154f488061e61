import numpy as np
import polars as pl
import pytest

import amiss
from benchmarks.clean_tables import KINDS, clean_table


@pytest.mark.parametrize("method", ["auto", "kmeans", "pca", "gmm"])
def test_what_stands_apart_in_a_reference_is_left_out_and_the_summary_says_so(method):
    rng = np.random.default_rng(0)
    normal, new = rng.normal(size=(3000, 6)), rng.normal(size=(2000, 6))
    for rows, count in ((normal, 60), (new, 100)):
        rows[np.arange(count), rng.integers(6, size=count)] += 10
    found = amiss.scan(new, reference=normal, method=method)
    assert found.rows["is_anomaly"][:100].all()
    assert found.rows["is_anomaly"][100:].mean() < 0.02
    assert found.summary()["method"]["left_out"] == 60
    assert "60 rows that clearly stood apart" in " ".join(repr(found).split())


def test_rows_that_are_odd_only_in_context_are_left_out_too():
    def sales(seed):
        rng = np.random.default_rng(seed)
        product = rng.integers(30, size=3000)
        price = 1.2**product * rng.normal(1, 0.02, 3000) * np.where(np.arange(3000) < 60, 3, 1)
        return pl.DataFrame({"product": [f"item {k}" for k in product], "price": price})

    assert amiss.scan(sales(0), reference=sales(1)).rows["is_anomaly"][:60].all()


def test_fit_predict_finds_a_clump():
    rows = np.random.default_rng(0).normal(size=(1000, 5))
    rows[:50] = 6 + rows[:50] / 2
    predicted = amiss.Detector().fit_predict(rows)
    assert (predicted[:50] == -1).all()
    assert (predicted[50:] == -1).mean() < 0.02


@pytest.mark.parametrize("kind", KINDS)
def test_a_clean_reference_is_kept(kind):
    assert amiss.fit(clean_table(kind, 2000, 5)).summary()["method"]["left_out"] <= 5


def loans(seed, weekly=0.05):
    rng = np.random.default_rng(seed)
    days, owed = rng.normal(95, 6, 1000), rng.normal(9000, 1500, 1000)
    payments = np.where(np.arange(1000) < weekly * 1000, days / 5, days).round()
    others = {name: rng.normal(50, 5, 1000) for name in ("fee", "score")}
    return {"days": days, "owed": owed, "payments": payments, "payment": (owed / payments).round(2), **others}


@pytest.mark.parametrize("seed", range(3))
def test_a_minority_that_differs_in_several_columns_stays_and_hides_nothing(seed):
    new = loans(seed + 10)
    new["fee"][500] = 150
    found = amiss.scan(new, reference=loans(seed))
    assert found.summary()["method"]["left_out"] <= 5
    assert found.rows["is_anomaly"].mean() < 0.03
    assert found.rows["severity"][500] == "clear"


def test_amounts_in_the_wrong_unit_are_left_out_though_their_totals_agree():
    reference = loans(0, weekly=0)
    for column in ("owed", "payment"):
        reference[column][:30] *= 100
    assert amiss.fit(reference).summary()["method"]["left_out"] == 30


@pytest.mark.parametrize(("kind", "seeds"), [("lognormal", (15, 31, 37)), ("heavy-tailed", (8, 45, 88, 95))])
def test_a_long_tail_may_go_far_beyond_a_small_reference(kind, seeds):
    for table in (clean_table(kind, 2200, 5, seed) for seed in seeds):
        table[200, 0] = 1e4
        assert amiss.scan(table[200:], reference=table[:200]).rows.filter(severity="clear")["row"].to_list() == [0]
