import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import amiss
from amiss.evaluation import comparing
from tests.methods.registered import related_columns


def labelled(rows=400, seed=1):
    """Anomalies so slight that a leaked label would change every measure."""
    values, anomalous = related_columns(rows, seed), np.arange(rows) % 20 == 7
    values[anomalous, 3] += 0.6
    return values, anomalous


def frame(values, **more):
    return pl.DataFrame(values, list("abcdef"), orient="row").with_columns(**{k: pl.Series(v) for k, v in more.items()})


@pytest.mark.parametrize("reference", [None, related_columns(300)], ids=["alone", "reference"])
def test_the_measures_are_those_of_a_scan(reference):
    values, anomalous = labelled()
    table = amiss.evaluate(values, anomalous, reference=reference, methods=["pca", "gmm"], false_alarm_rate=0.05)
    assert table["method"].to_list() == ["pca", "gmm"]
    for row in table.iter_rows(named=True):
        found = amiss.scan(values, reference=reference, method=row["method"], false_alarm_rate=0.05).rows
        assert row["roc_auc"] == pytest.approx(roc_auc_score(anomalous, found["score"]))
        assert row["average_precision"] == pytest.approx(average_precision_score(anomalous, found["score"]))
        assert row["false_alarm_rate"] == found["is_anomaly"].to_numpy()[~anomalous].mean()
        assert row["seconds"] > 0


def test_labels_reach_no_method_wherever_they_stand():
    (values, y), normal = labelled(), related_columns(300)
    table, first = frame(values, k=y * 1), np.c_[y, values]
    without_reference = [
        (table, "k", {}),
        (table, "K", {"columns": list("abcdefk")}),
        (table, "k", {"ignore": "k"}),
        (table, table["k"].to_numpy(), {}),
        (table.to_pandas(), table.to_pandas()["k"], {}),
        (values, ["attack" if each else "normal" for each in y], {}),
        (first, 0, {}),
        (np.c_[values, y], -1, {}),
    ]
    with_reference = [
        (table, "k", {"reference": frame(normal)}),
        (table, "k", {"reference": frame(normal, k=np.zeros(300))}),
        (table, "k", {"reference": normal}),
        (first, "x0", {"reference": normal}),
        (first, 0, {"reference": frame(normal)}),
        (first, 0, {"reference": np.c_[np.zeros(300), normal]}),
        (pl.DataFrame(first, [f"x{j}" for j in range(7)], orient="row"), "0", {"reference": normal}),
    ]
    for reference, cases in ((None, without_reference), (normal, with_reference)):
        expected = roc_auc_score(y, amiss.scan(values, reference=reference, method="pca").rows["score"])
        for data, label, keywords in cases:
            assert amiss.evaluate(data, label, method="pca", **keywords)["roc_auc"][0] == pytest.approx(expected)


def test_the_label_cannot_group_the_rows():
    values, y = labelled()
    with pytest.raises(amiss.AmissError, match="both the label and the group"):
        amiss.evaluate(frame(values, k=y), "k", by="k", method="pca")


def test_unlabelled_rows_are_scanned_but_not_measured():
    values, y = labelled()
    scores = amiss.scan(values, method="pca").rows["score"]
    table = amiss.evaluate(values, np.r_[np.full(100, np.nan), y[100:]], method="pca")
    assert table["roc_auc"][0] == pytest.approx(roc_auc_score(y[100:], scores[100:]))


def test_by_default_the_methods_suit_the_data(monkeypatch):
    values, y = labelled()
    found = amiss.scan(values, method="pca")
    monkeypatch.setattr(comparing, "scan", lambda *data, **keywords: found)
    for_table, for_series = (set(amiss.evaluate(values, y, time=time)["method"]) for time in ("auto", True))
    assert for_table >= {"auto", "kmeans", "som", "autoencoder"}
    assert for_series - for_table == {"baseline", "shape", "forecast", "var", "graph", "lstm"}


def test_a_method_that_cannot_run_does_not_stop_the_others():
    values, y = labelled()
    table = amiss.evaluate(values, y, methods=["kmeans", amiss.PCA(n_components=2)], parameters={"n_clusters": 999})
    assert table["method"].to_list() == ["kmeans", "PCA(n_components=2)"]
    assert table["roc_auc"].is_null().to_list() == table["problem"].is_not_null().to_list() == [True, False]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"methods": ["pca", "kmean"]}, "Did you mean 'kmeans'"),
        ({"method": "pca", "parameters": {"eps": 1}}, "no parameter 'eps'"),
        ({"method": "kmeans", "parameters": {"n_clusters": 999}}, "Lower n_clusters"),
        ({"sede": 1}, "Did you mean 'seed'"),
        ({"label": "z"}, "no column 'z'"),
        ({"label": [0, 1]}, "400 labels"),
    ],
)
def test_mistakes_are_errors(keywords, message):
    values, y = labelled()
    with pytest.raises(amiss.AmissError, match=message):
        amiss.evaluate(values, **({"label": y} | keywords))


def test_a_series_has_events_and_delay_but_no_point_adjustment():
    values, anomalous = related_columns(300, 1), np.zeros(300, bool)
    anomalous[100:120] = anomalous[140:160] = anomalous[200:210] = True
    values[[104, 152], 3] += 30
    keywords = {"reference": related_columns(2000), "time": True, "method": "pca", "false_alarm_rate": 1e-6}
    row = amiss.evaluate(values, anomalous, **keywords).row(0, named=True)
    assert (row["events"], row["events_caught"], row["delay"], row["recall"]) == (3, 2, (4 + 12) / 2, 2 / 50)
    row = amiss.evaluate([values[:150], values[150:]], anomalous, **keywords).row(0, named=True)
    assert (row["events"], row["events_caught"], row["delay"]) == (4, 2, (4 + 2) / 2)


def test_groups_are_ranked_on_one_scale():
    values, y = labelled()
    table = frame(values * np.where(np.arange(400) < 200, 1, 1000)[:, None], site=np.repeat(["u", "v"], 200), k=y)
    table = table.with_columns(pl.col("d") * (1 + 50 * pl.col("k")))
    normal = frame(np.r_[related_columns(300), 1000 * related_columns(300)], site=np.repeat(["u", "v"], 300))
    assert amiss.evaluate(table, "k", reference=normal, by="site", method="kmeans", scale="none")["roc_auc"][0] > 0.95
