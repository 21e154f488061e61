"""Outputs never destroy inputs, and a reader or a disk that fails does not falsify the exit status."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import amiss
from amiss.samples import faulty_orders, normal_orders
from tests.conftest import without_first_run_notice


@pytest.fixture
def folder(cli):
    Path("d").mkdir()
    for name in ("d/a.csv", "d/b.csv", "today.csv"):
        (faulty_orders() if name == "today.csv" else normal_orders(300)).write_csv(name)
    with closing(sqlite3.connect("p.db")) as database, database:
        database.execute("CREATE TABLE t (a, b)")
        database.executemany("INSERT INTO t VALUES (?, ?)", [(n % 7, n % 11) for n in range(50)])
    Path("link.csv").symlink_to("d/a.csv")
    Path("hard.csv").hardlink_to("d/a.csv")
    amiss.fit("d").save("m.amiss")
    before = contents()
    yield
    assert contents() == before


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def program(*arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.run([sys.executable, "-m", "amiss", *arguments], text=True, **streams)


@pytest.mark.parametrize(
    "command",
    [
        "scan d --out d/a.csv",
        "scan d/*.csv --out d/b.csv",
        "scan d --out link.csv",
        "scan hard.csv --report d/a.csv",
        "scan today.csv --reference d --out d/a.csv",
        "scan today.csv --model m.amiss --report m.amiss",
        "scan sqlite:///p.db --report p.db",
        "fit sqlite:///p.db --out p.db",
        "fit --out d/a.csv d/b.csv",
        "fit d --out p.db",
        "drift d --model m.amiss --report d/b.csv",
        "evaluate d --label express --normal no --report d/b.csv",
        "watch today.csv --model m.amiss --no-follow --adapt --save-model d/a.csv",
    ],
)
def test_no_output_replaces_an_input_and_a_model_replaces_only_a_model(cli, folder, command):
    ran = cli(*command.split())
    assert (ran.status, ran.out, "Choose another name" in ran.err) == (2, "", True)


def test_nor_does_one_in_python(folder):
    model, found = amiss.load("m.amiss"), amiss.scan("today.csv", reference="d/*.csv")
    with Path("today.csv").open("rb") as file:
        from_open_file = amiss.scan(file)
    for write, path in [
        (found.write, "today.csv"),
        (found.write, "d/a.csv"),
        (found.report, "d/b.csv"),
        (from_open_file.write, "today.csv"),
        (model.scan("d").report, "m.amiss"),
        (model.drift("d").report, "d/a.csv"),
        (model.save, "today.csv"),
    ]:
        with pytest.raises(amiss.AmissError, match="Choose another name"):
            write(path)
    model.save("m.amiss")


def test_nor_the_file_behind_standard_input(folder):
    with Path("today.csv").open() as file:
        assert program("scan", "-", "--out", "today.csv", stdin=file).returncode == 2


def test_a_closed_pipe_leaves_the_exit_status_alone(folder):
    reader, writer = os.pipe()
    os.close(reader)
    for flags, status in ([["--fail-on-anomaly"], 1], [[], 0]):
        assert program("scan", "today.csv", *flags, stdout=writer, stderr=writer).returncode == status


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no full device")
@pytest.mark.parametrize("command", ["scan today.csv --fail-on-anomaly", "inspect today.csv", "--version", "--help"])
def test_a_full_stdout_is_one_line_and_status_2(folder, command):
    with Path("/dev/full").open("w") as full:
        ran = program(*command.split(), stdout=full)
    assert (ran.returncode, without_first_run_notice(ran.stderr).count("\n"), "No space" in ran.stderr) == (2, 1, True)


@pytest.mark.parametrize(("name", "number"), [("today.csv", signal.SIGTERM), ("new.parquet", signal.SIGHUP)])
def test_being_terminated_leaves_no_draft(folder, name, number):
    code = f"""
import signal, polars as pl
from amiss.storage.outputs import write_tables
def batches():
    yield pl.DataFrame([1])
    signal.raise_signal({int(number)})
signal.signal({int(number)}, signal.SIG_DFL)
write_tables(batches(), {name!r})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -number


@pytest.mark.parametrize("command", ["scan", "drift"])
def test_a_report_names_no_folder(cli, tmp_path, command):
    normal_orders(300).write_csv("normal.csv")
    cli("fit", tmp_path / "normal.csv", "--out", "m.amiss")
    cli(command, tmp_path / "normal.csv", "--model", tmp_path / "m.amiss", "--report", tmp_path / "page.html")
    page = Path("page.html").read_text()
    assert "<span>m.amiss</span>" in page
    assert tmp_path.name not in page
