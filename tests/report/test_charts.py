"""What the figures and the page hold, without a browser."""

import html
import json
import re
import shlex
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.report.phrases import span
from amiss.samples import correlation_break, faulty_orders, normal_orders
from tests.methods.registered import EVERY_METHOD, fitted, related_columns

OWN_FIGURES = {
    "kmeans": {"centres"},
    "pca": {"variance"},
    "som": {"som"},
    "graph": {"dendrogram", "normal window", "anomalous window", "correlations"},
    "autoencoder": {"training", "errors"},
    "lstm": {"training", "errors"},
}


def named(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


def page_of(result, tmp_path):
    result.report(tmp_path / "report.html")
    return (tmp_path / "report.html").read_text("utf-8")


def words_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<.*?>", "", page)).split())


@pytest.mark.parametrize("path", EVERY_METHOD)
def test_every_method_has_its_figures(path, tmp_path):
    rows = related_columns(400, seed=1)
    rows[250:300, 3] = 12 * np.random.default_rng(0).choice([-1, 1], 50)
    found = fitted(path).scan(rows)
    common = {"columns", "event 1"} if found.model.schema.series else {"map"}
    assert {"scores", *common, *OWN_FIGURES.get(path.split(".")[0], ())} <= set(found.plots())
    assert "x3 " in words_of(page_of(found, tmp_path))


def test_the_scores_and_the_limit_are_those_of_the_rows():
    found = amiss.scan(faulty_orders(), reference=normal_orders(), method="pca")
    figure, rows = found.plot(), found.rows
    flagged = rows.filter("is_anomaly")
    assert list(named(figure, "Flagged").x) == flagged["row"].to_list()
    assert list(named(figure, "Flagged").y) == flagged["score"].to_list()
    assert rows.filter(~pl.col("is_anomaly"))["score"].max() <= named(figure, "Limit").y[0] < flagged["score"].min()
    with pytest.raises(amiss.AmissError, match="Did you mean 'variance'"):
        found.plot("variances")
    assert_allclose(named(found.model.plot(), "Each").y, found.model.method.explained_variance_ratio_)


def test_an_events_chart_has_what_was_read_and_what_was_expected():
    sensors = correlation_break(8, 1500, 2, slice(1200, 1300))
    found = amiss.scan(sensors[1000:], reference=sensors[:1000], method="graph", time=True, ignore="time")
    figure = found.plot("event 1")
    observed, expected = named(figure, "Observed"), named(figure, "Expected")
    assert_allclose(observed.y, sensors["sensor_2"][1000:].gather(list(observed.x)))
    explained = found.explain(expected.x).filter(column="sensor_2")
    assert_allclose(expected.y, explained["expected"])


@pytest.mark.parametrize("time", [True, False])
def test_five_million_rows_make_a_small_page_with_every_peak(time, tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((5_000_000, 2), np.float32)
    spikes = np.r_[np.arange(7, len(rows), 4000), len(rows) - 1]
    rows[spikes, 0] = rng.uniform(9, 30, len(spikes))
    spikes = np.r_[spikes, 107]
    rows[[7, 107], 0] = 50, 40
    rate = 1e-4 if time else 0.01
    found = amiss.fit(rng.normal(size=(5000, 2)), method="pca", time=time, false_alarm_rate=rate).scan(rows)
    page = page_of(found, tmp_path)
    assert len(page.encode()) < 10_000_000
    traces = json.loads(re.search(r'(?s)data-name="scores".*?json">(.*?)</script>', page)[1])["data"]
    drawn = {point for trace in traces for point in zip(trace["x"], trace["y"], strict=True)}
    assert set(zip(spikes.tolist(), found.rows["score"].gather(spikes), strict=True)) <= drawn


@pytest.mark.parametrize("time", [True, False])
def test_a_file_read_in_blocks_gives_the_same_picture(time, tmp_path, monkeypatch):
    rows = related_columns(20_000, seed=1).round(3)
    spikes = np.arange(500, 20_000, 1000)
    rows[spikes, 3] += np.random.default_rng(0).uniform(5, 9, len(spikes))
    pl.DataFrame(rows, [f"x{j}" for j in range(6)]).write_csv(tmp_path / "rows.csv")
    model = amiss.fit(related_columns(2000), method="pca", time=time)
    whole, words = (
        model.scan(tmp_path / "rows.csv").plots(),
        words_of(page_of(model.scan(tmp_path / "rows.csv"), tmp_path)),
    )
    monkeypatch.setattr("amiss.reading.batches.LARGEST_IN_MEMORY", 0)
    monkeypatch.setattr("amiss.reading.text.chunks.CHUNK_BYTES", 100_000)
    found = model.scan(tmp_path / "rows.csv")
    assert len(list(found._scans)) > 5
    in_batches = found.plots()
    assert list(in_batches) == list(whole)
    assert set(spikes) <= set(named(in_batches["scores"], "Flagged").x)
    assert words_of(page_of(found, tmp_path)) == words


def awkward_scans():
    rng, sensors = np.random.default_rng(0), correlation_break(4, 900, 1, slice(700, 800))
    wild = related_columns(100, seed=1)
    wild[[5, 6, 7], 0] = np.nan, np.inf, -1e300
    machines = sensors.with_columns(machine=pl.int_range(900) // 300)
    days = sensors.with_columns(time=pl.date_range(date(2020, 1, 1), date(2022, 6, 18), eager=True))
    zoned = sensors.with_columns(pl.col("time").dt.replace_time_zone("Europe/Oslo"))
    holes = sensors.with_columns(pl.when(pl.int_range(900) % 50 > 0).then(pl.all()))
    modes = sensors.with_columns(mode=pl.Series(["on", "off"] * 400 + ["new"] * 100))
    return {
        "constant": lambda: amiss.scan(np.ones((50, 3))),
        "constant series": lambda: amiss.scan(np.ones((200, 3)), method="graph"),
        "one column": lambda: amiss.scan(rng.normal(size=(200, 1))),
        "wide": lambda: amiss.scan(rng.normal(size=(30, 300)), method="pca"),
        "one row": lambda: fitted("table.pca.PCA").scan(wild[7:8]),
        "only warming up": lambda: fitted("series.graph.graph.CorrelationGraph").scan(wild[:8]),
        "wild table": lambda: fitted("table.kmeans.KMeans").scan(wild),
        "wild series": lambda: fitted("series.var.VAR").scan(wild),
        "an unseen group": lambda: amiss.scan(
            machines, reference=machines[:600], by="machine", method="kmeans", time=False
        ),
        "an unseen series": lambda: amiss.scan(machines, reference=machines[:600], by="machine", method="var"),
        "only unseen groups": lambda: amiss.scan(machines[600:], reference=machines[:600], by="machine", method="var"),
        "walk forward": lambda: amiss.scan(sensors, walk_forward=3, method="graph"),
        "two recordings": lambda: amiss.scan([sensors, sensors], reference=sensors[:600], method="graph"),
        "dates": lambda: amiss.scan(days, reference=days[:600], method="graph"),
        "a time zone": lambda: amiss.scan(zoned, reference=zoned[:600], method="graph"),
        "seconds": lambda: amiss.scan(sensors.with_columns(time=pl.int_range(900) / 10), time="time", method="graph"),
        "missing times": lambda: amiss.scan(holes, reference=sensors[:600], method="var"),
        "a category in a series": lambda: amiss.scan(modes, reference=modes[:600], method="var"),
    }


@pytest.mark.parametrize("case", awkward_scans())
def test_awkward_data_still_gives_figures_and_a_page(case, tmp_path):
    found = awkward_scans()[case]()
    assert "scores" in found.plots()
    words = words_of(page_of(found, tmp_path))
    assert ("Nothing unusual" in words) == (not found.rows["is_anomaly"].any())
    assert not re.search(r"\b(None\b(?! (of|found))|nan\b)", words)
    assert "<script" not in found._repr_html_() + found.model._repr_html_()


@pytest.mark.parametrize(
    "options",
    [
        "orders.csv --method kmeans --set n_clusters=3 --set init=forgy --seed 4 --ignore region --scale robust",
        "orders.csv --reference normal.csv --method pca --false-alarm-rate 0.002 --ordinal express=no,yes",
        "sensors.csv --method graph --window 25 --set groups=0,0,1,1 --walk-forward 3 --sliding 2",
        "sensors.csv --method pca --window 3 --columns sensor_0,sensor_1,sensor_2",
        "orders.csv --model orders.amiss",
    ],
)
def test_the_command_on_the_page_repeats_the_run(options, cli, tmp_path):
    faulty_orders().write_csv("orders.csv")
    normal_orders().write_csv("normal.csv")
    correlation_break(4, 900, 1, slice(700, 800)).write_csv("sensors.csv")
    amiss.fit("normal.csv", method="pca").save("orders.amiss")
    first = cli("scan", *options.split(), "--json", "--report", "report.html")
    command = words_of(re.findall("<pre>.*?</pre>", (tmp_path / "report.html").read_text("utf-8"))[-1])
    assert first.status == 0
    assert cli(*shlex.split(command)[1:], "--json").out == first.out


def test_the_notebook_view_keeps_markup_as_text():
    found = amiss.scan(faulty_orders().rename({"amount": "<script>amount"}))
    for view in (found._repr_html_(), found.model._repr_html_()):
        assert "&lt;script&gt;amount" in view
        assert "<script" not in view


def test_a_scan_imports_neither_plotly_nor_jinja():
    code = "import amiss, sys, numpy; repr(amiss.scan(numpy.eye(9), method='pca')); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "amiss.findings" in modules
    assert not {"plotly", "jinja2"} & set(modules)


@pytest.mark.parametrize(
    ("start", "end", "text"),
    [
        (datetime(2016, 12, 6), datetime(2016, 12, 10), "6 Dec 2016 to 10 Dec 2016"),
        (datetime(2016, 12, 6, 9), datetime(2016, 12, 6, 10, 30), "6 Dec 2016, 09:00 to 10:30"),
        (datetime(2016, 12, 6, 9, 0, 10), datetime(2016, 12, 6, 9, 0, 10), "6 Dec 2016, 09:00:10"),
        (
            datetime(2016, 12, 6, 23),
            datetime(2016, 12, 7, 0, 0, 0, 250_000),
            "6 Dec 2016, 23:00:00 to 7 Dec 2016, 00:00:00.25",
        ),
    ],
)
def test_a_period_is_written_as_briefly_as_it_can_be(start, end, text):
    assert span(start.isoformat(), end.isoformat()) == text
