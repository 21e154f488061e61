import json
import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from amiss.samples import ORDER_FAULTS, faulty_orders, normal_orders


@pytest.fixture
def files(cli):
    normal_orders().write_csv("normal.csv")
    faulty_orders().write_csv("today.csv")
    Path("empty.csv").touch()
    Path("header.csv").write_text("a,b\n")
    Path("short.csv").write_text("a,b\n1.5,2\n3.1,4\n")
    Path("ids.csv").write_text("order_id\n" + "".join(f"A{n}\n" for n in range(100)))
    Path("kept.csv").write_text("precious")


def test_fit_then_scan(cli, files):
    assert cli("fit", "normal.csv", "--out", "m.amiss").status == 0
    ran = cli("scan", "today.csv", "--model", "m.amiss", "--out", "rows.csv", "--fail-on-anomaly")
    rows = pl.read_csv("rows.csv")
    assert ran.status == 1
    assert "chance alone would give about 20" in ran.out
    assert len(ran.out.splitlines()) <= 30
    assert rows.columns == ["row", "line", "score", "p_value", "is_anomaly", "severity", "reason"]
    assert rows["reason"].is_not_null().equals(rows["is_anomaly"])
    for row, column in ORDER_FAULTS.items():
        assert column in rows["reason"][row]
    assert ran.out == cli("scan", "today.csv", "--reference", "normal.csv").out
    assert json.loads(cli("inspect", "m.amiss", "--json").out)["method"]["name"] == "auto"


def test_with_a_saved_model_a_flag_may_only_repeat_what_it_holds(cli, files):
    cli("fit", "normal.csv", "--out", "m.amiss", "--ignore", "region", "--seed", 3)
    scan = ["scan", "today.csv", "--model", "m.amiss"]
    assert cli(*scan, "--ignore", "region,order_id", "--seed", 3, "--method", "auto", "--no-time") == cli(*scan)
    for flag, value in [("--ignore", "amount"), ("--method", "pca"), ("--reference", "normal.csv"), ("--seed", 4)]:
        ran = cli(*scan, flag, value)
        assert (ran.status, flag in ran.err) == (2, True)


def test_clean_data_is_nothing_unusual_but_still_ranked(cli, files):
    ran = cli("scan", "normal.csv", "--json", "--fail-on-anomaly", "--top", 3)
    summary = json.loads(ran.out)
    assert (ran.status, summary["verdict"], len(summary["findings"])) == (0, "nothing unusual", 3)


def test_a_file_too_short_to_score_is_still_described(cli, files):
    ran = cli("scan", "short.csv")
    assert "2 rows, 2 columns" in ran.out
    assert "too few" in ran.err


def test_several_references(cli, files):
    summary = json.loads(cli("scan", "today.csv", "--reference", "normal.csv", "today.csv", "--json").out)
    assert summary["method"]["training_rows"] == 4000


@pytest.mark.parametrize(
    ("arguments", "rows", "normal_rows"),
    [
        ("a.csv b.csv --reference n.csv", 300, 400),
        ("a.csv --top 3 b.csv --reference=n.csv m.csv --seed 1", 300, 1200),
        ("a.csv --reference n.csv --seed 1 --reference m.csv", 100, 1200),
        ("--reference n.csv a.csv", 100, 400),
        ("--reference n.csv m.csv --top 3 a.csv b.csv", 300, 1200),
        ("--reference n.csv m.csv -- a.csv", 100, 1200),
        ("a.csv b.csv", 300, 300),
    ],
)
def test_files_before_the_reference_are_data(cli, arguments, rows, normal_rows):
    for name, count in {"a": 100, "b": 200, "n": 400, "m": 800}.items():
        normal_orders(count).write_csv(f"{name}.csv")
    summary = json.loads(cli("scan", "--json", *arguments.split()).out)
    assert (summary["rows"], summary["method"]["training_rows"]) == (rows, normal_rows)
    if "--reference" in arguments:
        assert json.loads(cli("drift", "--json", *arguments.replace("--top", "--seed").split()).out)["rows"] == rows


