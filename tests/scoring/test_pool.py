"""Groups of a table that are too small or too new to have a model of their own."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss


def payments(cards, seed=0):
    """Each card spends within a tenth or so of a level of its own."""
    levels = np.random.default_rng(0).lognormal(4, 1, 1000)[cards]
    amount = levels * np.random.default_rng(seed).lognormal(0, 0.1, len(cards))
    return pl.DataFrame({"card": [f"card {card}" for card in cards], "amount": amount})


CARDS = np.r_[np.repeat(np.arange(1, 300), np.arange(1, 300) % 20 + 1), np.zeros(400, int)]


@pytest.fixture(scope="module")
def model():
    return amiss.fit(payments(CARDS), by="card")


def test_small_groups_get_honest_p_values(model):
    rows = model.scan(payments(CARDS, seed=1)).rows
    assert 0.002 < rows["is_anomaly"].mean() < 0.02
    assert rows["p_value"].min() > 1e-7
    assert not rows["warming_up"].any()


def test_a_small_group_keeps_its_own_level():
    table = payments(CARDS)
    row = int(np.flatnonzero(CARDS == 11)[0])
    table[row, "amount"] *= 6
    worst = amiss.scan(table, by="card").top(1).row(0, named=True)
    assert (worst["row"], worst["severity"]) == (row, "clear")
    assert worst["reason"].endswith("for card card 11")


def test_a_new_group_is_judged_by_the_whole_and_reported_once(model):
    table = pl.DataFrame({"card": ["new"] * 3 + ["newer"], "amount": [50.0, 60, 5e6, 40]})
    found = model.scan(table)
    assert found.rows["is_anomaly"].to_list() == [False, False, True, False]
    (problem,) = found.summary()["problems"]
    assert problem["message"] == "card 'new', 'newer': not in the model, so judged against all groups together"


def test_streams_and_saved_models_agree_with_a_scan(model, tmp_path):
    table = payments(np.array([0, 5, 19, 999, 5]), seed=2)
    model.save(tmp_path / "cards.amiss")
    stream = amiss.load(tmp_path / "cards.amiss").stream()
    assert_allclose([stream.push(row).score for row in table.to_dicts()], model.scan(table).rows["score"], rtol=1e-5)


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_a_table_whose_groups_are_all_small(method, tmp_path):
    table = payments(np.arange(600) // 3)
    found = amiss.scan(table, by="card", method=method)
    found.report(tmp_path / "page.html")
    assert found.rows["score"].null_count() == 0
    assert found.rows["is_anomaly"].mean() < 0.01
    assert not amiss.fit(table, by="card", method=method).drift(table).drifted


def test_each_training_row_is_counted_once(model):
    assert model.summary()["method"]["training_rows"] == len(CARDS)
    assert model.scan(payments(CARDS)).summary()["method"]["training_rows"] == len(CARDS)


def test_a_watch_tells_of_a_new_group_once(model, cli):
    model.save("cards.amiss")
    payments(np.full(3000, 999)).write_csv("new.csv")
    ran = cli("watch", "new.csv", "--model", "cards.amiss", "--no-follow")
    assert ran.err.count("'card 999'") == 1
    assert len(ran.out.splitlines()) < 100
