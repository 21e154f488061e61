import gzip
import json
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.reading.table import Problem
from amiss.watching import watcher
from tests.methods.test_contract import FLOAT32
from tests.watching.watches import alerts, prepare, start

WATCH = ("watch", "today", "--model", "m.amiss", "--no-follow")


@pytest.fixture
def lines(cli):
    return prepare(400)


def with_cell(line, position, cell):
    cells = line.rstrip().split(b",")
    cells[position] = cell
    return b",".join(cells) + b"\n"


DAMAGE = {
    "a word among numbers": lambda line: with_cell(line, 0, b"ERR"),
    "a word among times": lambda line: with_cell(line, 6, b"ERR"),
    "too few cells": lambda line: b",".join(line.split(b",")[:4]) + b"\n",
    "too many cells": lambda line: line.rstrip() + b",1,2\n",
    "bytes that are not text": lambda line: with_cell(line, 1, b"\xff\x81"),
}


@pytest.mark.parametrize("chunk_bytes", [2000, 1 << 20])
@pytest.mark.parametrize("damage", [*DAMAGE, "JSON"])
def test_damaged_rows_get_the_scores_of_a_scan_and_few_notices(cli, lines, damage, chunk_bytes, monkeypatch):
    monkeypatch.setattr("amiss.watching.line_counter.CHUNK_BYTES", chunk_bytes)
    if damage == "JSON":
        rows = pl.read_csv(b"".join(lines)).to_dicts()
        rows[100:300] = [row | {"a": "ERR"} for row in rows[100:300]]
        rows[50:53] = [{"other": 1}, dict.fromkeys(rows[0]), [1]]
        Path("today").write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        Path("today").write_bytes(b"".join([*lines[:100], *map(DAMAGE[damage], lines[100:300]), *lines[300:]]))
    ran, expected = cli(*WATCH, "--all"), amiss.load("m.amiss").scan("today", encoding="utf-8").rows
    rows = [alert for alert in alerts(ran.out) if alert["type"] == "row"]
    assert [row["line"] for row in rows] == expected["line"].to_list()
    assert_allclose([row["score"] for row in rows], expected["score"], **FLOAT32)
    assert sum(row["is_anomaly"] for row in rows[199:229]) > 25
    assert ran.err.count("\n") < 15
    assert "195 more" in ran.err


def test_a_fault_that_lasts_is_counted_every_hour_and_one_that_returns_is_reported_anew(monkeypatch):
    notices = []
    log = watcher.ProblemLog(notices.append)
    monkeypatch.setattr(watcher, "_REMINDER_SECONDS", -1)
    for lines in (range(1, 101), range(101, 201), [], [900]):
        log.add([Problem(f"'E{line}' in a is not a number.", line) for line in lines])
    assert [notice.split(":")[0] for notice in notices[4:]] == [
        "line 5",
        "95 more, up to line 100",
        "100 more, up to line 200",
        "line 900",
    ]


def each_line(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True)).encode()


OTHER_FORMATS = {
    "topics and JSON": (lambda table: each_line("plant/pump ", table.write_ndjson()), "mosquitto_sub -v"),
    "topics and CSV": (lambda table: each_line("pump ", table.write_csv(include_header=False)), "mosquitto_sub -v"),
    "pretty JSON": (lambda t: "\n".join(json.dumps(r, indent=1) for r in json.loads(t.write_json())).encode(), "jq -c"),
    "an array": (lambda table: table.write_json().encode(), "JSON array"),
    "other keys": (lambda table: table.select(pl.all().name.suffix("x")).write_ndjson().encode(), "'a', 'b'"),
    "Parquet": (lambda table: table.write_parquet("p") or Path("p").read_bytes(), "Parquet"),
    "gzip": (lambda table: gzip.compress(table.write_csv().encode()), "compressed"),
    "UTF-16": (lambda table: table.write_csv().encode("utf-16"), "UTF-16"),
    "returns": (lambda table: table.write_csv(line_terminator="\r").encode(), "return alone"),
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_another_format_is_an_error_that_says_why_also_after_a_restart(cli, lines, name):
    write, words = OTHER_FORMATS[name]
    Path("today").write_bytes(write(pl.read_csv(b"".join(lines[:20]))))
    for options in ([], ["--state", "s"], ["--state", "s"]):
        ran = cli(*WATCH, *options)
        assert (ran.status, ran.out, words in ran.err.splitlines()[-1]) == (2, "", True)


def test_a_folder_or_an_input_without_rows_is_an_error_unless_rows_may_follow(cli, lines):
    assert "is a folder" in cli("watch", ".", "--model", "m.amiss").err
    for count, words in enumerate(["is empty", "only a header"]):
        Path("today").write_bytes(b"".join(lines[:count]))
        assert (cli(*WATCH).status, words in cli(*WATCH).err) == (2, True)
        assert cli(*WATCH, "--state", "s") == (0, "", "")


def test_an_endless_feed_of_another_format_ends_the_watch_though_it_is_slow(lines):
    with start(stdin=PIPE, stderr=PIPE, bufsize=0) as watch:
        watch.stdin.write(b'pump {"a": 1}\n')
        assert b"mosquitto_sub -v" in watch.stderr.readline()
        watch.stdin.write(b'pump {"a": 2}\n')
        assert watch.wait(60) == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_stdout_is_one_line_of_error(lines, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("wb") as full, start("--all", stdin=PIPE, stdout=full, stderr=PIPE) as watch:
        said = [line for line in watch.communicate(b"".join(lines[:3]))[1].splitlines() if b"compiling" not in line]
    assert (watch.returncode, len(said), b"No space left" in said[0]) == (2, 1, True)


def test_a_full_output_file_is_one_line_of_error_and_a_restart_mends_it(cli, lines):
    resource, options = pytest.importorskip("resource"), ("--all", "--state", "s", "--out", "alerts")
    Path("today").write_bytes(b"".join(lines))
    expected, limits = alerts(cli(*WATCH, "--all", "--state", "other").out), resource.getrlimit(resource.RLIMIT_FSIZE)
    code = f"import resource, amiss.cli; resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, {limits[1]})); "
    command = [sys.executable, "-B", "-c", code + "exit(amiss.cli.run())", *WATCH, *options]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr.count("\n"), "too large" in ran.stderr) == (2, 1, True)
    cli(*WATCH, *options)
    assert alerts(Path("alerts").read_text()) == expected