@pytest.mark.parametrize("more", ["--top", "--ordered --top", "--method kmeans --top-per-cluster"])
def test_a_huge_top_lists_everything(cli, more):
    faulty_orders()[:300].write_csv("today.csv")
    summary = json.loads(cli("scan", "today.csv", "--json", *more.split(), 10**30).out)
    assert sum(finding["copies"] for finding in summary["findings"]) == 300


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "absent.csv"),
        ("empty.csv", "empty.csv"),
        ("header.csv", "header.csv"),
        ("short.csv", "too few"),
        ("ids.csv", "No column"),
        ("today.csv --colour", "--colour"),
        ("today.csv --ignore amont", "Did you mean 'amount'"),
        ("today.csv --method kmean", "Did you mean 'kmeans'"),
        ("today.csv --method kmeans --set k=3", "n_clusters"),
        ("today.csv --method kmeans --set n_clusters=many", "whole number"),
        ("today.csv --set seed=x", "seed"),
        ("today.csv --false-alarm-rate 5", "between 0 and 1"),
        ("today.csv --top many", "--top"),
        ("today.csv --top-per-cluster 1", "no clusters"),
        ("today.csv --events events.csv", "no events"),
        ("today.csv --model today.csv", "not an amiss model"),
        ("today.csv --reference normal.csv --json ids.csv", "could be data"),
        ("--reference normal.csv today.csv ids.csv", "could be data"),
        (f"today.csv --out {'n' * 300}.csv", "too long"),
        (f"today.csv --report {'n' * 300}/r.html", "too long"),
        (f"today.csv --model {'n' * 300}", "no model file"),
        (f"{'n' * 300}.csv", "no file"),
        ("today.csv --ordered --no-time", "contradict"),
        ("today.csv --out today.csv", "overwrite"),
        ("today.csv --out nowhere/rows.csv", "no folder"),
        ("today.csv --out rows.doc", ".parquet"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(cli, files, arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = cli("scan", "--out", "kept.csv", *arguments.split())
    assert ran.status == 2
    assert len(ran.err.splitlines()) == 1
    assert cause in ran.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_printed_text_cannot_become_escapes_or_markup(cli):
    hostile = "\x1b[2J\x9b\u202e[bold]x[/bold]"
    normal_orders().rename({"region": f"r{hostile}"}).write_csv("normal.csv")
    today = faulty_orders().with_columns(pl.col("region").replace("nroth", hostile)).rename({"region": f"r{hostile}"})
    today.write_csv("to\x1bday.csv")
    for command in (
        ["scan", "to\x1bday.csv", "--reference", "normal.csv", "--method", "kmeans"],
        ["inspect", "to\x1bday.csv"],
        ["scan", "normal.csv", "--ignore", "z"],
    ):
        ran = cli(*command)
        assert not re.search("[\x1b\x9b\u202e]", ran.out + ran.err)
        assert "[bold]x" in ran.out + ran.err


def test_the_demo_finds_what_it_planted_and_spares_other_files(cli):
    ran = cli("demo", "here")
    assert ran.status == 0
    assert "nroth" in ran.out
    assert re.search(r"anomaly +sensor_17", ran.out)
    for command in ran.out.split("Try next:")[1].strip().splitlines():
        assert cli(*command.split()[1:]).status == 0
    Path("here/orders.csv").write_text("mine")
    assert cli("demo", "here").status == 2
    assert Path("here/orders.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "polars", "numba"}), (["scan", "today.csv"], {"sklearn", "jax", "pandas", "plotly"})],
)
def test_slow_imports_stay_off_the_default_path(files, arguments, unwanted):
    code = f"import sys, amiss.cli; amiss.cli.main({arguments}); print(*sys.modules, file=sys.stderr)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
    assert not unwanted & set(imported.split())


def test_the_first_run_says_that_it_compiles_and_needs_no_writable_installation(files, tmp_path):
    command = [sys.executable, "-m", "amiss", "fit", "normal.csv", "--method", "pca", "--out", "m.amiss"]
    elsewhere = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    nowhere = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "ZipCacheLocator"}
    notices = [
        subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr
        for env in (elsewhere, elsewhere, nowhere)
    ]
    assert ["compiling" in notice for notice in notices] == [True, False, True]


@pytest.mark.parametrize(
    "command", ["scan today.csv", "inspect today.csv", "scan today.csv --model", "scan today.csv --top"]
)
@pytest.mark.parametrize(
    "address", ["postgresql://ann:s3cret@localhost/db", "postgresql://localhost/db?password=s3cret"]
)
def test_a_misplaced_database_address_does_not_show_its_password(cli, files, command, address):
    ran = cli(*command.split(), address)
    assert ran.status == 2
    assert "s3cret" not in ran.out + ran.err
