from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.samples import faulty_orders, normal_orders
from amiss.storage import archive
from amiss.streaming.stream import Stream
from tests.methods.registered import EVERY_METHOD, fitted, related_columns
from tests.methods.test_contract import FLOAT32
from tests.scoring.test_series import changed, machines, series


def pushed_every_way(model, rows, one_row, tmp_path, **options):
    """Row by row and in blocks, mixed at random, with a restart after each."""
    rng, stream, judged = np.random.default_rng(0), model.stream(**options), []
    for a, b in pairwise(np.r_[0, np.unique(rng.integers(1, len(rows), 14)), len(rows)].tolist()):
        if rng.random() < 0.5:
            judged += [stream.push(one_row(i))[:3] for i in range(a, b)]
        else:
            judged += stream.push_many(rows[a:b]).select("score", "p_value", "is_anomaly").rows()
        archive.save(stream.state, "state", tmp_path / "state")
        stream = Stream(model, state=archive.load(tmp_path / "state", "state"), **options)
    return np.array(judged, float).T


@pytest.mark.parametrize("path", EVERY_METHOD)
def test_a_stream_gives_the_scores_of_a_scan(path, tmp_path):
    rows = related_columns(300, seed=4)
    rows[100:110, 2] += 6
    scores, _, flags = pushed_every_way(fitted(path), rows, rows.__getitem__, tmp_path)
    expected = fitted(path).scan(rows).rows
    assert_allclose(scores, expected["score"], **FLOAT32)
    assert (flags != expected["is_anomaly"].to_numpy()).sum() <= 1


def gappy_series():
    table = changed(series(400, 1, np.r_[0:100, 600:700, 650:750, 749:849]), "b", slice(30, 40), np.nan)
    table[350, "at"] = None
    return table


@pytest.mark.parametrize(
    ("normal", "today"),
    [
        (normal_orders, lambda: faulty_orders()[600:1100]),
        (lambda: series(1000), gappy_series),
        (lambda: series(1000), lambda: gappy_series().with_columns(pl.col("at").dt.to_string("%F %T"))),
        (lambda: machines(0, "PQ"), lambda: machines(3, "PQR")[:500]),
    ],
)
def test_dicts_with_categories_times_and_groups(normal, today, tmp_path):
    model, table = amiss.fit(normal()), today()
    scores, p_values, _ = pushed_every_way(model, table, lambda i: table.row(i, named=True), tmp_path)
    assert_allclose(scores, model.scan(table).rows["score"], **FLOAT32)
    assert_allclose(p_values, model.scan(table).rows["p_value"], rtol=0.05)


@pytest.mark.parametrize(
    "row", [{"x0": 1}, np.ones(3), np.ones((2, 6)), dict.fromkeys([f"x{j}" for j in range(6)], "word")]
)
def test_a_bad_row_is_a_clear_error_and_changes_nothing(row):
    model, rows = fitted("series_auto.SeriesAuto"), related_columns(2)
    stream = model.stream()
    stream.push(rows[0])
    with pytest.raises(amiss.AmissError):
        stream.push(row)
    assert stream.push(rows[1]).score == pytest.approx(model.scan(rows).rows["score"][1])
