import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import amiss
from tests.methods.registered import related_columns


def test_a_lone_check_keeps_its_scores():
    rows = related_columns(500)
    for auto, check in [(amiss.TableAuto, amiss.Distance), (amiss.SeriesAuto, amiss.Forecast)]:
        assert_array_equal(auto([check.name]).fit(rows).anomaly_score(rows), check().fit(rows).anomaly_score(rows))


def test_several_checks_of_a_series_carry_their_own_states(tmp_path):
    amiss.fit(related_columns(500), time=True, parameters={"checks": "forecast,var,pca"}).save(tmp_path / "m")
    model, rows = amiss.load(tmp_path / "m"), related_columns(100, seed=1)
    rows[60, 2] += 5
    stream, found = model.stream(), model.scan(rows)
    assert_allclose([stream.push(row).score for row in rows], found.rows["score"], rtol=1e-3, atol=1e-5)
    assert (np.argmax(found.rows["score"].to_numpy()), found.explain([60])["column"][0]) == (60, "x2")


def test_a_table_takes_no_check_for_a_series():
    with pytest.raises(amiss.AmissError, match="needs a series"):
        amiss.fit(related_columns(100), parameters={"checks": ["var"]})
