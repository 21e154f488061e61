import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs

import amiss

# McCaffrey's published run.
WCSS, FARTHEST = 240.7398, {107: 1.6625, 136: 1.6207, 138: 1.6812}


def test_the_published_clustering(data):
    rows = np.loadtxt(data / "mccaffrey" / "synthetic_200.txt", delimiter=",")
    method = amiss.KMeans(n_clusters=3, init="random-partition", n_trials=3000).fit(rows)
    scores = method.anomaly_score(rows)
    farthest = [np.where(method.labels_ == k, scores, 0).argmax() for k in range(3)]
    assert method.inertia_ == pytest.approx(WCSS, abs=5e-5)
    assert {row: round(scores[row], 4) for row in farthest} == FARTHEST


def test_the_published_clustering_from_the_command_line(data, cli):
    command = ["scan", data / "mccaffrey" / "synthetic_200.txt", "--method", "kmeans", "--scale", "none"]
    command += ["--set", "n_clusters=3", "--set", "init=random-partition", "--set", "n_trials=3000"]
    findings = json.loads(cli(*command, "--top-per-cluster", 1, "--json").out)["findings"]
    assert {finding["row"]: round(finding["score"], 4) for finding in findings} == FARTHEST
    assert f"WCSS: {WCSS}" in cli(*command).out


@pytest.mark.parametrize(("count", "columns", "k"), [(500, 2, 3), (3000, 9, 7), (40_000, 5, 18)])
@pytest.mark.parametrize("tol", [0, 1e-4])
def test_from_the_same_start_it_takes_the_same_steps_as_scikit_learn(count, columns, k, tol):
    rows = np.random.default_rng(count).normal(size=(count, columns))
    ours = amiss.KMeans(k, init=rows[:k], tol=tol, max_iter=60).fit(rows)
    theirs = cluster.KMeans(k, init=rows[:k], n_init=1, tol=tol, max_iter=60).fit(rows)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize("init", ["k-means++", "forgy", "random-partition"])
def test_every_start_finds_plain_clusters(init):
    rows, truth = make_blobs(600, 4, centers=3, random_state=1)
    best = sum(((rows[truth == k] - rows[truth == k].mean(axis=0)) ** 2).sum() for k in range(3))
    assert amiss.KMeans(3, init=init, n_trials=20).fit(rows).inertia_ == pytest.approx(best)


def test_an_empty_cluster_is_restarted():
    rows = make_blobs(300, 2, centers=3, random_state=1)[0]
    method = amiss.KMeans(init=np.array([[0, 0], [1e3, 1e3], [2e3, 2e3]])).fit(rows)
    assert sorted(method.cluster_sizes_) == [100, 100, 100]


def test_more_clusters_than_distinct_rows():
    assert amiss.KMeans(5).fit(np.repeat([[0.0], [1.0]], 10, axis=0)).inertia_ == 0


@pytest.mark.parametrize("k", [2, 3, 5])
def test_k_is_chosen_and_an_outlier_gets_no_centre(k):
    rows = np.r_[make_blobs(600, 6, centers=k, random_state=k)[0], np.full((1, 6), 90.0)]
    method = amiss.KMeans().fit(rows)
    assert len(method.cluster_centers_) == k
    assert method.anomaly_score(rows).argmax() == 600


def test_large_inputs_give_the_same_centres_at_any_thread_count(monkeypatch):
    rows, centres = np.random.default_rng(0).normal(size=(70_000, 3)), []
    for threads in "13":
        monkeypatch.setenv("AMISS_THREADS", threads)
        centres.append(amiss.KMeans(4, n_trials=1).fit(rows).cluster_centers_)
    assert_array_equal(*centres)


@pytest.mark.parametrize(
    "bad", [{"n_clusters": 0}, {"n_clusters": 99}, {"n_clusters": "3"}, {"init": "rnd"}, {"init": [[1]]}, {"tol": -1}]
)
def test_bad_parameters_are_clear_errors(bad):
    with pytest.raises(amiss.AmissError):
        amiss.KMeans(**bad).fit(np.eye(10))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(8))
def test_no_row_is_skipped_that_should_have_moved(seed, dtype):
    """Starts far away make the centres travel far beside the rows' leads, where rounding could hide a move."""
    rng = np.random.default_rng(seed)
    rows, k = rng.normal(size=(rng.integers(100, 40_000), rng.integers(1, 10))).astype(dtype), rng.integers(1, 50)
    method = amiss.KMeans(k, init=rows[:k] * 10.0 ** (seed % 7), max_iter=40).fit(rows)
    squared = cdist(rows, method.cluster_centers_, "sqeuclidean")
    assert_allclose(squared[np.arange(len(rows)), method.labels_], squared.min(axis=1), atol=1e-5)
    assert_array_equal(method.cluster_sizes_, np.bincount(method.labels_, minlength=k))
    assert method.inertia_ == pytest.approx(squared.min(axis=1).sum(), rel=1e-5)
