"""What holds of every table, with a reference and without. docs/table-default.md lists the laws."""

import numpy as np
import polars as pl
import pytest

import amiss
from amiss.report.phrases import headline

pytestmark = [pytest.mark.parametrize("seed", range(4)), pytest.mark.parametrize("with_reference", [False, True])]
ROW = 77
BYSTANDERS = {
    "skewed": lambda rng, n: rng.lognormal(3, 2, n),
    "heavy": lambda rng, n: rng.standard_t(2, n),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
    "sparse": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.05),
    "shop": lambda rng, n: [f"shop {k}" for k in rng.zipf(1.3, n) % 500],
    "card_number": lambda rng, n: 5_142_000_000 + 977 * rng.integers(0, 80, n),
}


def sales(seed, rows=1500, part=0):
    """A product fixes its price and its aisle. The shape of the table is the seed's; its rows are the part's."""
    shape, rng = np.random.default_rng(seed), np.random.default_rng([seed, part])
    prices = shape.lognormal(3, 1, shape.integers(8, 40))
    product, load = rng.integers(len(prices), size=rows), rng.uniform(10, 100, rows)
    return pl.DataFrame(
        {
            "product": [f"item {k}" for k in product],
            "aisle": [f"aisle {k % 4}" for k in product],
            "price": prices[product] * rng.normal(1, 0.03, rows),
            "load": load,
            "power": 50 + 3 * load + rng.normal(0, 2, rows),
            "room": rng.normal(20, 1, rows),
        }
    )


def changed(table, column, change, rows=(ROW,)):
    cells = table[column].to_list()
    for row in rows:
        cells[row] = change(cells[row])
    return table.with_columns(pl.Series(column, cells))


def scan(table, reference, with_reference, **keywords):
    return amiss.scan(table, reference=reference if with_reference else None, **keywords)


FAULTS = {"price": lambda x: 10 * x, "power": lambda x: x + 80, "room": lambda x: x - 25}


@pytest.mark.parametrize("column", FAULTS)
def test_the_obvious_is_clear_and_its_reason_is_true(column, seed, with_reference):
    table, reference = changed(sales(seed), column, FAULTS[column]), sales(seed, part=1)
    found = scan(table, reference, with_reference)
    assert (found.rows["severity"][ROW], found.verdict) == ("clear", "unusual")
    blamed = found.explain([ROW]).row(0, named=True)
    # Of two columns that only say the same thing, either may be the wrong one.
    assert blamed["column"] in (("power", "load") if column == "power" else (column,))
    mended = changed(table, blamed["column"], lambda _: float(blamed["expected"]))
    assert not found.model.scan(mended).rows["is_anomaly"][ROW]


def test_an_expected_category_is_the_real_one(seed, with_reference):
    table = sales(seed)
    wrong = changed(table, "aisle", lambda aisle: f"aisle {(int(aisle[-1]) + 1) % 4}")
    found = scan(wrong, sales(seed, part=1), with_reference)
    assert found.rows["is_anomaly"][ROW]
    assert found.explain([ROW]).row(0)[1:4] == ("aisle", wrong["aisle"][ROW], table["aisle"][ROW])


def test_worse_is_never_quieter(seed, with_reference):
    judged = [
        scan(changed(sales(seed), "room", lambda _, by=by: 20.0 + by), sales(seed, part=1), with_reference).rows[ROW]
        for by in (4, 6, 10, 30, 1e3, 1e9)
    ]
    rows = pl.concat(judged)
    assert rows["score"].is_sorted()
    assert rows["p_value"].is_sorted(descending=True)
    assert rows["severity"].replace_strict({None: 0, "possible": 1, "clear": 2}).is_sorted()


def test_nothing_hides_behind_unrelated_columns(seed, with_reference):
    rng = np.random.default_rng(seed)
    table, reference = (
        own.with_columns(pl.Series(name, make(rng, len(own))) for name, make in BYSTANDERS.items())
        for own in (changed(sales(seed), "room", lambda _: 35.0), sales(seed, part=1))
    )
    found = scan(table, reference, with_reference)
    assert found.rows["severity"][ROW] == "clear"
    assert found.explain([ROW])["column"][0] == "room"


def test_nothing_hides_behind_faults_in_a_fifth_of_the_rows(seed, with_reference):
    rng, table = np.random.default_rng(seed), sales(seed)
    rows = rng.permutation(len(table))[: len(table) // 5]
    for column, own in zip(FAULTS, np.array_split(rows, 3), strict=True):
        table = changed(table, column, lambda x: x * rng.uniform(5, 20), own.tolist())
    flags = scan(table, sales(seed, part=1), with_reference).rows["is_anomaly"].to_numpy()
    assert flags[rows].mean() > 0.95
    assert np.delete(flags, rows).mean() < 0.025


@pytest.mark.parametrize("share", [0.02, 0.15])
def test_a_consistent_minority_is_normal(share, seed, with_reference):
    def with_trade(table):
        trade = pl.int_range(pl.len()) < share * len(table)
        buyer = pl.when(trade).then(pl.lit("trade")).otherwise(pl.lit("retail"))
        return table.with_columns(buyer=buyer, room=pl.col("room") + 30 * trade, fee=5.0 * trade)

    rows = scan(with_trade(sales(seed)), with_trade(sales(seed, part=1)), with_reference).rows
    assert rows["is_anomaly"][: int(share * len(rows))].mean() < 0.2
    assert not (rows["severity"] == "clear").any()


@pytest.mark.parametrize("faulty", [False, True])
def test_all_outputs_agree_whatever_the_seed(faulty, seed, with_reference, cli):
    table = changed(sales(seed), "price", FAULTS["price"], [ROW] * faulty)
    found, again = (scan(table, sales(seed, part=1), with_reference, seed=own) for own in (0, 1))
    rows, summary = found.rows, found.summary()
    assert rows["severity"].is_not_null().equals(rows["is_anomaly"], check_names=False)
    assert (summary["flagged"], summary["clear"]) == (rows["is_anomaly"].sum(), (rows["severity"] == "clear").sum())
    assert summary["verdict"] == found.verdict == ("unusual" if faulty else "nothing unusual")
    assert all(listed["severity"] == rows["severity"][listed["row"]] for listed in summary["findings"])
    for text in (repr(found), headline(summary)):
        assert ("Nothing unusual" in text) == (summary["flagged"] == 0)
    assert (again.rows["is_anomaly"] != rows["is_anomaly"]).mean() < 0.02
    assert (again.rows["severity"] == "clear").fill_null(False).equals((rows["severity"] == "clear").fill_null(False))
    table.write_csv("sales.csv")
    found.model.save("sales.amiss")
    assert cli("scan", "sales.csv", "--model", "sales.amiss", "--fail-on-anomaly").status == faulty
