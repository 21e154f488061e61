"""The files that a path stands for, and the columns that are written into their folders' names."""

import glob
import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from amiss.errors import AmissError, quoted
from amiss.reading.names import as_learned, distinct, folded
from amiss.reading.table import ColumnFormat, Learned, Problem, ReadOptions, Table
from amiss.reading.values.inference import TypeInference

STANDARD_INPUT = "-"

_PASSWORD, _HIDDEN = re.compile(r"(:)(?![/\\]).*(?=@)|(password\s*=).*", re.I | re.S), r"\1\2***"
_TABLES = re.compile(r"[^.~].*\.(csv|tsv|txt|dat|tab|parquet|pq|jsonl|ndjson|xlsx|xlsm|xls|ods|npy)(\.gz)?", re.I)
_NOT_DATA = re.compile("readme|licen[cs]e|_", re.I)
_MISSING = "__HIVE_DEFAULT_PARTITION__"


def files_at(path: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """The files, and the names of those in a folder that are left out. A name that exists is never a pattern.

    They come in natural order, so that run2 is before run10.
    """
    given = os.path.expanduser(path)  # noqa: PTH111 (Path raises for an unknown user)
    if os.path.isdir(given):  # noqa: PTH112 (Path raises for a name that is too long)
        return _in_folders([Path(given)], given)
    if given == STANDARD_INPUT or os.path.lexists(given):
        return [given], []
    matches = [] if "\0" in given else glob.glob(given, recursive=True)  # noqa: PTH207
    matches = [match for match in matches if not _is_bookkeeping(Path(match), Path(given).parts)]
    if found := [file for file in matches if Path(file).is_file()]:
        return sorted(found, key=_natural), []
    if not matches:
        # It may be a database's address, mistyped.
        raise AmissError(f"There is no file {_PASSWORD.sub(_HIDDEN, given)!r}. Check the path.")
    return _in_folders(list(map(Path, matches)), given)


def _in_folders(folders: list[Path], given: str) -> tuple[list[str], list[str]]:
    inside = {file for folder in folders for file in folder.rglob("*") if not _is_bookkeeping(file, folder.parts)}
    tables = {
        file for file in inside if _TABLES.fullmatch(file.name) and not _NOT_DATA.match(file.name) and file.is_file()
    }
    others = sorted(file.name for file in inside - tables if file.is_symlink() or not file.is_dir())
    if not tables:
        remedy = f"To read {quoted(others, 3)}, give a file or a pattern." if others else "Give a file."
        raise AmissError(f"The folder {given!r} has no CSV, Parquet or other tables. {remedy}")
    return sorted(map(str, tables), key=_natural), others


def _is_bookkeeping(file: Path, asked_for: tuple[str, ...]) -> bool:
    """Like Spark's _SUCCESS, its checksums and its _temporary folder."""
    parts = file.parts[:-1] if _TABLES.fullmatch(file.name) else file.parts
    return any(part.startswith((".", "_")) and "=" not in part and part not in asked_for for part in parts)


def _natural(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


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
        self._forms: dict[str, ColumnFormat] = {}
        self._doubts: list[Problem] = []
        for key, name in zip(keys, distinct(keys), strict=True):
            name = as_learned([name], Learned(options.learned.forms))[0] if folded(name) in known else name
            text = pl.Series(name, [row.get(key) for row in rows], pl.String).replace(_MISSING, None)
            typed = TypeInference(options).typed(Table(text.to_frame()))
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
