"""Whole processes: start-up, reading, fitting, scoring and writing. `grid` has `scan` with every method."""

import gzip
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from amiss.samples import normal_orders
from benchmarks.data import DATA
from benchmarks.processes import command, script
from benchmarks.race import Race
from benchmarks.size import scaled_rows, some


def first_run(*arguments):
    def run():
        with TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
            command(*arguments)()

    return run


def races():
    yield Race("`amiss --help`", command("--help"), {})
    with TemporaryDirectory() as name:
        file, out, model = (Path(name, own) for own in ("rows.csv", "out.csv", "model.amiss"))
        if (packed := DATA / "kdd99" / "kdd99.csv.gz").exists():
            lines = gzip.decompress(packed.read_bytes()).splitlines(keepends=True)
            for count in some((1000, scaled_rows(len(lines) - 1))):
                file.write_bytes(b"".join(lines[: count + 1]))
                peer = {"pandas and PyOD IForest": script("auto", file, out, "outcome")}
                yield Race(f"`amiss scan --out`, KDD-99, {count:,} rows", command("scan", file, "--out", out), peer, 2)
            del lines
        for count in some((1000, scaled_rows(1e5), scaled_rows(1e6))):
            normal_orders(count).write_csv(file)
            for words, options in [
                ("inspect", []),
                ("fit --out", [model]),
                ("scan --model", [model]),
                ("scan --report", [out.with_suffix(".html")]),
                ("drift --model", [model]),
                ("watch --no-follow --model", [model]),
                ("evaluate --label", ["express", "--normal", "no", "--method", "auto"]),
            ]:
                job, *flags = words.split()
                work = command(job, file, *flags, *options)
                yield Race(f"`amiss {words}`, {count:,} mixed rows", work, {}, rows=count)
        yield Race("`amiss demo`", command("demo", name), {})
        for kind, data in (("table", "orders.csv"), ("series", "sensors.csv")):
            yield Race(f"the first scan of a {kind}, compiling", first_run("scan", Path(name, data)), {}, warm_up=False)
