"""Files of each released format must open in every later version, and give the same scores."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import amiss
from tests.watching.watches import alerts

FOLDER = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FOLDER / "scores.json").read_text())
RESULTS = json.loads(FOLDER.with_name("format-1-results.json").read_text())


def test_the_defaults_become_lists_of_one_check():
    for name, check in [("table-auto.amiss", "distance"), ("series-auto.amiss", "forecast")]:
        method = amiss.load(FOLDER / name).method
        assert (method.name, [own.name for own in method.checks_]) == ("auto", [check])


@pytest.mark.parametrize("name", EXPECTED)
def test_every_row_keeps_its_score_and_the_worst_their_reasons(name, tmp_path):
    """`format-1-results.json` was written by the release that saved the models."""
    amiss.load(FOLDER / name).save(tmp_path / "again.amiss")
    for path in (FOLDER / name, tmp_path / "again.amiss"):
        found = amiss.load(path).scan(FOLDER / "today.csv")
        assert_allclose(found.rows["score"], RESULTS[name]["scores"], rtol=2e-4, atol=1e-5)
        assert found.rows["is_anomaly"].arg_true().to_list() == RESULTS[name]["flagged"]
        assert found.top(3)["reason"].to_list() == RESULTS[name]["reasons"]
        if found.model.schema.series:
            # An event now quotes each column's worst reading, where the release quoted the most blamed.
            events = [(*rows, [part.split()[0] for part in why.split("; ")]) for *rows, why in RESULTS[name]["events"]]
            assert found.events.select("start_row", "end_row", "columns").rows() == events


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_model_opens_whole(name):
    model = amiss.load(FOLDER / name)
    found = model.scan(FOLDER / "today.csv")
    assert_allclose(found.rows["score"][::10], EXPECTED[name]["scores"], rtol=1e-3, atol=1e-4)
    assert_allclose(np.log(found.rows["p_value"][::10]), EXPECTED[name]["log_p"], rtol=0.05, atol=0.1)
    assert found.summary()["findings"][0]["reason"]
    assert model.drift(FOLDER / "today.csv").errors["training"] > 0


def test_a_saved_state_goes_on(cli):
    """It was saved in the middle of an event, after the first 70 rows."""
    shutil.copy(FOLDER / "watch.state", "state")
    watch = ["watch", FOLDER / "today.csv", "--model", FOLDER / "series-auto.amiss", "--no-follow", "--all", "--adapt"]
    resumed, unbroken = (alerts(cli(*watch, "--state", state).out) for state in ("state", "fresh"))
    assert resumed[0]["id"] == "row-70"
    for alert in resumed + unbroken:
        if alert["type"] == "event_end" and alert["start_row"] < 70:
            alert["reason"] = alert["reason"].split()[0]  # the release kept neither the worst reading nor its time
    assert resumed == unbroken[-len(resumed) :]
    assert any(alert["type"] == "event_end" and alert["start_row"] < 70 for alert in resumed)
