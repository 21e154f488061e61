"""Everyday tables, each with the answer that its owner would give."""

import numpy as np
import polars as pl
import pytest

import amiss
import amiss.samples


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def reasons_for(table, rows, **keywords):
    """These rows are flagged, with few others."""
    found = amiss.scan(pl.DataFrame(table), **keywords)
    flags = found.rows["is_anomaly"].to_numpy()
    assert flags[rows].all()
    assert np.delete(flags, rows).sum() <= max(2, 0.005 * len(flags))
    assert found.verdict == ("unusual" if rows else "nothing unusual")
    return dict(found.top(flags.sum()).select("row", "reason").rows())


def named(prefix, numbers):
    return np.array([f"{prefix} {number}" for number in numbers], object)


def test_a_price_is_judged_by_its_product_among_thousands(rng):
    product = np.repeat(np.arange(2000), 12)
    price = np.r_[0.42, rng.lognormal(1, 1, 1999).round(2) + 0.1][product]
    price[5] = 13.57
    reasons = reasons_for({"StockCode": 85175 + product, "price": price}, [5])
    assert reasons[5] == "price 13.57, usually 0.42 for StockCode 85175"


def test_a_city_fixes_its_country(rng):
    city = rng.integers(12, size=3000)
    city[9], country = 0, city // 3
    country[9] = 2
    columns = {"city": named("city", city), "country": named("land", country), "zone": named("zone", city % 2)}
    assert "usually" in reasons_for(columns, [9])[9]


def test_a_curved_relation(rng):
    wind = rng.uniform(0, 20, 4000)
    wind[3], power = 15, 2000 / (1 + np.exp(9 - wind)) + rng.normal(0, 15, 4000)
    power[3] = 300
    assert reasons_for({"wind": wind, "power": power}, [3])


def test_a_blank_is_odd_only_where_the_cell_is_usually_filled(rng):
    shipped = rng.random(3000) < 0.7
    shipped[4], days = True, np.where(shipped, rng.normal(5, 1, 3000), np.nan)
    days[4] = np.nan
    columns = {"status": np.where(shipped, "shipped", "open"), "days": days, "weight": rng.normal(9, 1, 3000)}
    assert reasons_for(columns, [4])[4].startswith(("days missing, usually 5", "days missing, usually 4.9", "status"))


def test_mending_a_blank_puts_no_blame_on_its_fellows():
    (reason,) = amiss.scan(amiss.samples.faulty_orders()).top(5).filter(row=640)["reason"]
    assert reason == "weight_kg missing, in no other row"


def test_hourly_pay_among_yearly(rng):
    hourly = np.r_[False, rng.random(599) < 0.35]
    pay = np.where(hourly, rng.lognormal(3.2, 0.3, 600), rng.lognormal(11.3, 0.35, 600))
    pay[0] = 26.61
    assert reasons_for({"pay": pay, "per": np.where(hourly, "hour", "year")}, [0])


def test_airport_trips_are_normal_and_a_fare_that_fits_no_distance_is_not(rng):
    airport = np.r_[False, rng.random(5999) < 0.03]
    miles = np.where(airport, rng.normal(17, 1.5, 6000), rng.lognormal(0.5, 0.6, 6000)).round(1)
    miles[0] = 1
    fare = (3 + 2.8 * miles) * rng.normal(1, 0.05, 6000)
    fare[0], zone = 50, np.where(airport, "airport", rng.choice(["north", "south"], 6000))
    assert reasons_for({"zone": zone, "miles": miles, "fare": fare, "toll": 5.76 * airport}, [0])


def test_many_misspellings_do_not_hide_each_other(rng):
    right = rng.choice(["alabama", "georgia", "florida", "virginia"], 1500).astype(object)
    state, rows = right.copy(), rng.choice(1500, 60, replace=False).tolist()
    for row, at in zip(rows, rng.integers(1, 7, 60), strict=True):
        state[row] = right[row][:at] + "x" + right[row][at + 1 :]
    reasons = reasons_for({"state": state, "beds": rng.poisson(200, 1500)}, rows)
    assert all(reasons[row] == f"state {state[row]}, probably a misspelling of {right[row]}" for row in rows)


def test_a_clump_beside_sparse_columns(rng):
    numbers = rng.normal(size=(6, 1505))
    numbers[2, :5] = 9.1
    columns = dict(zip("abcdef", numbers, strict=True))
    columns |= {
        "town": named("town", rng.integers(25, size=1505)),
        "refund": rng.lognormal(size=1505) * (rng.random(1505) < 0.12),
    }
    assert reasons_for(columns, list(range(5)))[0].startswith("c 9.1")


def test_the_commonest_vendors_do_not_head_a_clean_ledger(rng):
    weights = 1 / np.arange(1, 3001) ** 0.8
    vendor = rng.choice(3000, 20_000, p=weights / weights.sum())
    columns = {"vendor": named("v", vendor), "town": named("t", vendor % 400), "amount": rng.lognormal(5, 1, 20_000)}
    reasons_for(columns, [])
    assert (vendor[amiss.scan(pl.DataFrame(columns)).top(200)["row"]] < 32).mean() < 0.4


def test_a_payment_that_dwarfs_a_long_tail_is_clear(rng):
    amount = rng.lognormal(5, 2, 30_000)
    amount[8] = 20 * amount.max()
    assert amiss.scan({"amount": amount}).rows["severity"][8] == "clear"


