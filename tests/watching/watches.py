"""A model, data with faults, and `amiss watch` in a process of its own."""

import json
import math
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import amiss
from tests.scoring.test_series import changed, series


def prepare(rows=3000):
    """Saves m.amiss in the current folder, and gives today's CSV lines, header first."""
    amiss.fit(series(1500)).save("m.amiss")
    faulty = (np.arange(rows) % 300 >= 200) & (np.arange(rows) % 300 < 230)
    today = changed(series(rows, 1), "c", faulty, 8 + np.arange(faulty.sum()) % 3)
    return today.write_csv().encode().splitlines(keepends=True)


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "amiss", "watch", "--model", "m.amiss", *arguments], **options)


class Close(float):
    """Another split into chunks may change a score's last digits."""

    def __eq__(self, other):
        return math.isclose(self, other, rel_tol=1e-3)


def alerts(text):
    return [json.loads(line, parse_float=Close) for line in text.splitlines()]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def lines_in(path):
    return Path(path).read_bytes().count(b"\n") if Path(path).exists() else 0
