"""Everything that users call says what its parameters are, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import amiss
from amiss import evaluation, samples
from amiss.drift.measuring import Drift
from amiss.streaming.stream import Stream

MEMBERS = {
    amiss.Model: "scan drift stream save summary plot",
    amiss.Findings: "top explain contributions write summary report plot plots",
    Drift: "summary plot report",
    Stream: "push push_many",
    amiss.KMeans: "fit anomaly_score predict",
    amiss.PCA: "encode decode reconstruct",
    amiss.LSTMAutoencoder: "column_errors forecast",
    amiss.CorrelationGraph: "clusters window_at",
}
CALLED = {name: getattr(amiss, name) for name in amiss.__all__}
CALLED |= {f"{cls.__name__}.{name}": getattr(cls, name) for cls, names in MEMBERS.items() for name in names.split()}
CALLED |= {"compare": evaluation.compare, "correlation_break": samples.correlation_break}


@pytest.mark.parametrize("name", CALLED)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(CALLED[name]), {}, name, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


@pytest.mark.parametrize("name", sorted(CALLED.keys() - {"AmissError", "Model", "Findings", "Detector", "compare"}))
def test_every_parameter_is_described(name):
    text = inspect.getdoc(CALLED[name]).partition(">>>")[0]
    assert set(inspect.signature(CALLED[name]).parameters) - {"self"} <= set(re.findall(r"\w+", text))


def test_fit_and_scan_show_their_keywords_and_suggest_the_nearest():
    fit, scan = (inspect.signature(function).parameters for function in (amiss.fit, amiss.scan))
    assert set(amiss.Detector().get_params()) < set(fit)
    assert {name: scan[name] for name in fit} == dict(fit)
    with pytest.raises(amiss.AmissError, match="Did you mean 'seed'"):
        amiss.scan([[1.0]], sead=1)
