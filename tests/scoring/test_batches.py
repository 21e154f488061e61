"""Inputs read in blocks. The limits are lowered, so that small files count as large."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import amiss
from amiss.fitting import sampling
from amiss.reading import batches, sources
from amiss.reading.table import ReadOptions
from amiss.reading.text import chunks
from amiss.samples import faulty_orders, normal_orders
from tests.scoring.test_series import changed, machines, series


@pytest.fixture
def in_batches(monkeypatch):
    def lower_the_limits():
        monkeypatch.setattr(batches, "LARGEST_IN_MEMORY", 0)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 10_000)
        monkeypatch.setattr(sampling, "sample_size", lambda columns: 3000)

    return lower_the_limits


def written(table, path):
    table.write_csv(path) if path.suffix == ".csv" else table.write_parquet(path, row_group_size=300)
    return path


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("normal", "today"),
    [
        (normal_orders, faulty_orders),
        (lambda: series(1500), lambda: changed(series(3000, 1), "c", slice(900, 1600), 5 + np.arange(700) % 3)),
        (lambda: machines(0, "PQ"), lambda: changed(machines(3, "PQR"), "b", slice(600, 700), 9 + np.arange(100) % 5)),
    ],
)
def test_blocks_give_the_findings_of_the_whole(tmp_path, in_batches, suffix, normal, today):
    model, path = amiss.fit(normal()), written(today(), tmp_path / f"today.{suffix}")
    whole = model.scan(path)
    whole.write(tmp_path / "whole.parquet")
    drift, inspected = model.drift(path), amiss.inspect(path)
    in_batches()
    found = model.scan(path)
    summary = found.summary(write_to=tmp_path / "batches.parquet", report_to=tmp_path / "page.html")
    assert "today." + suffix in (tmp_path / "page.html").read_text()
    assert len(list(found._scans)) >= 3
    assert_frame_equal(pl.read_parquet(tmp_path / "batches.parquet"), pl.read_parquet(tmp_path / "whole.parquet"))
    assert_frame_equal(found.top(7), whole.top(7))
    assert_frame_equal(found.explain([1500, 3]), whole.explain([1500, 3]))
    for key in ("rows", "flagged", "verdict", "time", "event_count"):
        assert summary.get(key) == whole.summary().get(key)
    assert [f["row"] for f in summary["findings"]] == [f["row"] for f in whole.summary()["findings"]]
    assert (model.drift(path).columns, model.drift(path).p_value) == (drift.columns, pytest.approx(drift.p_value))
    assert amiss.inspect(path) == inspected
    if model.schema.series:
        assert_frame_equal(found.events, whole.events)


def test_the_sample_comes_from_all_over_and_has_every_category(tmp_path, in_batches):
    table = normal_orders(20_000).sort("amount")
    table[19_000, "region"], table[18_000, "weight_kg"] = "island", None
    path = written(table, tmp_path / "normal.csv")
    in_batches()
    model = amiss.fit(path, method=amiss.KMeans(1))
    facts = model.summary()["method"]
    assert 3000 <= facts["fitted_rows"] <= 3002 < facts["training_rows"] == 20_000
    assert facts["learned"]["centres"][0]["amount"] == pytest.approx(table["amount"].mean(), rel=0.05)
    assert not model.scan(table[[18_000, 19_000]]).top(2)["reason"].str.contains("never").any()
    assert amiss.fit(path, method=amiss.KMeans(1)).summary() == model.summary()


def test_a_series_is_sampled_in_stretches(tmp_path, in_batches):
    path = written(series(20_000), tmp_path / "normal.csv")
    in_batches()
    sample, schema, _ = sampling.sample_table(
        batches.read_batches(path, batches.ReadOptions()), amiss.options.Settings(), False
    )
    jumps = (sample.frame()["at"].diff().dt.total_minutes().fill_null(0) != 1).arg_true()
    assert (schema.series, len(sample)) == (True, 3000)
    assert tuple(jumps) == sample.first_rows
    assert 4 <= len(jumps) <= 11


def test_a_folder_through_the_command_line(tmp_path, in_batches, cli):
    (tmp_path / "days").mkdir()
    for day in range(4):
        written(faulty_orders() if day == 3 else normal_orders(seed=day + 3), tmp_path / "days" / f"{day}.parquet")
    in_batches()
    summary = json.loads(cli("scan", "days", "--out", "rows.csv", "--json").out)
    assert summary["rows"] == len(pl.read_csv("rows.csv")) == 8000
    assert 6211 in [finding["row"] for finding in summary["findings"]]
    assert "sample of" in cli("scan", "days/*.parquet").out


@pytest.mark.parametrize("output", ["--out rows.csv", "--out rows.parquet", "--out rows.jsonl", "--report rows.html"])
def test_a_full_disk_leaves_the_old_output_and_nothing_else(tmp_path, output):
    amiss.scan(written(faulty_orders(), tmp_path / "today.csv"))  # compiles, while there is room to keep that
    (tmp_path / output.split()[1]).write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    command = ["bash", "-c", f'ulimit -f 8; exec "$0" -m amiss scan today.csv {output}', sys.executable]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr.count("\n"), "Cannot write" in ran.stderr) == (2, 1, True), ran.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_inspect_counts_codes_as_missing_in_blocks_too(in_batches, tmp_path):
    table = normal_orders(4000)
    table[np.arange(0, 4000, 40), "amount"] = -999
    path = written(table, tmp_path / "orders.csv")
    in_batches()
    assert {column["name"]: column["missing"] for column in amiss.inspect(path)["columns"]}["amount"] == 100


def test_whole_numbers_held_in_few_bytes_come_out_as_they_were(monkeypatch, tmp_path):
    rng, count = np.random.default_rng(0), 3000
    wide = np.r_[rng.integers(-128, 128, count // 2), rng.integers(1 << 40, size=count // 2)]
    table = pl.DataFrame({"seconds": np.arange(count) // 2, "site": np.arange(count) % 2, "wide": wide})
    path = written(table.with_columns(level=rng.integers(-128, 128, count)), tmp_path / "whole.csv")
    plain = amiss.scan(path, time="seconds", by="site")
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 10_000)
    monkeypatch.setattr(sources, "_CELLS_WORTH_NARROWING", 0)
    assert sources.read_table(path, ReadOptions()).content["level"].dtype == pl.Int8
    narrow = amiss.scan(path, time="seconds", by="site")
    assert_frame_equal(narrow.rows, plain.rows)
    assert_frame_equal(narrow.top(5), plain.top(5))
    assert amiss.read(path).dtypes == [pl.Int64] * 4
