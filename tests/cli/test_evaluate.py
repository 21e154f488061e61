import json

import numpy as np
import pytest

from tests.evaluation.test_comparing import frame, labelled
from tests.methods.registered import related_columns


@pytest.fixture(autouse=True)
def files(tmp_path):
    values, anomalous = labelled()
    frame(values, grade=np.where(anomalous, "B", "A")).write_csv(tmp_path / "new.csv")
    for seed in (2, 3):
        frame(related_columns(150, seed)).write_csv(tmp_path / f"normal{seed}.csv")


def test_the_table_lists_the_best_method_first_and_what_could_not_run(cli):
    methods = ("--method", "kmeans,pca", "--methods", "gmm", "--method", "dbscan", "--set", "eps=-1")
    ran = cli("evaluate", "new.csv", "--label", "grade", "--normal", "A", *methods)
    assert ran.status == 0
    assert "Normal is 'A'; the other labels mark 20 rows (5%)" in ran.out
    rows = [line.split() for line in ran.out.splitlines() if line.startswith("  ")][1:]
    assert [row[0] for row in rows][-1] == "kmeans"
    assert len(rows) == 3
    assert "dbscan could not run: eps cannot be -1" in ran.out


def test_json_has_the_measures_and_curves_of_a_series_against_a_reference(cli):
    options = ("--normal", "A", "--method", "pca", "--ordered", "--json", "--reference", "normal2.csv", "normal3.csv")
    summary = json.loads(cli("evaluate", "new.csv", "--label", "grade", *options).out)
    (result,) = summary["methods"]
    assert (summary["reference"], summary["anomalies"], result["events"]) == (True, 20, 20)
    assert result["roc_auc"] > 0.8
    assert result["curve"]["recall"][-1] == 1
    assert "of 20" in cli("evaluate", "new.csv", "--label", "grade", *options[:5]).out


def test_an_unclear_normal_label_is_a_one_line_error(cli):
    ran = cli("evaluate", "new.csv", "--label", "grade")
    assert (ran.status, ran.out) == (2, "")
    assert ran.err == "amiss: It is not clear which of the labels 'A', 'B' is normal. Name it with --normal.\n"
