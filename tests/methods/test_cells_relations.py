"""Columns that are worked out from others. The rule is no fault, and hides none."""

import numpy as np
import polars as pl
import pytest

import amiss
from benchmarks.clean_tables import RULES, clean_table, ruled_table


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def clear_rows(found):
    return found.rows.filter(severity="clear")["row"].to_list()


def order_lines(rng, rows=2000):
    item, quantity = rng.integers(40, size=rows), rng.integers(1, 30, rows)
    price = (np.geomspace(1, 90, 40)[item] * rng.normal(1, 0.02, rows)).round(2)
    return {"item": [f"item {k}" for k in item], "quantity": quantity, "price": price, "total": quantity * price}


@pytest.mark.parametrize("rule", RULES)
def test_a_table_that_keeps_its_rule_has_nothing_unusual(rule):
    verdicts = [amiss.scan(ruled_table(rule, rows, seed)).verdict for rows in (1000, 5000) for seed in range(3)]
    assert verdicts.count("unusual") <= 1


def test_the_edge_of_a_population_that_overlaps_another_is_normal():
    found = [amiss.scan(clean_table("three clusters", 5000, 2, seed)) for seed in range(10)]
    assert sum(len(clear_rows(own)) for own in found) <= 5


@pytest.mark.parametrize("with_reference", [False, True])
def test_a_total_that_is_a_little_off_is_clear(rng, with_reference):
    lines, reference = order_lines(rng), order_lines(rng) if with_reference else None
    lines["total"][7] *= 1.05
    found = amiss.scan(lines, reference=reference)
    assert clear_rows(found) == [7]
    blamed = found.explain([7]).row(0, named=True)
    lines[blamed["column"]][7] = float(blamed["expected"])
    assert 7 not in clear_rows(found.model.scan(lines))


@pytest.mark.parametrize("with_reference", [False, True])
def test_a_wrong_price_does_not_hide_behind_its_total(rng, with_reference):
    lines, reference = order_lines(rng), order_lines(rng) if with_reference else None
    row = lines["item"].index("item 5")
    lines["price"][row] *= 5
    lines["total"][row] *= 5
    assert clear_rows(amiss.scan(lines, reference=reference)) == [row]


def test_a_price_that_breaks_the_total_is_the_one_blamed(rng):
    lines = order_lines(rng)
    right, lines["price"][7] = lines["price"][7], 10 * lines["price"][7]
    blamed = amiss.scan(lines).explain([7]).row(0, named=True)
    assert (blamed["column"], float(blamed["expected"])) == ("price", pytest.approx(right))


def test_many_wrong_totals_do_not_hide_each_other(rng):
    lines = order_lines(rng)
    lines["total"][:100] *= rng.uniform(1.5, 10, 100)
    assert clear_rows(amiss.scan(lines)) == list(range(100))


@pytest.mark.parametrize("kind", ["surcharge", "discount", "bulk"])
def test_an_exception_that_a_column_accounts_for_is_normal(rng, kind):
    lines, express, discount = order_lines(rng), rng.random(2000) < 0.04, rng.choice([0, 0, 0, 0, 0, 0.1, 0.2], 2000)
    total = lines["total"]
    lines |= {
        "surcharge": {"delivery": np.where(express, "express", "post"), "total": total + 9.5 * express},
        "discount": {"discount": discount, "total": (total * (1 - discount)).round(2)},
        "bulk": {"total": (total * np.where(lines["quantity"] > 25, 0.9, 1)).round(2)},
    }[kind]
    assert len(clear_rows(amiss.scan(lines))) <= 1


def test_a_formula_is_saved_and_streamed(rng, tmp_path):
    lines = order_lines(rng, 300)
    lines["total"][:4], lines["price"][4:8] = [0, -1, np.inf, 1e308], [0, np.nan, -np.inf, 1e-308]
    model, table = amiss.fit(order_lines(rng)), pl.DataFrame(lines)
    model.save(tmp_path / "lines.amiss")
    scores, stream = model.scan(table).rows["score"], amiss.load(tmp_path / "lines.amiss").stream()
    assert scores.is_finite().all()
    assert [stream.push(row).score for row in table.iter_rows(named=True)] == pytest.approx(scores.to_list())


def test_few_distinct_rows_make_no_formula(rng):
    kinds = rng.normal(size=(6, 10))[rng.integers(6, size=1000)]
    assert not len(amiss.Cells().fit(kinds).formulas_.members)


def test_a_row_on_the_wrong_side_of_a_step(rng):
    x = np.r_[40, rng.uniform(1, 100, 2999)]
    y = np.where(x > 61.3, 50, 20) + rng.normal(size=3000)
    y[0] = 50
    assert clear_rows(amiss.scan({"x": x, "y": y})) == [0]


def test_a_short_run_of_faults_is_no_misfit(rng):
    x = 0.37 * np.arange(3000)
    y = 100 * np.sin(x / 200) + rng.normal(size=3000)
    y[1000:1008] -= 30
    assert amiss.scan({"x": x, "y": y}, time=False, columns=["x", "y"]).rows["is_anomaly"][1000:1008].all()


def test_a_sixth_of_a_curve_is_faults_that_shade_into_the_noise(rng):
    x = rng.uniform(1, 100, 3000)
    y = np.sin(x / 8) + rng.normal(0, 0.05, 3000)
    y[:500] += rng.uniform(0.5, 2, 500)
    assert amiss.scan({"x": x, "y": y}).rows["is_anomaly"][:500].mean() > 0.9
