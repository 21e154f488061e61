"""Ten times the rows or the groups. The largest files need 10 GB of temporary space."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import amiss
from benchmarks.processes import command
from benchmarks.race import Race

PIECE = 500_000


def piece(number, columns, rows=PIECE):
    rng = np.random.default_rng(number)
    numbers = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, columns - 1))
    return pl.DataFrame(numbers.astype(np.float32)).with_columns(
        site=pl.Series(list("ABCD")).gather(rng.integers(4, size=rows))
    )


def write_csv(path, gigabytes):
    rows = 0
    with path.open("wb") as file:
        while file.tell() < gigabytes * 1e9:
            piece(rows, 20, PIECE // 10).write_csv(file, include_header=not rows)
            rows += PIECE // 10
    return rows


def races(size):
    with TemporaryDirectory() as name:
        out = Path(name, "out.parquet")
        for pieces in (max(1, int(20 * size)), max(1, int(200 * size))):
            file, rows = Path(name, "rows.parquet"), pieces * PIECE
            pl.concat([piece(number % 4, 8).lazy() for number in range(4)] * -(-pieces // 4)).head(rows).sink_parquet(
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
        for gigabytes in (0.5 * size, 5 * size):
            rows = write_csv(file := Path(name, "rows.csv"), gigabytes)
            yield Race(
                f"`amiss scan --out`, CSV of {gigabytes:g} GB",
                command("scan", file, "--out", out),
                {},
                rows=rows,
                warm_up=False,
            )
    for groups in (max(2, int(100 * size)), max(2, int(1000 * size))):
        table = piece(0, 8, 300 * groups).with_columns(site=pl.int_range(pl.len()) % groups)
        yield Race(
            f"fit and scan, {groups:,} groups of 300 rows",
            lambda t=table: amiss.fit(t, by="site").scan(t),
            {},
            rows=len(table),
            warm_up=groups < 1000,
        )
