from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN

import amiss
from amiss import CorrelationGraph
from amiss.numerics.block import Block
from amiss.samples import correlation_break
from benchmarks.accuracy.graph import outcome, three_groups


def followers(rows, series=6, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 1)) + noise * rng.normal(size=(rows, series))


def culprit(method, values, row):
    return method.explain_block(Block.of(values)).contributions[row].argmax()


@pytest.mark.parametrize("reference", [True, False])
@pytest.mark.parametrize("make", [correlation_break, three_groups])
@pytest.mark.parametrize(("seed", "start"), [(0, 2600), (1, 300), (3, 3500)])
def test_the_correlation_break_is_found_and_named(make, reference, seed, start):
    found = outcome(make, seed, start, reference)
    assert found.named_first
    assert found.flagged_inside > 0.5
    assert found.flagged_elsewhere <= 0.03


@pytest.mark.parametrize("stride", [1, 7])
def test_clusters_are_those_of_a_numpy_and_scikit_learn_loop(stride):
    values = correlation_break(12, 260, 3, slice(100, 200)).drop("time").to_numpy()
    method = CorrelationGraph(40, stride, eps=0.4, min_samples=3, groups=1).fit(values)
    matrices = [np.maximum(1 - np.corrcoef(values[at : at + 40].T), 0) for at in range(0, 221, stride)]
    expected = np.array([DBSCAN(0.4, min_samples=3, metric="precomputed").fit_predict(m) for m in matrices])
    assert len(np.unique(expected, axis=0)) > 5
    assert_array_equal(method.clusters(values), expected)
    window = method.window_at(values, 39 + 20 * stride)
    assert_allclose(window.distances, matrices[20], atol=1e-12)
    assert_array_equal(window.clusters, expected[20])


def test_groups_hold_opposites_and_leave_out_the_unrelated():
    rng = np.random.default_rng(0)
    alone = np.c_[rng.normal(size=3000), rng.normal(size=(3000, 2)).cumsum(axis=0), np.ones(3000)]
    values = np.c_[followers(3000, 3, 1), followers(3000, 4, 2) * [1, -1, 1, 1], alone]
    method = CorrelationGraph().fit(values)
    assert method.groups_.tolist() == [1, 1, 1, 0, 0, 0, 0, -1, -1, -1, -1]
    assert np.flatnonzero(method.signs_ < 0).tolist() == [4]
    assert sorted(method.partners(4)) == [3, 5, 6]
    assert method.partners(7) == []
    assert (method.clusters(values)[:, :7] == 0).mean() > 0.99
    wild = values.copy()
    wild[:, 7:] = rng.normal(0, 50, (3000, 4))
    assert_array_equal(method.anomaly_score(wild), method.anomaly_score(values))


def test_partners_come_closest_first():
    values = followers(2000, 4, noise=np.array([0.1, 1.0, 0.2, 0.5]))
    assert CorrelationGraph().fit(values).partners(0) == [2, 3, 1]


def test_groups_can_be_given():
    values = np.c_[followers(500, 3, 1), followers(500, 2, 2)]
    assert CorrelationGraph(groups=["a", "a", "b", "c", "c"]).fit(values).groups_.tolist() == [0, 0, -1, 1, 1]
    assert CorrelationGraph(groups=1).fit(values).groups_.tolist() == [0] * 5


@pytest.mark.parametrize("similarity", ["correlation", "euclidean", "dtw"])
@pytest.mark.parametrize("fault", ["stuck", "reversed", "noise"])
def test_each_similarity_sees_a_series_leave(similarity, fault):
    values = followers(1500) * [1, 1, -1, 1, 1, -1]
    method = CorrelationGraph(similarity=similarity).fit(values[:1000])
    later = values[1000:]
    later[300:, 2] = {"stuck": 0.4, "reversed": -later[300:, 2], "noise": followers(200, 1, 9)[:, 0]}[fault]
    scores = method.anomaly_score(later)
    assert scores[360:].min() > 1.5 * scores[:300].max()
    assert culprit(method, later, 450) == 2
    assert method.window_at(later).clusters.tolist() == [0, 0, -1, 0, 0, 0]


def test_the_score_is_graded():
    method, scores = CorrelationGraph().fit(followers(1000)), []
    for noise in (0.3, 0.6, 1.2, 5):
        scores.append(method.anomaly_score(followers(400, seed=1, noise=np.r_[noise, [0.3] * 5]))[60:].mean())
    assert (np.diff(scores) > 1).all()


def test_many_series_that_leave_together_are_blamed_together():
    def with_a_close_family(seed):
        values = followers(1000, 30, seed, noise=0.6)
        values[:, :12] = values[:, :1] + 0.1 * np.random.default_rng(seed + 9).normal(size=(1000, 12))
        return values

    method, values = CorrelationGraph().fit(with_a_close_family(0)), with_a_close_family(1)
    values[500:, :12] = with_a_close_family(2)[500:, :12]
    contributions = method.explain_block(Block.of(values)).contributions[600:].mean(axis=0)
    assert contributions[:12].min() > 10 * contributions[12:].max()


def test_slow_signals_get_a_window_long_enough_to_show_them():
    rng = np.random.default_rng(0)
    values = np.sin(np.arange(20_000) * 2 * np.pi / 1440)[:, None] + 0.3 * rng.normal(size=(20_000, 4))
    method = CorrelationGraph().fit(values)
    assert method.window_ > 200
    assert method.groups_.tolist() == [0] * 4


def test_what_is_expected_follows_the_partners():
    values = 100 + followers(1000, noise=0.05) * [1, -2, 3, 1, 1, 1]
    method, broken = CorrelationGraph().fit(values), values.copy()
    broken[:, 1] = 0
    assert_allclose(method.explain_block(Block.of(broken)).expected[:, 1], values[:, 1], atol=0.5)


@pytest.mark.parametrize("stride", [4, 35])
def test_a_stride_keeps_its_beat_across_blocks_and_in_explanations(stride):
    method, values = CorrelationGraph(20, stride).fit(followers(600)), followers(300, seed=1)
    whole = method.anomaly_score(values)
    every = CorrelationGraph(20).fit(followers(600)).anomaly_score(values)
    assert_allclose(whole[19:], np.repeat(every[19::stride], stride)[:281], atol=1e-9)
    state, parts = {}, []
    for start, stop in pairwise([0, 1, 18, 19, 20, 21, 77, 78, 200, 300]):
        scores, state, _ = method.score_block(Block.of(values[start:stop]), state)
        parts.append(scores)
    assert_allclose(np.concatenate(parts), whole, atol=1e-9)
    found = amiss.fit(followers(600), method=method).scan(values)
    everything = found.contributions().to_numpy()
    for row in 100 + np.argsort(everything[100:].sum(axis=1))[[-1, -60]]:
        shares = np.sort(everything[row] / everything[row].sum())[::-1]
        assert_allclose(found.explain([row])["share"], shares, rtol=2e-4)


@pytest.mark.parametrize(
    "wrong",
    [
        {"window": 2},
        {"window": 5000},
        {"stride": 0},
        {"similarity": "cosine"},
        {"eps": -1},
        {"eps": "wide"},
        {"min_samples": 0},
        {"groups": [0, 1]},
        {"groups": "two"},
        {"band": -1},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(wrong):
    with pytest.raises(amiss.AmissError, match=next(iter(wrong))):
        CorrelationGraph(**wrong).fit(followers(300))
