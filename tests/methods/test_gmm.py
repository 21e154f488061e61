import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture as Peer

import amiss
from tests.methods.blobs import blobs


def test_scores_and_components_equal_scikit_learns_where_clusters_overlap():
    rng = np.random.default_rng(0)
    rows = np.r_[rng.normal(size=(600, 2)) @ [[1, 0.8], [0, 0.6]], rng.normal([3, 0], [1, 0.5], size=(300, 2))]
    settings = {"n_components": 2, "reg_covar": 1e-6, "tol": 1e-12, "max_iter": 500}
    ours, peer = amiss.GaussianMixture(**settings).fit(rows), Peer(**settings, random_state=0).fit(rows)
    assert_allclose(ours.anomaly_score(rows), -peer.score_samples(rows), atol=1e-3)
    for name in ("weights_", "means_", "covariances_"):
        assert_allclose(*(getattr(fit, name)[fit.weights_.argsort()] for fit in (ours, peer)), atol=1e-4)


@pytest.mark.parametrize("clusters", [1, 2, 4, 6])
def test_bic_finds_the_number_of_components(clusters):
    assert amiss.GaussianMixture().fit(blobs([300] * clusters, features=6)[0]).n_components_ == clusters


def test_the_expected_value_is_the_conditional_mean():
    x = np.random.default_rng(0).normal(size=(5000, 2)) @ [[1, 2], [0, 0.5]]
    explained = amiss.fit(x, method="gmm").scan(np.array([[1.0, -2.0]])).explain([0])
    assert explained.filter(column="x1")["expected"][0] == pytest.approx(2, abs=0.1)


def test_what_cannot_be_fitted_is_refused():
    with pytest.raises(amiss.AmissError, match="Raise reg_covar"):
        amiss.GaussianMixture(reg_covar=0).fit(np.ones((20, 2)))
    with pytest.raises(amiss.AmissError, match="Lower n_components"):
        amiss.GaussianMixture(n_components=21).fit(np.ones((20, 2)))
    with pytest.raises(amiss.AmissError, match="fewer columns"):
        amiss.GaussianMixture().fit(np.ones((20, 5000)))
