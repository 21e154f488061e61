import numpy as np
import polars as pl
import pytest

import amiss

RNG, ROWS = np.random.default_rng(0), 4000
RISING = 536_000 + np.arange(ROWS) // 20
CARDS = RNG.integers(5_142_000_000, 5_143_000_000, 90)[RNG.integers(90, size=ROWS)]


def taken_for(name, cells, **keywords):
    (column, _) = amiss.fit({name: cells, "x": RNG.normal(size=ROWS)}, method="pca", **keywords).schema.columns
    return "category" if column.levels else "number" if column.role == "feature" else column.role


@pytest.mark.parametrize(
    ("name", "cells", "wanted"),
    [
        ("InvoiceNo", RISING, "id"),
        ("invoice", [f"INV-{number}" for number in RISING], "id"),
        ("Beleg", RISING, "category"),
        ("VendorNum", RNG.integers(2000, 2100, ROWS), "category"),
        ("VendorNum", RNG.integers(2000, 4000, ROWS), "id"),
        ("Cardnum", CARDS, "category"),
        ("Karte", CARDS, "category"),
        ("product_id", RNG.integers(100, size=ROWS), "category"),
        ("postal", RNG.integers(10_000, 10_080, ROWS), "category"),
        ("orders", RNG.poisson(40, ROWS), "number"),
        ("customer", RNG.poisson(40, ROWS), "number"),
        ("visit number", RNG.integers(1, 9, ROWS), "number"),
        ("salary", 1000 * RNG.integers(30, 90, ROWS), "number"),
        ("cents", 99 + 100 * RNG.integers(100, 900, ROWS), "number"),
        ("pascals", RNG.normal(101_325, 50, ROWS).round(), "number"),
    ],
)
def test_identifiers_are_not_quantities(name, cells, wanted):
    assert taken_for(name, cells) == wanted


def test_a_meter_in_a_series_stays_a_number():
    assert taken_for("meter", RISING, time=True) == "number"


@pytest.mark.parametrize("name", ["InvoiceNo", "Beleg"])
@pytest.mark.parametrize("style", [int, "R-{}".format])
def test_a_later_day_has_later_invoices(name, style):
    def day(numbers):
        return pl.DataFrame({name: list(map(style, numbers)), "price": RNG.lognormal(1, 0.5, len(numbers))})

    assert amiss.scan(day(RISING[:2000] + 5000), reference=day(RISING)).rows["is_anomaly"].mean() < 0.025


@pytest.mark.parametrize(("odd", "is_damage"), [("C536379", False), ("536379A", False), ("ERR", True), ("E5", True)])
def test_a_marked_number_is_no_damage(odd, is_damage, tmp_path):
    lines = [f"{number},1.5" for number in (*RISING[:500], odd)]
    (tmp_path / "sales.csv").write_text("\n".join(["InvoiceNo,price", *lines]))
    assert bool(amiss.inspect(tmp_path / "sales.csv")["problems"]) == is_damage
    assert (amiss.read(tmp_path / "sales.csv")["InvoiceNo"][-1] == odd) != is_damage