def test_whole_numbers_in_a_tight_relation_are_clean(rng):
    quantity = rng.integers(1, 21, 2000)
    reasons_for({"quantity": quantity, "amount": 10 * quantity + rng.normal(0, 3, 2000), "boxes": quantity // 4}, [])


def test_a_category_that_differs_in_every_row_is_no_evidence(rng):
    columns = {"name": named("person", range(1000)), "age": rng.normal(40, 9, 1000)}
    reasons_for(columns, [], columns=["name", "age"])


def test_a_year_is_written_as_one(rng):
    year = np.r_[2207, rng.integers(1950, 2010, 999)]
    assert reasons_for({"year_built": year}, [0])[0].startswith("year_built 2207, expected about 19")


def test_no_reason_shows_rounding_dust():
    found = amiss.scan(amiss.samples.faulty_orders(), method="distance")
    assert not found.explain(range(2000))["reason"].str.contains(r"\.\d*(99999|00000)").any()


def test_a_machine_that_is_neither_on_nor_off(rng):
    speed = rng.choice([100, 900], 2000) + rng.normal(0, 30, 2000)
    speed[6] = 500
    assert reasons_for({"speed": speed, "room": rng.normal(20, 1, 2000)}, [6])[6].startswith("speed 500")


def test_a_value_far_beyond_a_bounded_column_is_clear_in_a_wide_table(rng):
    table = rng.lognormal(size=(3000, 60))
    table[:, 0] = np.r_[2207, 2010 - rng.gamma(2, 15, 2999).clip(max=115).round()]
    assert amiss.scan(table).rows["severity"][0] == "clear"


def test_a_sixth_of_a_column_is_faults_if_scattered_and_normal_if_alike(rng):
    room, rows = rng.normal(20, 1, (2, 3000)), list(range(450))
    room[:, rows] = rng.uniform(100, 1000, 450), rng.normal(500, 40, 450)
    assert reasons_for({"room": room[0]}, rows)
    reasons_for({"room": room[1]}, [])


def test_a_negative_age(rng):
    assert reasons_for({"age": np.r_[-4, rng.integers(18, 90, 2000)]}, [0]) == {0: "age -4, negative in no other row"}


def test_a_price_list_with_recurring_discounts_is_normal():
    amount = np.repeat([1118.4, 958.4, 1083.45, 928.45], [107, 67, 11, 11])
    reasons_for({"amount": amount}, [])


@pytest.mark.parametrize("scatter", [0, 12])
def test_faults_of_both_signs_in_a_fifth_of_a_column(rng, scatter):
    room = rng.normal(100, 1, 2000)
    room[:400] += rng.choice([-1, 1], 400) * (12 + scatter * rng.uniform(-0.3, 0.7, 400))
    assert reasons_for({"room": room, "load": rng.normal(size=2000)}, list(range(400)))


def test_a_twentieth_of_the_rows_six_deviations_out(rng):
    table = rng.normal(size=(2000, 5))
    table[:100, 0] += 6
    assert amiss.scan(table).rows["is_anomaly"][:100].mean() > 0.85


def test_pounds_among_kilograms(rng):
    height = rng.normal(172, 9, 2000)
    weight = 75 + 0.8 * (height - 172) + rng.normal(0, 10, 2000)
    weight[:100] *= 2.2046
    flags = amiss.scan({"height": height.round(), "weight": weight.round(1)}).rows["is_anomaly"]
    assert flags[:100].mean() > 0.9
    assert flags[100:].sum() <= 10


def test_two_populations_that_are_sometimes_taken_for_each_other(rng):
    plan = rng.integers(2, size=3000)
    fee = np.where(rng.random(3000) < 0.85, plan, 1 - plan) * 40 + rng.normal(20, 1, 3000)
    assert amiss.scan({"plan": named("plan", plan), "fee": fee}).rows["is_anomaly"].mean() <= 0.005


def test_a_wild_cell_in_a_short_table_is_clear(rng):
    table = rng.normal(size=(300, 5))
    table[7, 0] = 10
    assert amiss.scan(table).rows["severity"][7] == "clear"


@pytest.mark.parametrize("rows", [50, 200])
def test_a_short_reference_with_heavy_tails_seldom_gives_a_clear_finding(rows):
    tables = np.random.default_rng(0).standard_t(3, (20, 11 * rows, 5))
    assert sum(amiss.scan(table[rows:], reference=table[:rows]).summary()["clear"] > 0 for table in tables) <= 3


def test_a_second_price_band_of_a_vendor_is_normal():
    amount = np.repeat(
        [1118.4, 1153.35, 1083.45, 958.4, 1252.35, 1018.3, 2306.7, 2236.8], [500, 200, 150, 90, 40, 30, 25, 14]
    )
    assert not amiss.scan({"amount": amount}).summary()["clear"]


def test_a_price_that_is_not_on_the_list_of_a_reference(rng):
    reference = {"price": rng.choice([4.99, 7.5, 12, 19.99, 24.5], 1000), "room": rng.normal(size=1000)}
    found = amiss.scan({"price": [15.3, 12.0], "room": [0.0, 0.0]}, reference=reference)
    assert found.rows["is_anomaly"].to_list() == [True, False]
    assert found.explain([0]).row(0)[1:4] == ("price", 15.3, 12.0)


def test_a_level_first_seen_after_fitting_gets_a_spelling_hint(rng):
    model = amiss.fit({"state": rng.choice(["alabama", "georgia", "florida"], 500), "beds": rng.normal(size=500)})
    found = model.scan({"state": ["georgxa", "texas"], "beds": [0.0, 0.0]})
    assert dict(found.top(2).select("row", "reason").rows()) == {
        0: "state georgxa, never seen before, probably a misspelling of georgia",
        1: "state texas, never seen before",
    }
