"""Reading a large CSV, clean and European, beside polars on the clean one; and parsing a stream's lines."""

from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import amiss
from amiss.columns.roles import infer_schema
from amiss.options import Settings
from amiss.reading.formats.line_parser import LineParser
from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions
from benchmarks.race import Race
from benchmarks.size import scaled_rows


def log(rows):
    """About 100 bytes a row as CSV."""
    rng = np.random.default_rng(0)
    time = datetime(2026, 1, 13) + pl.duration(seconds=pl.int_range(rows))
    columns = {f"sensor_{j}": rng.normal(10 ** (j % 5), 10 ** (j % 5) / 9, rows).round(3) for j in range(9)}
    columns |= {"count": rng.integers(0, 500, rows), "mode": rng.choice(["idle", "run", "rinse"], rows)}
    return pl.DataFrame(columns).select(time.alias("time"), pl.all())


def same_numbers(ours, theirs):
    return ours.drop("time").equals(theirs.drop("time")) and ours["time"].is_sorted() and not ours["time"].has_nulls()


def races():
    table = log(scaled_rows(1e6))
    grouped = pl.col(pl.Float64).cast(pl.String).str.replace(".", ",", literal=True)
    grouped = grouped.str.replace(r"^(\d+)(\d{3},)", "${1}.${2}")
    european = {"separator": ";", "datetime_format": "%d.%m.%Y %T", "line_terminator": "\r\n"}
    with TemporaryDirectory() as folder:
        clean, commas, thousands = (Path(folder, f"{name}.csv") for name in ("clean", "commas", "thousands"))
        table.write_csv(clean, datetime_format="%F %T")
        table.write_csv(commas, decimal_comma=True, **european)
        table.with_columns(grouped).write_csv(thousands, **european)
        for name, path, most in (
            ("read a clean CSV", clean, 1.5),
            ("read a European CSV", commas, 3),
            ("read a European CSV with thousands separators", thousands, 3),
        ):
            peers = {"polars.read_csv, clean file": partial(pl.read_csv, clean)}
            yield Race(name, partial(amiss.read, path), peers, 1 / most, same_numbers, rows=len(table))

    rows = table.head(max(1, len(table) // 5))
    options = ReadOptions(learned=infer_schema(read_table(rows, ReadOptions()), Settings()).learned_types)
    for name, lines in (("CSV", rows.write_csv()), ("JSON", rows.write_ndjson())):
        yield Race(f"parse {name} lines", partial(LineParser(options).parse, lines.encode(), 1), {}, rows=len(rows))
