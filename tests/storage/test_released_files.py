"""Files of each released format must open in every later version, and give the same scores."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.methods.names import METHOD_NAMES
from tests.watching.watches import alerts

FOLDER = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FOLDER / "scores.json").read_text())


def test_every_method_has_a_saved_model():
    assert {amiss.load(FOLDER / name).method.name for name in EXPECTED if "by" not in name} == set(METHOD_NAMES)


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
    assert resumed == unbroken[-len(resumed) :]
    assert any(alert["type"] == "event_end" and alert["start_row"] < 70 for alert in resumed)
