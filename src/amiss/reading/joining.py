"""Several tables as one: the batches of a file, or separate recordings of one thing."""

from collections import defaultdict
from dataclasses import replace
from itertools import accumulate

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.reading.names import as_learned
from amiss.reading.table import ColumnFormat, Learned, Problem, Table


def join_recordings(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(table.content, np.ndarray) for table in tables):
        if len({table.content.shape[1] for table in tables}) > 1:
            raise AmissError("The arrays differ in width. Give recordings with the same columns.")
    else:
        tables = [named_like(table, tables[0]) for table in tables]
    joined = stacked([replace(table, problems=problems_naming_the_file(table)) for table in tables])
    joined.name = f"{len(tables)} recordings"
    joined.first_rows = tuple(accumulate(map(len, tables[:-1]), initial=0))
    for number, table in enumerate(tables, 1):
        for name in set(joined.names).difference(table.names):
            joined.absent.setdefault(name, f"Recording {number} ({table.name})")
    return joined


def problems_naming_the_file(table: Table) -> list[Problem]:
    return [Problem(f"In {table.name}: {message}", line) for message, line in table.problems]


def named_like(table: Table, first: Table) -> Table:
    return table.renamed(as_learned(table.names, Learned({name: ColumnFormat("") for name in first.names})))


def stacked(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    arrays = [table.content for table in tables if isinstance(table.content, np.ndarray)]
    lines = [table.lines for table in tables if table.lines is not None]
    return replace(
        tables[0],
        content=np.concatenate(arrays) if len(arrays) == len(tables) else concatenated([t.frame() for t in tables]),
        lines=np.concatenate(lines) if len(lines) == len(tables) else None,
        notes=list(dict.fromkeys(note for table in tables for note in table.notes)),
        problems=[problem for table in tables for problem in table.problems],
        forms={name: form for table in reversed(tables) for name, form in table.forms.items()},
        encoding=tables[-1].encoding,
        absent={},
        is_narrowed=any(table.is_narrowed for table in tables),
        stamps={name: pl.concat(table.stamps_of(name) for table in tables) for name in _on_several_clocks(tables)},
    )


def _on_several_clocks(tables: list[Table]) -> set[str]:
    zones = defaultdict[str, set[str | None]](set)
    for table in tables:
        for name, dtype in table.content.schema.items() if isinstance(table.content, pl.DataFrame) else ():
            if isinstance(dtype, pl.Datetime):
                zones[name].add(dtype.time_zone)
    return {name for name, own in zones.items() if len(own) > 1}.union(*(table.stamps for table in tables))


def concatenated(frames: list[pl.DataFrame]) -> pl.DataFrame:
    zones = {
        name: dtype.time_zone
        for frame in reversed(frames)
        for name, dtype in frame.schema.items()
        if isinstance(dtype, pl.Datetime) and dtype.time_zone
    }
    try:
        return pl.concat([_in_zones(frame, zones) for frame in frames], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise AmissError("A column holds different things in different parts of the data. Leave it out.") from error


def _in_zones(frame: pl.DataFrame, zones: dict[str, str]) -> pl.DataFrame:
    """A time without a zone is on the clock of those that have one."""
    for name, zone in zones.items():
        if name in frame.columns and (dtype := frame[name].dtype) in (pl.Date, pl.Datetime):
            if getattr(dtype, "time_zone", None):
                frame = frame.with_columns(pl.col(name).dt.convert_time_zone(zone))
            else:
                naive = pl.col(name).cast(pl.Datetime("us"))
                frame = frame.with_columns(naive.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null"))
    return frame
