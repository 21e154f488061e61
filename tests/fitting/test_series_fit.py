import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2

import amiss
from amiss.calibration.margins import DRIFT_MARGIN
from amiss.numerics.block import Block
from amiss.numerics.folds import only, spread_stretches
from amiss.samples import correlation_break
from tests.methods.signals import flags, hourly, noise, scan_after


@pytest.mark.parametrize("reference", [4000, None])
@pytest.mark.parametrize(("seed", "start"), [(0, 2600), (1, 0), (2, 1800), (3, 3600)])
@pytest.mark.parametrize("method", ["auto", "pca"])
def test_a_correlation_break_is_an_event_that_names_its_series(method, seed, start, reference):
    first = start + (reference or 0)
    table = correlation_break(steps=4000 + (reference or 0), broken=7 * seed, rows=slice(first, first + 400), seed=seed)
    found = scan_after(table, reference, method=method)
    there = found.events.filter(pl.col("end_row") >= start, pl.col("start_row") < start + 400)
    assert there.sort("flagged")["columns"][-1][0] == f"sensor_{7 * seed}"
    assert np.delete(flags(found), np.s_[start : start + 400]).mean() <= 0.01


def test_the_limit_is_that_of_theory_with_the_margin():
    model = amiss.fit(noise(40_000, 10), time=True, method=amiss.PCA(10, "t2"))
    median, rare = chi2.ppf([0.5, 0.99], 10)
    assert model.scorers[""].limit(0.01) == pytest.approx(median + DRIFT_MARGIN * (rare - median), rel=0.03)


@pytest.mark.parametrize("start", [0, 1200, 2400])
@pytest.mark.parametrize("method", ["auto", "pca", "gmm"])
def test_a_fifth_of_the_rows_cannot_hide_by_being_fitted(method, start):
    values = noise(3000, 4, 0.5)
    values[start : start + 600, 1] += 8
    flagged = flags(scan_after(values, None, method=method))
    assert flagged[start : start + 600].mean() > 0.9
    assert np.delete(flagged, np.s_[start : start + 660]).mean() < 0.003


@pytest.mark.parametrize("method", ["auto", "pca", "var"])
def test_scattered_spikes_do_not_set_the_limit(method):
    values = noise(4000, 3)
    spikes = np.random.default_rng(1).choice(4000, 20, replace=False)
    values[spikes, 0] = 9
    assert flags(scan_after(values, None, method=method))[spikes].all()


@pytest.mark.parametrize("method", ["pca", "kmeans", "var"])
def test_clean_rows_are_not_flagged_for_having_been_set_aside(method):
    rates = [flags(scan_after(noise(400, 30, 0.5, seed), None, method=method)).mean() for seed in range(5)]
    assert max(rates) <= 0.003


def test_a_quiet_end_to_the_reference_does_not_make_its_busy_start_unusual():
    values = noise(2000, 2)
    values[1000:] /= 10
    assert flags(amiss.scan(noise(1000, 2, seed=1), reference=values, time=True, method="pca")).mean() < 0.02


@pytest.mark.parametrize("reference", [20, None])
@pytest.mark.parametrize("options", [{}, {"method": "var"}, {"method": "pca", "window": 12}])
def test_twenty_rows_are_enough_to_run(options, reference):
    found = scan_after(noise(20 + (reference or 0), 3), reference, **options)
    assert found.rows["p_value"].is_between(0, 1).all()
    assert found.rows.filter("is_anomaly", ~pl.col("warming_up")).height <= 1


def test_rows_that_run_backwards_are_scanned_but_are_no_reference():
    backwards = hourly(noise(200, 2)).reverse()
    assert not flags(scan_after(backwards, None)).any()
    with pytest.raises(amiss.AmissError, match="Sort the rows by time"):
        amiss.fit(backwards, time="time")


def test_no_run_of_kept_rows_bridges_a_hole():
    kept = spread_stretches(10_000, 2400)
    block = only(Block.of(np.arange(10_000.0)), kept)
    assert len(block) == pytest.approx(2400, abs=24)
    assert np.array_equal(block.starts, np.diff(block.values[:, 0], prepend=-5) > 1)


@pytest.mark.parametrize("rows", [70_000, 450_000])
def test_a_long_series_has_its_fault_flagged_and_little_else(rows):
    values, fault = noise(rows, 4, 0.8), np.arange(41_000, 41_300)
    values[fault, 2] += 8 * values[:, 2].std()
    flags = amiss.scan(values, time=True).rows["is_anomaly"].to_numpy()
    assert flags[fault].mean() > 0.95
    assert np.delete(flags, fault).mean() < 0.003
