import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition

import amiss
from benchmarks.data import tep
from tests.methods.registered import related_columns


@pytest.mark.parametrize(("statistic", "published"), [("t2", "T2_missed"), ("q", "Q_missed")])
def test_the_published_missed_detection_rates(data, statistic, published):
    """Table 4 of Russell, Chiang and Braatz (2000)."""
    normal, *faults = tep()
    model = amiss.fit(normal.reference, method=amiss.PCA(11, statistic), scale="standard")
    limit = model.scan(normal.rows).rows["score"].sort()[-10]
    missed = [(model.scan(fault.rows).rows["score"][160:] <= limit).mean() for fault in faults]
    expected = pl.read_csv(data / "tep" / "published_pca_missed_detection.csv")[published]
    assert (expected - pl.Series(missed)).abs().mean() < 0.01


@pytest.mark.parametrize("shape", [(200, 6), (20, 50)])
@pytest.mark.parametrize("n_components", [3, 0.8])
def test_it_agrees_with_scikit_learn(shape, n_components):
    rows = np.random.default_rng(0).normal(size=shape).cumsum(axis=1)
    ours, theirs = amiss.PCA(n_components, "q").fit(rows), decomposition.PCA(n_components, svd_solver="full").fit(rows)
    codes = theirs.transform(rows)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    assert_allclose(ours.encode(rows), codes, atol=1e-9)
    assert_allclose(ours.anomaly_score(rows), ((rows - theirs.inverse_transform(codes)) ** 2).sum(axis=1))
    t2 = amiss.PCA(n_components, "t2").fit(rows).anomaly_score(rows)
    assert_allclose(t2, (codes**2 / theirs.explained_variance_).sum(axis=1))


def test_with_every_component_it_is_reversible():
    rows = related_columns(100)
    assert_allclose(amiss.PCA(6).fit(rows).reconstruct(rows), rows, atol=1e-12)


@pytest.mark.parametrize("statistic", ["q", "t2", "combined"])
def test_the_columns_errors_add_up_to_the_score(statistic):
    found = amiss.scan(related_columns(300), method=amiss.PCA(2, statistic))
    assert_allclose(found.contributions().sum_horizontal(), found.rows["score"])


def test_combined_sees_what_either_statistic_sees():
    rows = related_columns(1000)
    along, across = 12 * np.ones(6), np.array([0, 0, 0, 1.5, 0, 0])
    flags = {
        statistic: amiss.fit(rows, method=amiss.PCA(2, statistic)).scan(np.array([along, across])).rows["is_anomaly"]
        for statistic in ("t2", "q", "combined")
    }
    assert flags["t2"].to_list() == [True, False]
    assert flags["q"][1]
    assert flags["combined"].all()


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64, object])
def test_an_array_that_lies_by_columns_gives_the_same_scores(dtype):
    rows = np.random.default_rng(0).integers(100, size=(70_000, 5)).astype(dtype)
    method = amiss.PCA().fit(rows.astype(np.float64))
    assert_allclose(method.anomaly_score(np.asfortranarray(rows)), method.anomaly_score(rows.astype(np.float64)))
