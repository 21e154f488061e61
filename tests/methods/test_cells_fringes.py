"""Rows that are too few to teach the trees are no faults, and hide none."""

import numpy as np
import pytest

import amiss
from benchmarks.clean_tables import clean_table, ruled_table


def unusual(tables):
    return sum(amiss.scan(table).verdict == "unusual" for table in tables)


@pytest.mark.parametrize(("rule", "rows"), [("inverse", 40), ("inverse", 100), ("tax", 300)])
def test_the_end_of_a_curve_is_normal(rule, rows):
    assert unusual(ruled_table(rule, rows, seed) for seed in range(20)) <= 1


def test_allowing_for_even_errors_narrows_none():
    assert unusual(ruled_table("tax", 5000, seed) for seed in (0, 4, 12, 13)) == 0


def test_the_last_rows_of_a_population_are_normal():
    assert unusual(clean_table("three clusters", 1000, 2, seed) for seed in (0, 5, 18, 32, 35)) == 0


def test_a_column_that_is_skewed_only_by_its_context_may_near_zero():
    rng = np.random.default_rng(0)
    due = rng.choice([3.0, 4, 15], 1000)
    values = np.r_[0.05, (due + rng.normal(size=1000)).clip(0.3)[1:]]
    due[0] = 3
    assert amiss.scan({"kind": [f"kind {k}" for k in due], "value": values}).verdict == "nothing unusual"


def test_a_small_top_tier_is_normal():
    assert unusual(ruled_table("tiers", 2000, seed) for seed in range(3)) == 0


@pytest.mark.parametrize("seed", range(3))
def test_one_row_at_the_end_of_a_line_does_not_vouch_for_itself(seed):
    rng = np.random.default_rng(seed)
    x = np.r_[100, rng.uniform(1, 100, 299)]
    y = 3 * x + rng.normal(0, 2, 300)
    y[0] += 60
    assert amiss.scan({"x": x, "y": y}).rows["severity"][0] == "clear"


def test_a_placeholder_is_no_floor():
    rng = np.random.default_rng(0)
    x = rng.uniform(50, 100, 1000)
    y = 3 * x + rng.normal(0, 2, 1000)
    x[:6] = 0
    found = amiss.scan({"x": x, "y": y})
    assert found.rows["is_anomaly"][:6].all()
    assert found.explain([0])["column"][0] == "x"


def test_a_large_amount_is_expected_by_its_level():
    rng = np.random.default_rng(0)
    vendor = np.r_[np.full(12, 50), rng.integers(50, size=20_000)]
    amount = np.r_[rng.lognormal(5, 1, 50), 1e6][vendor] * rng.lognormal(0, 0.5, len(vendor))
    found = amiss.scan({"vendor": [f"vendor {k}" for k in vendor], "amount": amount})
    expected = found.explain(list(range(12))).filter(column="amount")["expected"].cast(float)
    assert len(expected) == 12
    assert expected.is_between(5e5, 2e6).all()
