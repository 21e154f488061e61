import numpy as np
import pytest

import amiss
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
def test_a_table_far_longer_than_the_sample_that_is_fitted(kind):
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
    assert flagged(rows)[:60] == list(range(60))
    assert len(flagged(rows)) <= 62


def test_many_mild_anomalies_head_the_ranking():
    rows = clean_table("gaussian", 3000, 10)
    rows[:150] *= 2.5
    assert (amiss.scan(rows).top(150)["row"] < 150).mean() > 0.8
