"""What the table methods beyond k-means and PCA promise in common, besides the contract."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import amiss
from amiss.numerics.block import Block
from tests.methods.blobs import blobs

CLUSTERING = ("CBLOF", "GaussianMixture", "Hierarchical", "DBSCAN", "SOM")
METHODS = (*CLUSTERING, "QuadraticRegression")


@pytest.mark.parametrize("name", CLUSTERING)
def test_a_clump_of_anomalies_is_not_learned_as_normal(name):
    rows, cluster = blobs([500, 500, 500, 30], features=6)
    scores = getattr(amiss, name)().fit(rows, known_normal=False).anomaly_score(rows)
    assert roc_auc_score(cluster == 3, scores) > 0.99


@pytest.mark.parametrize("name", METHODS)
def test_a_rare_level_does_not_drown_a_fault_elsewhere(name):
    rng = np.random.default_rng(0)
    table = {f"x{j}": rng.normal(size=1000) for j in range(3)} | {"kind": rng.choice(["a", "b"], 1000, p=[0.98, 0.02])}
    table["x0"][7] = 9
    assert amiss.scan(table, method=getattr(amiss, name)()).top(1)["row"][0] == 7


@pytest.mark.parametrize("name", CLUSTERING)
@pytest.mark.parametrize("size", [200, 7500])
def test_labels_cover_every_row_and_are_the_cluster_column(name, size):
    rows, _ = blobs([size] * 3)
    method = getattr(amiss, name)().fit(rows)
    assert np.array_equal(method.labels_, method.predict(rows))
    assert np.array_equal(method.labels_, method.score_block(Block.of(rows), {}).extras["cluster"])


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("reference", [True, False])
def test_the_fewest_rows_are_enough(name, reference):
    rows, _ = blobs([4, 4])
    found = amiss.scan(rows, reference=rows + 0.1 if reference else None, method=getattr(amiss, name)())
    assert np.isfinite(found.rows["score"].to_numpy()).all()


@pytest.mark.parametrize("name", METHODS)
def test_every_parameter_is_checked(name):
    rows, method = blobs([30, 30])[0], getattr(amiss, name)
    for parameter in method().get_params().keys() - {"seed"}:
        for bad in (-1, "many", float("nan")):
            with pytest.raises(amiss.AmissError, match=f"(?i){parameter}"):
                method(**{parameter: bad}).fit(rows)


def test_none_needs_scikit_learn():
    script = f"""
import sys, numpy, amiss
rows = numpy.random.default_rng(0).normal(size=(100, 3))
for name in {METHODS}:
    getattr(amiss, name)().fit(rows).anomaly_score(rows)
sys.exit("sklearn" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("shape", [(50, 200), (300, 60), (1000, 20)])
def test_rows_left_out_of_the_fit_do_not_stand_out_for_that_alone(name, shape):
    rows = np.random.default_rng(0).normal(size=shape)
    low, high, top = np.quantile(
        getattr(amiss, name)().fit(rows, known_normal=False).anomaly_score(rows), [0.25, 0.75, 1]
    )
    assert top < high + 3.5 * (high - low)


@pytest.mark.parametrize("name", METHODS)
def test_copies_of_rows_cause_no_false_alarms(name):
    rng, method = np.random.default_rng(0), getattr(amiss, name)()
    mostly_zero, new = rng.normal(size=(2, 1000, 6)) * (rng.random((2, 1000, 1)) < 0.2)
    assert amiss.scan(new, reference=mostly_zero, method=method).rows["is_anomaly"].mean() < 0.03
    assert amiss.scan(np.repeat(rng.normal(size=(200, 6)), 5, axis=0), method=method).rows["is_anomaly"].mean() < 0.02
