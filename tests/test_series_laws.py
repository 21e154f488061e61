"""What holds for every series, with a reference and without one."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from tests.methods.signals import flags, hourly, noise, scan_after, shop

ROWS, KNOWN = 3360, 1680
ROW = np.arange(ROWS)


def on_and_off(seed):
    return np.repeat(ROW % 2, np.random.default_rng(seed).integers(20, 120, ROWS))[:ROWS]


# Each has a noise of about 1, and gives the size of a glaring fault.
KINDS = {
    "white": lambda seed: (50 + noise(ROWS, 1, seed=seed)[:, 0], 15),
    "slow": lambda seed: (50 + noise(ROWS, 1, 0.9, seed)[:, 0], 20),
    "a cycle": lambda seed: (shop(ROWS, seed)[:, 0] / 3, 20),
    "a period": lambda seed: (50 + 10 * np.sin(ROW / 5.9) + noise(ROWS, 1, seed=seed)[:, 0], 40),
    "counts": lambda seed: (np.random.default_rng(seed).poisson(1, ROWS).astype(float), 60),
    "on and off": lambda seed: (40 * on_and_off(seed) + noise(ROWS, 1, seed=seed)[:, 0], 100),
    "a trend": lambda seed: (ROW / 300 + noise(ROWS, 1, seed=seed)[:, 0], 100),
    "a walk": lambda seed: (noise(ROWS, 1, seed=seed)[:, 0].cumsum(), 1000),
}
kinds = pytest.mark.parametrize("kind", KINDS)
both_ways = pytest.mark.parametrize("known", [KNOWN, None], ids=["reference", "alone"])


def scanned(known, seed=0, **columns):
    """The findings, and a column of their rows as long as the input."""
    table = hourly(np.column_stack([ROW])).select("time").with_columns(**{k: pl.Series(v) for k, v in columns.items()})
    found = scan_after(table, known, seed=seed)
    return found, lambda name: np.r_[[None] * (known or 0), found.rows[name].to_list()]


def spoilt(values, rows, size):
    values = values.copy()
    values[rows] += size
    return values


@both_ways
@kinds
@pytest.mark.parametrize("length", [1, 40, 400])
def test_the_obvious_is_clear_for_as_long_as_it_lasts(kind, length, known):
    (values, size), first = KINDS[kind](length), 2200
    found, rows = scanned(
        known, x=spoilt(values, slice(first, first + length), size), other=noise(ROWS, 1, seed=9)[:, 0]
    )
    assert (rows("severity")[first : first + length] == "clear").all()
    event, first = found.summary()["events"][0], first - (known or 0)
    assert event["columns"] == ["x"]
    assert first - 2 <= event["start_row"] <= first
    assert first + length - 1 <= event["end_row"] <= first + length + 2


@both_ways
@kinds
def test_worse_is_never_quieter(kind, known):
    values, size = KINDS[kind](0)

    def loudness(times, length):
        found, rows = scanned(known, x=spoilt(values, slice(2200, 2200 + length), size * times))
        return rows("score")[2200 : 2200 + length].max(), found.verdict == "unusual"

    for steps in ([(0.1, 5), (0.5, 5), (5, 5), (500, 5)], [(0.5, 1), (0.5, 12), (0.5, 150)]):
        scores, verdicts = zip(*(loudness(*step) for step in steps), strict=True)
        assert list(verdicts) == sorted(verdicts)
        assert (np.diff(scores) > -0.1 * np.array(scores[:-1])).all()


@both_ways
@pytest.mark.parametrize("beside", ["skewed", "blank", "a category", "a counter", "many"])
def test_nothing_hides_behind_another_column(beside, known):
    rng = np.random.default_rng(3)
    others = {
        "skewed": {"y": rng.lognormal(0, 2, ROWS)},
        "blank": {"y": np.where(ROW % 24 < 15, np.nan, rng.normal(size=ROWS))},
        "a category": {"y": rng.choice(list("abcdef"), ROWS).tolist()},
        "a counter": {"y": rng.poisson(9, ROWS).cumsum()},
        "many": {f"y{j}": rng.normal(size=ROWS) for j in range(30)},
    }[beside]
    faults = [2000, *range(2500, 2530)]
    _, rows = scanned(known, x=spoilt(KINDS["white"](1)[0], faults, 15), **others)
    assert (rows("severity")[faults] == "clear").all()


@both_ways
@pytest.mark.parametrize("kind", ["white", "a cycle", "counts"])
@pytest.mark.parametrize(("count", "length"), [(20, 1), (200, 1), (20, 10), (4, 150)])
def test_nothing_hides_behind_other_faults(kind, count, length, known):
    (values, size), rng = KINDS[kind](2), np.random.default_rng(count)
    firsts = KNOWN + length * rng.choice(KNOWN // length, count, replace=False)
    faults = (firsts[:, None] + np.arange(length)).ravel()
    _, rows = scanned(known, x=spoilt(values, faults, size * rng.uniform(1, 3, count).repeat(length)))
    assert rows("is_anomaly")[faults].mean() > 0.97


@both_ways
@kinds
@pytest.mark.parametrize("seed", range(2))
def test_an_ordinary_series_is_not_unusual(kind, seed, known):
    found, _ = scanned(known, x=KINDS[kind](seed)[0])
    assert found.verdict == "nothing unusual"
    assert flags(found).mean() < (0.02 if known else 0.003)


@both_ways
@pytest.mark.parametrize(
    "recurring",
    [ROW % 24 == 6, ROW % 168 == 100, ROW % 61 < 2, ROW % 168 >= 120, on_and_off(5) > 0],
    ids=["daily", "weekly", "off the clock", "weekends", "at any time"],
)
def test_what_recurs_is_normal(recurring, known):
    found, _ = scanned(known, x=spoilt(KINDS["white"](3)[0], recurring, 40))
    assert found.verdict == "nothing unusual"


@both_ways
@kinds
def test_all_outputs_agree_and_another_seed_changes_no_clear_finding(kind, known):
    values, size = KINDS[kind](4)
    values = spoilt(values, [1900, *range(2600, 2620)], size)
    (found, rows), (_, again) = scanned(known, x=values), scanned(known, seed=1, x=values)
    assert np.array_equal(rows("severity") == "clear", again("severity") == "clear")
    summary, flagged = found.summary(), flags(found)
    assert (summary["verdict"], summary["flagged"]) == ("unusual", flagged.sum())
    assert found.events["flagged"].sum() == flagged.sum()
    assert np.array_equal(flagged, found.rows["p_value"] <= summary["false_alarm_rate"])
    assert found.rows["score"].filter(flagged).min() > found.rows["score"].filter(~flagged).max()


@both_ways
@kinds
def test_an_event_quotes_its_worst_reading_and_what_would_mend_it(kind, known):
    values, size = KINDS[kind](5)
    faulty = spoilt(spoilt(values, slice(2200, 2230), size), 2217, size).round(1)
    found, _ = scanned(known, x=faulty)
    row = 2217 - (known or 0)
    assert found.summary()["events"][0]["reason"].startswith(
        f"x read {faulty[2217]:,g} at {found.rows['time'][row]:%Y-%m-%d %H:%M}, expected about"
    )
    assert abs(found.explain([row])["expected"][0] - values[2217]) < size / 2


def rich(rows):
    """With something for every check."""
    wind = 8 + 3 * noise(rows, 1, 0.95, 1)[:, 0]
    columns = [shop(rows)[:, 0], wind, wind.clip(3, 11) ** 3, np.sin(np.arange(rows) / 2.7), np.arange(rows).cumsum()]
    values = np.column_stack(columns) + 0.05 * noise(rows, 5, seed=2)
    values[1500:1510, 2], values[1600:1640, 3], values[1700:1720, 0] = 0, 0.5, np.nan
    return hourly(values).filter(~pl.int_range(rows).is_between(1800, 1807))


def test_with_a_model_no_score_uses_a_later_row_and_any_split_gives_the_same(tmp_path):
    table = rich(1900)
    amiss.fit(table[:1400]).save(tmp_path / "m.amiss")
    model, table = amiss.load(tmp_path / "m.amiss"), table[1400:]
    found = model.scan(table)
    whole = found.rows["score"]
    assert found.events["kind"].to_list() == ["stuck", "stuck", "outage", "outage"]
    assert_allclose(model.scan(table[:105]).rows["score"], whole[:105], rtol=1e-5)
    stream = model.stream()
    assert_allclose([stream.push(row).score for row in table.to_dicts()], whole, rtol=1e-5)
    stream = model.stream()
    pieces = pl.concat([stream.push_many(part) for part in table.iter_slices(37)], how="diagonal_relaxed")
    assert_allclose(pieces["score"], whole, rtol=1e-5)
    assert pieces["reason"].drop_nulls().sort().equals(found.top(flags(found).sum())["reason"].sort())


def test_a_level_that_the_reference_held_is_not_clear_later():
    values = spoilt(KINDS["white"](6)[0], [*range(500, 530), *range(2500, 2700)], 30)
    values[[200, 900]] += 35
    assert not (scanned(KNOWN, x=values)[0].rows["severity"] == "clear").any()
