"""Every method, by every way in, on tables of every shape, beside its counterpart.

Alone, a method fits and scores, as its counterpart does. The other ways also read, encode and calibrate. All
combinations would take hours, so only `auto` gets them; for each other method, the ways take turns over the tables.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import amiss
from amiss.methods.registry import new_method
from amiss.samples import normal_orders
from benchmarks.counterparts import COUNTERPARTS
from benchmarks.data import DATA, kdd99_table
from benchmarks.pandas_and_pyod import as_numbers
from benchmarks.processes import command, script
from benchmarks.race import Race
from benchmarks.size import scaled_rows, some

SERIES = ("series auto", "var", "graph", "lstm")


def numbers(rows, columns):
    """Skewed, correlated and in four overlapping clusters; other numbers on every run."""
    rng = np.random.default_rng()
    shared = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))
    return rng.gamma(3, size=(rows, columns)) + shared + rng.normal(size=(4, columns))[rng.integers(4, size=rows)]


def tables():
    """Each with its kind."""
    real = kdd99_table().drop("outcome") if (DATA / "kdd99").exists() else None
    for rows, wide in some([(scaled_rows(1000), 200), (scaled_rows(1e5), 200), (scaled_rows(1e6), 40)]):
        yield "narrow", numbers(rows, 5)
        yield "wide", numbers(rows, wide)
        yield "mixed", normal_orders(rows, np.random.default_rng().integers(1, 9)).drop("order_id").to_pandas()
        if real is not None:
            yield "real", real.sample(min(rows, len(real)), shuffle=True, seed=0).to_pandas()


def ways_in(method, table, rows, file):
    """Ours and the counterpart's, by the name of the way. `rows` is the table as scaled numbers."""
    name, series, counterpart = method.split()[-1], method in SERIES, COUNTERPARTS[method]
    keywords, out = {"method": name, "time": series}, file.with_name("out.csv")

    def from_table():
        return counterpart.scores(as_numbers(table, method))

    def alone():
        return new_method(name, {}, series=series, seed=0).fit(rows).anomaly_score(rows)

    scan = command("scan", file, "--out", out, "--method", name, "--ordered" if series else "--no-time")
    return {
        "`amiss.scan`": (lambda: amiss.scan(table, **keywords).rows, from_table),
        "`Detector`": (partial(amiss.Detector(**keywords).fit_predict, table), from_table),
        "command": (scan, script(method, file, out)),
        "alone": (alone, partial(counterpart.scores, rows)),
    }


def races():
    with TemporaryDirectory() as folder:
        file = Path(folder, "rows.csv")
        for turn, (kind, table) in enumerate(tables()):
            pl.DataFrame(table).write_csv(file, float_precision=4)
            rows = as_numbers(table, "any")
            is_first = turn == 0
            for place, (method, counterpart) in enumerate(
                COUNTERPARTS.items() if is_first else some(COUNTERPARTS.items())
            ):
                ways, has_peer = ways_in(method, table, rows, file), counterpart.can_take(*rows.shape)
                chosen = list(ways)[:3] if method == "auto" else [list(ways)[(turn + place) % 3]]
                for way in ["alone"] * has_peer + chosen:
                    ours, theirs = ways[way]
                    yield Race(
                        f"{method}, {way}, {kind} {len(table):,} × {table.shape[1]}",
                        ours,
                        {counterpart.name: theirs} if has_peer else {},
                        2 if way == "alone" or method == "auto" else None,
                        warm_up=is_first,
                        warm_peers=is_first,
                        rows=len(table),
                    )
