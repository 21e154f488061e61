"""One row at a time, and a backlog."""

from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import amiss
from benchmarks.counterparts import forest
from benchmarks.processes import command
from benchmarks.race import Race
from benchmarks.size import scaled, scaled_rows, some

PUSHES = 200


def readings(count, seed, series):
    table = pl.DataFrame(np.random.default_rng(seed).random((count, 20)))
    start = datetime(2026, 1, 1)
    times = pl.datetime_range(start, start + timedelta(seconds=count - 1), "1s", eager=True)
    return table.with_columns(time=times) if series else table


def half_space_trees(rows):
    from river.anomaly import HalfSpaceTrees

    trees = HalfSpaceTrees(seed=0)
    for row in rows.to_dicts():
        trees.learn_one(row)
    return trees


def pushes(kind):
    normal, later = (readings(count, count, kind == "series") for count in (scaled_rows(5000), scaled(PUSHES)))
    stream, dicts = amiss.fit(normal).stream(), later.to_dicts()
    fitted = cache(lambda: forest(normal[:, :20].to_numpy(), n_jobs=1))
    trees = cache(lambda: half_space_trees(normal[:1000, :20]))
    arrays, plain = later[:, :20].to_numpy(order="c")[:, None], later[:, :20].to_dicts()
    for name, peer, target in [
        ("PyOD IForest", lambda: list(map(fitted().decision_function, arrays)), 150),
        ("river HalfSpaceTrees", lambda: list(map(trees().score_one, plain)), None),
    ]:
        yield Race(
            f"{len(later)} × `push`, {kind} of 20 columns",
            lambda: list(map(stream.push, dicts)),
            {name: peer},
            target,
            warm_peers=True,
        )


def races():
    for kind in ("table", "series"):
        yield from pushes(kind)
        with TemporaryDirectory() as name:
            file, model = Path(name, "rows.csv"), Path(name, "model.amiss")
            amiss.fit(readings(scaled_rows(5000), 0, kind == "series")).save(model)
            for count in some((scaled_rows(1e6), scaled_rows(1e7))):
                readings(count, 1, kind == "series").write_csv(file, float_precision=4, datetime_format="%F %T")
                watch = command("watch", file, "--model", model, "--no-follow")
                yield Race(f"`amiss watch`, {kind}, {count:,} × 20", watch, {}, rows=count, warm_up=False)
