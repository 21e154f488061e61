import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import amiss
from amiss.calibration.copula import clean_rows, normal_scores, smooth_quantiles
from amiss.methods.registry import TABLE_METHODS
from benchmarks.clean_tables import KINDS, clean_table

# The autoencoder is left out only for its training time.
METHODS = [name for name in TABLE_METHODS if name != "autoencoder"]


def flagged(rows, **keywords):
    return np.flatnonzero(amiss.scan(rows, **keywords).rows["is_anomaly"]).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_clean_tables_have_nothing_unusual(kind):
    shapes = [(30, 3), (60, 200), (400, 1), (1000, 5), (3000, 12)]
    scans = [amiss.scan(clean_table(kind, *shape, seed)) for seed, shape in enumerate(shapes)]
    assert np.concatenate([found.rows["is_anomaly"] for found in scans]).mean() <= 0.003
    assert sum(found.verdict != "nothing unusual" for found in scans) <= 1


@pytest.mark.parametrize("kind", ["gaussian", "lognormal", "heavy-tailed"])
def test_a_table_far_longer_than_its_twin(kind):
    assert amiss.scan(clean_table(kind, 300_000, 4)).verdict == "nothing unusual"


@pytest.mark.parametrize("method", METHODS)
def test_every_method_leaves_clean_tables_alone(method):
    for kind in ("gaussian", "uniform", "lognormal", "heavy-tailed", "counts", "three clusters"):
        assert len(flagged(clean_table(kind, 1000, 5), method=method)) <= 3, kind


@pytest.mark.parametrize("method", METHODS)
def test_every_method_flags_one_wild_row_and_no_other(method):
    rows = clean_table("gaussian", 1000, 5)
    rows[7, 0] = 10 if method == "auto" else 15
    assert flagged(rows, method=method) == [7]


def test_many_like_anomalies_do_not_hide_each_other():
    rows = clean_table("gaussian", 2000, 6)
    rows[:60, 2] += 12
    assert flagged(rows) == list(range(60))


def test_many_mild_anomalies_do_not_hide_each_other():
    rows = clean_table("gaussian", 3000, 10)
    rows[:150] *= 2.5
    found = np.array(flagged(rows))
    assert (found < 150).sum() > 100
    assert (found < 150).mean() > 0.5


@pytest.mark.parametrize("truth", [stats.norm(), stats.expon(), stats.t(3), stats.lognorm(1)])
def test_tails_are_drawn_about_as_long_as_the_true_ones_whatever_the_outliers(truth):
    columns = truth.rvs((10, 4000), random_state=0)
    columns[:, :5] = 1e6
    # The eleventh highest of 10,000 quantiles.
    assert 0.9 < np.median(smooth_quantiles(columns, 10_000)[:, -11]) / truth.isf(0.00105) < 2


def test_the_twin_keeps_correlations_and_what_categories_explain():
    rng = np.random.default_rng(0)
    large, shared = rng.random(3000) < 0.3, rng.normal(size=3000)
    rows = np.c_[np.exp(shared + large), shared + rng.normal(size=3000), large]
    twin = clean_rows(rows, np.array([True, True, False]), 10_000, rng)
    assert_allclose(stats.spearmanr(twin).statistic, stats.spearmanr(rows).statistic, atol=0.04)
    assert_allclose(*(np.quantile(table, [0.1, 0.5, 0.9], axis=0) for table in (twin, rows)), atol=0.03)


def test_normal_scores_go_by_rank_and_ties_fall_by_lot():
    rng = np.random.default_rng(0)
    graded = rng.permutation(np.arange(-1000, 1000)) * np.array([[1e-30], [1e30]])
    columns = np.r_[graded, graded[:1] * 1e27 + 1.7e9, np.zeros((2, 2000))]
    columns[2, 0] = 1e15
    scores = normal_scores(columns, np.zeros((2000, 0)), rng)[1]
    assert_allclose(scores[:3], stats.norm.ppf((stats.rankdata(columns[:3], axis=1) - 0.5) / 2000), atol=1e-6)
    assert np.abs(np.corrcoef([*scores[3:], np.arange(2000)]) - np.eye(3)).max() < 0.08


def test_a_twin_of_more_columns_than_rows_keeps_their_correlations():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 1)) + 0.5 * rng.normal(size=(40, 100))
    twin = clean_rows(rows, np.ones(100, bool), 3000, rng)
    assert_allclose(stats.spearmanr(twin).statistic, stats.spearmanr(rows).statistic, atol=0.15)
