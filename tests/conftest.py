import os
import re
import shutil
from typing import NamedTuple

import pytest

from amiss.cli import main
from benchmarks.data import DATA


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public data is absent; set AMISS_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def program():
    """Finds a program, or skips the test. In CI a missing program is a failure."""

    def find(name, *folders):
        path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


def without_first_run_notice(err):
    """Whether a test is the first to need a kernel depends on the order of the tests."""
    return re.sub(r"amiss: compiling .*\n", "", err)


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return Ran(status, out, without_first_run_notice(err))

    return run
