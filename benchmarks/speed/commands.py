"""Whole processes: start-up, reading, fitting, scoring and writing."""

import gzip
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from amiss.methods.names import METHOD_NAMES, TABLE_METHODS
from amiss.samples import normal_orders
from benchmarks.data import DATA
from benchmarks.race import Race

SCRIPT = Path(__file__).parents[1] / "pandas_and_pyod.py"


def process(*arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, **quiet)


def command(*arguments):
    return process("-m", "amiss", *arguments)


def against_the_script(name, file, ignored=(), method="auto"):
    out = file.with_name("out.csv")
    options = [word for column in ignored for word in ("--ignore", column)]
    return Race(
        f"`amiss scan --out`, {method}, {name}",
        command("scan", file, "--out", out, "--method", method, *options),
        {"pandas and PyOD IForest": process(SCRIPT, file, out, *ignored)},
        2 if method == "auto" else None,
    )


def races(size):
    yield Race("`amiss --help`", command("--help"), {})
    with TemporaryDirectory() as name:
        file, model = Path(name, "rows.csv"), Path(name, "model.amiss")
        if (packed := DATA / "kdd99" / "kdd99.csv.gz").exists():
            lines = gzip.decompress(packed.read_bytes()).splitlines(keepends=True)
            for count in (max(1000, int((len(lines) - 1) * size)), 1000):
                file.write_bytes(b"".join(lines[: count + 1]))
                yield against_the_script(f"KDD-99, {count:,} rows", file, ["outcome"])
            del lines
        for count, columns in [(1000, 200), (int(1e5 * size), 200), (int(1e6 * size), 20)]:
            pl.DataFrame(np.random.default_rng(0).lognormal(size=(count, columns))).write_csv(file, float_precision=4)
            yield against_the_script(f"{count:,} × {columns} numbers", file)
        for count in (1000, int(1e6 * size), int(1e5 * size)):
            normal_orders(count).write_csv(file)
            yield against_the_script(f"{count:,} mixed rows", file, ["order_id"])
        for method in METHOD_NAMES[1:]:
            if method in TABLE_METHODS:
                yield against_the_script(f"{count:,} mixed rows", file, ["order_id"], method)
        yield Race(f"`amiss inspect`, {count:,} mixed rows", command("inspect", file), {})
        yield Race(f"`amiss fit`, {count:,} mixed rows", command("fit", file, "--out", model), {})
        yield Race(f"`amiss drift`, {count:,} mixed rows", command("drift", file, "--model", model), {})
        evaluate = command("evaluate", file, "--label", "express", "--normal", "no", "--method", "auto")
        yield Race(f"`amiss evaluate`, auto, {count:,} mixed rows", evaluate, {})
