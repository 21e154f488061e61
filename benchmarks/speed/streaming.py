"""One row at a time, and a backlog."""

from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from pyod.models.iforest import IForest
from river.anomaly import HalfSpaceTrees

import amiss
from benchmarks.processes import command
from benchmarks.race import Race

PUSHES = 200


def readings(count, seed, series):
    table = pl.DataFrame(np.random.default_rng(seed).random((count, 20)))
    start = datetime(2026, 1, 1)
    times = pl.datetime_range(start, start + timedelta(seconds=count - 1), "1s", eager=True)
    return table.with_columns(time=times) if series else table


def pushes(kind):
    normal, later = (readings(count, count, kind == "series") for count in (5000, PUSHES))
    stream, dicts = amiss.fit(normal).stream(), later.to_dicts()
    forest, trees = IForest(random_state=0).fit(normal[:, :20].to_numpy()), HalfSpaceTrees(seed=0)
    for row in normal[:1000, :20].to_dicts():
        trees.learn_one(row)
    arrays, plain = later[:, :20].to_numpy(order="c")[:, None], later[:, :20].to_dicts()
    for name, peer, target in [
        ("PyOD IForest", lambda: [forest.decision_function(row) for row in arrays], 150),
        ("river HalfSpaceTrees", lambda: [trees.score_one(row) for row in plain], None),
    ]:
        yield Race(
            f"{PUSHES} × `push`, {kind} of 20 columns", lambda: list(map(stream.push, dicts)), {name: peer}, target
        )


def races(size):
    for kind in ("table", "series"):
        yield from pushes(kind)
        with TemporaryDirectory() as name:
            file, model = Path(name, "rows.csv"), Path(name, "model.amiss")
            amiss.fit(readings(5000, 0, kind == "series")).save(model)
            for count in (int(1e6 * size), int(1e7 * size)):
                readings(count, 1, kind == "series").write_csv(file, float_precision=4, datetime_format="%F %T")
                watch = command("watch", file, "--model", model, "--no-follow")
                yield Race(f"`amiss watch`, {kind}, {count:,} × 20", watch, {}, rows=count, warm_up=False)
