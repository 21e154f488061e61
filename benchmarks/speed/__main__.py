"""Runs the races, each module in a process of its own, and prints them worst first.

python -m benchmarks.speed [MODULE ...] [--only PATTERN] [--size SHARE]
"""

import argparse
import json
import os
import pkgutil
import re
import subprocess
import sys
import threading
import time
import warnings
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import psutil

from benchmarks.size import scaled

_SECONDS_TO_REPEAT = 1.0
_MOST_REPEATS = 5


class PeakMemory:
    """The most that this process and its children have grown by, in MB."""

    def __enter__(self):
        self._process, self._done = psutil.Process(), threading.Event()
        self._before, self.megabytes = self._resident(), 0.0
        self._thread = threading.Thread(target=self._sample)
        self._thread.start()
        return self

    def _resident(self):
        try:
            return sum(p.memory_info().rss for p in [self._process, *self._process.children(recursive=True)]) / 1e6
        except psutil.NoSuchProcess:
            return 0.0

    def _sample(self):
        while not self._done.wait(0.02):
            self.megabytes = max(self.megabytes, self._resident() - self._before)

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()


@lru_cache(2)
def timed(work):
    """The result, the best time of a few runs, and the memory of the first. A peer that serves two races runs once."""
    with PeakMemory() as peak:
        start = time.perf_counter()
        result = work()
        times = [time.perf_counter() - start]
    while sum(times) < _SECONDS_TO_REPEAT and len(times) < scaled(_MOST_REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return result, min(times), peak.megabytes


def run(race):
    with PeakMemory() as first:
        race.ours() if race.warm_up else None
    result, seconds, memory = timed.__wrapped__(race.ours)
    row = {"name": race.name, "seconds": seconds, "mb": max(memory, first.megabytes), "rows": race.rows}
    peers = []
    for name, work in race.peers.items():
        try:
            work() if race.warm_peers else None
            theirs, their_seconds, their_memory = timed(work)
        except ImportError:
            print(f"{name} is left out: a package that it needs is not installed.", file=sys.stderr)
            continue
        agrees = race.agree is None or bool(race.agree(result, theirs))
        peers.append({"peer": name, "peer_seconds": their_seconds, "peer_mb": their_memory, "agrees": agrees})
    if peers:
        row |= min(peers, key=lambda peer: (not peer["agrees"], peer["peer_seconds"]))
        row |= {"ratio": row["peer_seconds"] / seconds, "target": race.target}
    return row


def line(row):
    cells = [row["name"], f"{row['seconds']:.3g}", f"{row['mb']:.0f}"]
    if "peer" not in row:
        pace = f"{row['rows'] / row['seconds']:,.0f} rows/s" if row["rows"] else ""
        return "| " + " | ".join([*cells, "", "", "", pace, ""]) + " |"
    ratio = f"{row['ratio']:.3g}×" if row["agrees"] else "results differ"
    target = f"{row['target']:.3g}×" + ", missed" * (row["ratio"] < row["target"]) if row["target"] else ""
    return (
        "| "
        + " | ".join([*cells, row["peer"], f"{row['peer_seconds']:.3g}", f"{row['peer_mb']:.0f}", ratio, target])
        + " |"
    )


def main():
    every = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name[0] != "_"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=every, help=", ".join(every))
    parser.add_argument("--only", default="", help="only races whose name has this pattern")
    parser.add_argument("--size", type=float, help="sets AMISS_SIZE, which scales every input")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.size is not None:
        os.environ["AMISS_SIZE"] = str(asked.size)
    if asked.worker:
        warnings.simplefilter("ignore")
        for race in import_module(f"benchmarks.speed.{asked.modules[0]}").races():
            if re.search(asked.only, race.name):
                row = run(race)
                print(line(row), file=sys.stderr)
                print("result", json.dumps(row), flush=True)
        return 0
    rows, status = [], 0
    for module in asked.modules:
        command = [sys.executable, "-m", "benchmarks.speed", module, "--worker", "--only", asked.only]
        worker = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        rows += [json.loads(text[7:]) for text in worker.stdout.splitlines() if text.startswith("result ")]
        status |= worker.returncode
    print("\n| Work | amiss, s | MB | Fastest peer | s | MB | amiss is as fast | Target |\n" + "|---" * 8 + "|")
    for row in sorted(rows, key=lambda row: row.get("ratio", 1e9) * row.get("agrees", True) / (row.get("target") or 1)):
        print(line(row))
    return status


if __name__ == "__main__":
    sys.exit(main())
