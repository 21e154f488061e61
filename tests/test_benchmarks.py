"""Runs every benchmark at its smallest size, so that none can rot unseen. test_spark.py runs the one for Spark."""

import runpy
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from amiss.cli import main
from benchmarks import processes
from benchmarks.data import DATA
from benchmarks.race import Race
from benchmarks.speed.__main__ import line, run

ROOT = Path(__file__).parents[1]
# What runs without the public data, as a script's arguments.
WITHOUT_DATA = {
    "graph": [],
    "series_alone": ["clean"],
    "series": ["auto", "planted"],
    "table_auto": ["clean", "wild", "rates", "limits"],
}


def modules(folder):
    return [path.stem for path in sorted((ROOT / "benchmarks" / folder).glob("[!_]*.py"))]


@pytest.fixture(autouse=True)
def smallest(monkeypatch):
    monkeypatch.setenv("AMISS_SIZE", "0")


@pytest.fixture
def run_module(monkeypatch):
    """Runs `python -m` in this process, which has imported and compiled what a new one would have to."""

    def run_here(module, *arguments):
        if module == "amiss":
            assert main(list(arguments)) == 0, arguments
        else:
            monkeypatch.setattr(sys, "argv", [module, *arguments])
            runpy.run_path(str(ROOT.joinpath(*module.split(".")).with_suffix(".py")), run_name="__main__")

    monkeypatch.setattr(processes, "run_module", run_here)
    return run_here


def assert_races_run(module):
    rows = [run(replace(race, warm_up=False, warm_peers=False)) for race in import_module(module).races()]
    assert rows
    assert [line(row) for row in rows if "results differ" in line(row)] == []


@pytest.mark.parametrize("name", [name for name in modules("speed") if name != "spark"])
def test_speed(name, run_module):
    assert_races_run(f"benchmarks.speed.{name}")


@pytest.mark.parametrize("name", modules("accuracy"))
def test_accuracy(name, run_module, request, capsys):
    if name in WITHOUT_DATA and not DATA.is_dir():
        run_module(f"benchmarks.accuracy.{name}", *WITHOUT_DATA[name])
    else:
        request.getfixturevalue("data")
        run_module(f"benchmarks.accuracy.{name}")
    assert any(map(str.isdigit, capsys.readouterr().out))


def test_the_runner_prints_a_table():
    command = [sys.executable, "-m", "benchmarks.speed", "reading", "--size", "0.002", "--only", "clean CSV|JSON"]
    table = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    assert [row.split(" | ")[0] for row in table.splitlines()[3:]] == ["| read a clean CSV", "| parse JSON lines"]


def test_a_race_goes_on_without_an_absent_peer_but_not_without_amiss():
    def absent():
        processes.run_module("a_library_that_is_absent")

    assert run(Race("race", int, {"absent": absent, "present": int}))["peer"] == "present"
    with pytest.raises(ImportError):
        run(Race("race", absent, {}))
