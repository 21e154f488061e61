import numpy as np
import pytest
from sklearn import metrics

from amiss.evaluation.measures import event_measures, flag_measures, labelled_events, ranking_measures


@pytest.mark.parametrize("seed", range(10))
def test_measures_equal_scikit_learns_with_and_without_ties(seed):
    rng = np.random.default_rng(seed)
    anomalous = rng.random(2000) < 0.2
    scores = (rng.normal(size=2000) + anomalous).round(seed)
    flags = scores > 1
    ours = ranking_measures(scores, anomalous) | flag_measures(flags, anomalous)
    assert ours["roc_auc"] == pytest.approx(metrics.roc_auc_score(anomalous, scores))
    assert ours["average_precision"] == pytest.approx(metrics.average_precision_score(anomalous, scores))
    assert ours["precision"] == pytest.approx(metrics.precision_score(anomalous, flags))
    assert ours["recall"] == pytest.approx(metrics.recall_score(anomalous, flags))
    assert ours["false_alarm_rate"] == pytest.approx(1 - metrics.recall_score(~anomalous, ~flags))
    precision, recall, _ = metrics.precision_recall_curve(anomalous, scores)
    points = list(zip(ours["curve"]["recall"], ours["curve"]["precision"], strict=True))
    assert set(points) <= set(zip(recall, precision, strict=True))
    assert len(points) <= 200
    assert points[-1][0] == 1


def test_events_end_with_their_series_and_only_flags_within_count():
    anomalous = np.array([0, 1, 1, 1, 0, 1, 1, 1, 1, 0], bool)
    flags = np.array([1, 0, 0, 1, 1, 0, 0, 1, 0, 0], bool)
    events = labelled_events(anomalous, [np.arange(7), np.arange(0), np.arange(7, 10)])
    assert [rows.tolist() for rows in events] == [[1, 2, 3], [5, 6], [7, 8]]
    assert event_measures(flags, events) == {"events": 3, "events_caught": 2, "delay": 1.0}
    assert event_measures(np.zeros(10, bool), events)["delay"] is None
