"""Columns that come with types, from memory, Parquet, JSON or a database, as a table."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from amiss.errors import AmissError
from amiss.forks import require_working_polars
from amiss.reading.cells import WORD
from amiss.reading.limits import check_columns
from amiss.reading.names import as_learned, distinct
from amiss.reading.objects import simplified
from amiss.reading.table import Form, Table
from amiss.reading.typist import Typist


def typed_table(columns: Iterable[pl.Series], table: Table, typist: Typist) -> Table:
    """`table` with these columns in it. Those of text are understood like a file's, unless they are categories."""
    given = list(columns)
    if not all(cells.dtype.is_numeric() for cells in given):
        require_working_polars()
    check_columns(len(given), table.name)
    if len({len(cells) for cells in given}) > 1:
        raise AmissError(f"The columns of {table.name} differ in length. Give each a value for every row.")
    found = [(plain, cells.dtype in (pl.Categorical, pl.Enum)) for cells in given for plain in simplified(cells)]
    names = as_learned(distinct(cells.name for cells, _ in found), typist.options.learned)
    for name, (_, is_category) in zip(names, found, strict=True):
        if is_category and not typist.expected_type(name):
            typist.forms[name] = Form(WORD)
    renamed = {cells.name: name for name, (cells, _) in zip(names, found, strict=True)}
    frame = pl.DataFrame([cells.alias(name) for name, (cells, _) in zip(names, found, strict=True)])
    orders = {renamed[name]: levels for name, levels in table.orders.items()}
    return typist.typed(replace(table, content=frame, orders=orders))
