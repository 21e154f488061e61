import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import amiss
from amiss.samples import ORDER_FAULTS, faulty_orders, normal_orders
from tests.methods.registered import related_columns
from tests.scoring.test_series import changed, machines


@pytest.mark.parametrize("method", ["auto", "kmeans", "pca"])
def test_scikit_learns_checks(method):
    results = check_estimator(amiss.Detector(method), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


def test_the_signs_are_scikit_learns_and_the_flags_are_the_models():
    detector, today = amiss.Detector().fit(normal_orders().to_pandas()), faulty_orders().to_pandas()
    faults = list(ORDER_FAULTS)
    assert (detector.predict(today)[faults] == -1).all()
    assert detector.score_samples(today)[faults].max() < np.median(detector.score_samples(today))
    assert_array_equal(detector.predict(today) == -1, detector.model_.scan(today).rows["is_anomaly"])
    assert_array_equal(detector.predict(today[today.columns[::-1]]), detector.predict(today))
    assert list(detector.feature_names_in_) == list(today.columns)


def test_in_a_pipeline_and_a_grid_search():
    rows, labels = related_columns(600), np.ones(600)
    rows[::30, 3], labels[::30] = rows[::30, 3] + 1.5, -1
    search = GridSearchCV(
        make_pipeline(StandardScaler(), amiss.Detector(amiss.PCA(2))),
        {"detector__method__statistic": ["t2", "q"]},
        scoring=lambda pipeline, X, y: roc_auc_score(y, pipeline.decision_function(X)),
        cv=3,
    ).fit(rows, labels)
    assert search.best_params_ == {"detector__method__statistic": "q"}
    assert search.best_score_ > 0.99


def test_a_frame_of_several_machines():
    normal, today = machines(0, "PQ"), changed(machines(3, "PQ"), "b", slice(600, 700), 9 + np.arange(100) % 5)
    detector = amiss.Detector().fit(normal.to_pandas())
    flagged = detector.predict(today.to_pandas()) == -1
    assert_array_equal(flagged, amiss.scan(today, reference=normal).rows["is_anomaly"])
    assert flagged[600:700].mean() > 0.9 > 0.05 > flagged[:600].mean()
