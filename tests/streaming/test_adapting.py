import numpy as np
import pytest
from numpy.testing import assert_allclose

import amiss
from tests.methods.registered import fitted, related_columns
from tests.streaming.test_stream import pushed_every_way

METHODS = ["auto.TableAuto", "table.pca.PCA", "auto.SeriesAuto", "series.var.VAR"]


def flags(rows):
    return rows["is_anomaly"].to_numpy()


@pytest.mark.parametrize("path", METHODS)
def test_slow_change_is_followed_and_a_fault_still_shows(path):
    rows = related_columns(6000, seed=1)
    rows[:, 2] += np.linspace(0, 3, 6000)
    rows[5500:5520, 4] += 4
    judged = fitted(path).stream(adapt=True).push_many(rows)
    assert flags(fitted(path).scan(rows).rows)[4000:5500].mean() > 0.5
    assert flags(judged)[:5500].mean() < 0.04
    assert flags(judged)[5500:5520].mean() > 0.7


@pytest.mark.parametrize("path", METHODS)
def test_a_lasting_level_is_accepted_once_after_the_stated_time_and_can_be_saved(path, tmp_path):
    rows = related_columns(3000, seed=1)
    rows[500:, 2] += 8
    stream = fitted(path).stream(adapt=True, accept_after=400)
    judged = stream.push_many(rows)
    (accepted,) = judged["new_normal"].arg_true()
    assert 840 <= accepted < 950
    assert flags(judged)[505:840].mean() > 0.95
    assert flags(judged)[accepted + 1 :].mean() < 0.04
    stream.model.save(tmp_path / "adapted.amiss")
    assert flags(amiss.load(tmp_path / "adapted.amiss").scan(rows[2000:]).rows).mean() < 0.04
    assert flags(fitted(path).scan(rows[2000:]).rows).mean() > 0.9


@pytest.mark.parametrize("path", METHODS)
def test_flagged_rows_are_not_learned_from(path):
    rows = related_columns(3000, seed=1)
    faulty = np.arange(3000) % 500 >= 440
    rows[faulty, 2] += 8
    judged = fitted(path).stream(adapt=True).push_many(rows)
    assert flags(judged)[faulty][-60:].mean() > 0.9
    assert not judged["new_normal"].any()


def test_the_old_level_is_recognised_when_it_returns():
    rows = related_columns(2000, seed=1)
    rows[200:1000, 2] += 8
    judged = fitted("table.pca.PCA").stream(adapt=True).push_many(rows)
    assert flags(judged)[1050:].mean() < 0.04


@pytest.mark.parametrize("path", METHODS)
def test_adapting_does_not_depend_on_how_rows_arrive(path, tmp_path):
    rows = related_columns(700, seed=1)
    rows[150:, 2] += 8
    scores = pushed_every_way(fitted(path), rows, rows.__getitem__, tmp_path, adapt=True)[0]
    assert_allclose(scores, fitted(path).stream(adapt=True).push_many(rows)["score"], rtol=1e-4)
