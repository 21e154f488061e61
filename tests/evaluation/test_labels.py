import polars as pl
import pytest

from amiss import AmissError
from amiss.evaluation.labels import truth_of


@pytest.mark.parametrize(
    ("labels", "normal"),
    [
        ([0, 0, 1], None),
        ([0.0, 0.0, 1.0], None),
        ([False, False, True], None),
        (["No", "no ", "Yes"], None),
        ([1, 1, -1], None),
        ([-1, -1, 1], None),
        ([0, 0, 7], None),
        (["normal.", "Normal", "smurf."], None),
        (["typical", "typical", "Fraud"], None),
        (["B", "B", "M"], "b"),
        (["normal.", "normal.", "smurf."], "normal"),
        ([1.0, 1.0, 0.0], "1"),
        ([True, True, False], True),
        ([True, True, False], "yes"),
        ([2, 3, 4], [2, 3]),
    ],
)
def test_the_last_row_is_the_anomaly(labels, normal):
    assert truth_of(pl.Series("y", labels), normal).anomalous.tolist() == [False, False, True]


def test_ones_are_anomalies_even_where_they_are_most_rows():
    assert truth_of(pl.Series("y", [1, 1, 0]), None).anomalous.tolist() == [True, True, False]


@pytest.mark.parametrize("labels", [[0, None, 1], [0.0, float("nan"), 1.0], ["ok", " ", "broken"]])
def test_a_row_may_have_no_label(labels):
    truth = truth_of(pl.Series("y", labels), None)
    assert truth.labelled.tolist() == [True, False, True]
    assert truth.anomalous.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("name", "labels", "normal", "message"),
    [
        ("y", ["B", "B", "M"], None, "labels 'B', 'M' is normal. Name it with --normal"),
        ("y", [1, 1, 2], None, "not clear"),
        ("y", [1, -1], None, "not clear"),
        ("is_normal", [1, 1, 0], None, "not clear"),
        ("y", [0, 0, None], None, "Every label is '0'"),
        ("y", [None, None], None, "No row has a label"),
        ("y", ["a", "b"], "c", "No row is labelled 'c'"),
        ("y", ["a", "b"], ["a", "b"], "Every label is named"),
    ],
)
def test_what_cannot_be_told_is_refused(name, labels, normal, message):
    with pytest.raises(AmissError, match=message):
        truth_of(pl.Series(name, labels), normal)
