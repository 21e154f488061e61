"""Ten times the rows or the groups. The largest files need 10 GB of temporary space."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import amiss
from benchmarks.processes import command
from benchmarks.race import Race
from benchmarks.size import scaled, scaled_rows, some

PIECE = 500_000


def piece(number, columns, rows):
    rng = np.random.default_rng(number)
    numbers = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, columns - 1))
    return pl.DataFrame(numbers.astype(np.float32)).with_columns(
        site=pl.Series(list("ABCD")).gather(rng.integers(4, size=rows))
    )


def write_csv(path, size):
    rows, step = 0, scaled_rows(PIECE // 10)
    with path.open("wb") as file:
        while file.tell() < size:
            piece(rows, 20, step).write_csv(file, include_header=not rows)
            rows += step
    return rows


def races():
    with TemporaryDirectory() as name:
        out = Path(name, "out.parquet")
        for pieces in some((20, 200)):
            file, rows = Path(name, "rows.parquet"), pieces * scaled_rows(PIECE)
            pl.concat([piece(number, 8, rows // pieces).lazy() for number in range(4)] * (pieces // 4)).sink_parquet(
                file, compression="lz4"
            )
            yield Race(
                f"`amiss scan --out`, Parquet, {rows:,} × 8",
                command("scan", file, "--out", out),
                {},
                rows=rows,
                warm_up=False,
            )
            file.unlink()
        for size in some((scaled(5e8), scaled(5e9))):
            rows = write_csv(file := Path(name, "rows.csv"), size)
            yield Race(
                f"`amiss scan --out`, CSV of {size / 1e9:g} GB",
                command("scan", file, "--out", out),
                {},
                rows=rows,
                warm_up=False,
            )
    for groups in some((scaled(100, 2), scaled(1000, 2))):
        table = piece(0, 8, 300 * groups).with_columns(site=pl.int_range(pl.len()) % groups)
        yield Race(
            f"fit and scan, {groups:,} groups of 300 rows",
            lambda t=table: amiss.fit(t, by="site").scan(t),
            {},
            rows=len(table),
            warm_up=groups < 1000,
        )
