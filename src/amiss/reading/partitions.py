"""The columns that Hive, Spark and pandas write into the names of folders, as in machine=a/day=2024-01-02/."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from amiss.reading.names import as_learned, distinct, folded
from amiss.reading.table import Form, Learned, Problem, ReadOptions, Table
from amiss.reading.typist import Typist

_MISSING = "__HIVE_DEFAULT_PARTITION__"


class Partitions:
    """A folder that was typed out, and is the same for all files, is only their place, unless a model knows its key."""

    def __init__(self, files: list[Any], typed_out: Collection[str], options: ReadOptions) -> None:
        folders = [Path(file).parts[:-1] if isinstance(file, str) and "://" not in file else () for file in files]
        shared = set(typed_out).intersection(*folders)
        known = set(map(folded, options.learned.forms))
        pairs = [[(part, *map(unquote, part.split("=", 1))) for part in parts if "=" in part[1:]] for parts in folders]
        rows = [{key: value for part, key, value in row if part not in shared or folded(key) in known} for row in pairs]
        keys = list(dict.fromkeys(key for row in rows for key in row))
        self._columns: list[pl.Series] = []
        self._forms: dict[str, Form] = {}
        self._doubts: list[Problem] = []
        for key, name in zip(keys, distinct(keys), strict=True):
            name = as_learned([name], Learned(options.learned.forms))[0] if folded(name) in known else name
            text = pl.Series(name, [row.get(key) for row in rows], pl.String).replace(_MISSING, None)
            typed = Typist(options).typed(Table(text.to_frame()))
            # The name of a folder is no slip, so one word among numbers makes all of them words.
            has_words = typed.frame()[name].null_count() > text.null_count()
            self._columns.append(text if has_words else typed.frame()[name])
            if not has_words:
                self._forms |= typed.forms
                self._doubts += typed.problems

    def inside_files(self, options: ReadOptions) -> ReadOptions:
        """A model's other columns are those that the files must have, by name or by position."""
        names, learned = {cells.name for cells in self._columns}, options.learned
        forms = {name: form for name, form in learned.forms.items() if name not in names}
        needed = [name for name in learned.needed if name not in names]
        return replace(options, learned=replace(learned, forms=forms, needed=needed))

    def added_to(self, table: Table, file: int) -> Table:
        """A column that the file itself has stays as it is."""
        present = set(map(folded, table.names)) if self._columns else ()
        added = [cells.new_from_index(file, len(table)) for cells in self._columns if folded(cells.name) not in present]
        if not added:
            return table
        problems, self._doubts = self._doubts + table.problems, []
        forms = self._forms | table.forms
        return replace(table, content=table.frame().hstack(added), forms=forms, problems=problems)
