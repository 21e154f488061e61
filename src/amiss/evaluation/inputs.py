"""The data and its reference, read once for all methods, and the labels taken out of their sight."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from amiss.errors import AmissError, unknown
from amiss.reading.names import are_default, as_learned, folded
from amiss.reading.sources import read_table
from amiss.reading.table import Learned, ReadOptions, Table, default_names


class Inputs(NamedTuple):
    table: Table
    reference: Table | None
    labels: pl.Series
    hidden: list[str]
    """The label column, where the rows to be fitted have it: every scan must ignore it."""


def read_inputs(data: Any, label: Any, reference: Any, options: ReadOptions) -> Inputs:
    table = read_table(data, options)
    normal = None if reference is None else read_table(reference, options)
    if isinstance(label, str | int):
        if (name := _column_named(table, label)) is None:
            raise unknown("column", label, table.names)
        labels = table.column(name)
    else:
        labels = _given_labels(label, len(table))
        # Labels given as `frame["y"]` may still be in the frame.
        if (name := next((name for name in table.names if table.column(name).equals(labels)), None)) is None:
            return Inputs(table, normal, labels, [])
    if normal is None:
        return Inputs(table, None, labels, [name])
    if len(normal.names) == len(table.names) and (are_default(normal.names) or are_default(table.names)):
        return Inputs(table, normal, labels, [normal.names[table.names.index(name)]])
    if not are_default(normal.names) and (own := _column_named(normal, name)) is not None:
        return Inputs(table, normal, labels, [own])
    return Inputs(_without(table, name), normal, labels, [])


def named_as(table: Table, learned: Learned) -> Table:
    """The table with the reference's names for its columns, as a model would have read it."""
    if isinstance(table.content, np.ndarray):
        return table
    return table.renamed(as_learned(table.names, learned))


def _given_labels(label: Any, rows: int) -> pl.Series:
    # A list of text would be read as the paths of files.
    label = np.array(label, object) if isinstance(label, list | tuple) else label
    if np.shape(label) not in ((rows,), (rows, 1)):
        raise AmissError(f"The labels have shape {np.shape(label)}. Give a column's name, or {rows:,} labels.")
    given = read_table(label, ReadOptions())
    return given.column(given.names[0])


def _column_named(table: Table, label: str | int) -> str | None:
    names = table.names
    if label in names:
        return str(label)
    by_position = {str(place): names[place] for place in range(-len(names), len(names)) if are_default(names)}
    return (by_position | {folded(name): name for name in names}).get(folded(str(label)))


def _without(table: Table, name: str) -> Table:
    if isinstance(table.content, np.ndarray):
        return replace(table, content=np.delete(table.content, table.names.index(name), axis=1))
    frame = table.content.drop(name)
    if are_default(table.names):
        frame.columns = default_names(frame.width)
    return replace(table, content=frame)
