"""A table as it was read, the options for reading one, and the limits of its size."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from amiss.errors import AmissError, require_choice
from amiss.reading.values.stamps import typed_stamps

MOST_COLUMNS = 20_000
LONGEST_CELL = 1_000_000
LONGEST_LINE = 32_000_000
LARGEST_WORKBOOK = 1_000_000_000
MOST_SHEET_CELLS = 200_000_000
SMALL_SHEET = 5_000_000
MOST_CELLS_A_VALUE = 50
"""In a sheet that is not small."""
MOST_PROBLEMS = 1000


class Problem(NamedTuple):
    """Something wrong with the data that did not stop the job."""

    message: str
    line: int | None = None


@dataclass
class ColumnFormat:
    """How the cells of a column are written."""

    type: str
    """number, text, time, boolean or empty."""
    style: str = ""
    """A number's decimal mark; a time's order (ymd, dmy, mdy, or clock for a time of day); for text, "codes"."""
    padded: bool = False
    """Whole numbers with leading zeros."""
    offset: int | None = None
    """Minutes ahead of UTC, for times that say so."""


@dataclass
class Learned:
    """How a model's training data was written, so that later data is read the same way."""

    forms: dict[str, ColumnFormat] = field(default_factory=dict)
    """Every column, in order."""
    needed: list[str] = field(default_factory=list)
    """The columns that the model cannot do without."""
    encoding: str = "utf-8"
    exact: frozenset[str] = frozenset()
    """The columns of numbers that name groups or categories. A float would merge long ones."""


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | int | None = None
    query: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    learned: Learned = field(default_factory=Learned)
    narrow: bool = True
    """Whether the table of a large text file may be `narrowed`."""

    def __post_init__(self) -> None:
        if self.date_order is not None:
            require_choice("date order", self.date_order, ("dmy", "mdy", "ymd"))
        if self.decimal is not None:
            require_choice("decimal mark", self.decimal, (".", ","))


@dataclass
class Table:
    content: pl.DataFrame | np.ndarray
    """A numeric array stays one: it is not copied, and polars (unsafe after a fork) stays out of it."""
    name: str = "the table"
    lines: np.ndarray | None = None
    """Each row's line in its file, or its row in its sheet, from 1."""
    first_rows: tuple[int, ...] = (0,)
    """Where each recording starts, when several were given."""
    notes: list[str] = field(default_factory=list)
    """How it was read, where that is not the obvious way."""
    problems: list[Problem] = field(default_factory=list)
    forms: dict[str, ColumnFormat] = field(default_factory=dict)
    """Of the columns that were read from text."""
    orders: dict[str, list[str]] = field(default_factory=dict)
    """The levels of the columns that came as ordered categories, lowest first."""
    absent: dict[str, str] = field(default_factory=dict)
    """The columns that some of several recordings lack, each with the first such recording."""
    array_names: list[str] | None = None
    """What a model calls the columns of an array."""
    encoding: str = "utf-8"
    is_narrowed: bool = False
    stamps: dict[str, pl.DataFrame] = field(default_factory=dict)
    """Of the columns of times whose cells may differ in their offsets: see `values/stamps.py`."""

    def __len__(self) -> int:
        return len(self.content)

    @property
    def names(self) -> list[str]:
        if isinstance(self.content, pl.DataFrame):
            return self.content.columns
        return self.array_names or default_names(self.content.shape[1])

    def narrowed(self) -> Self:
        """With whole numbers in as few bytes as they need. `column` and `rows` give them as they were."""
        return replace(self, content=pl.DataFrame([_narrowed(cells) for cells in self.frame()]), is_narrowed=True)

    def sliced(self, rows: slice) -> Self:
        lines, stamps = None if self.lines is None else self.lines[rows], self.stamps.items()
        return replace(self, content=self.content[rows], lines=lines, stamps={name: own[rows] for name, own in stamps})

    def renamed(self, names: list[str]) -> Self:
        new = dict(zip(self.names, names, strict=True))
        stamps = {new[name]: own for name, own in self.stamps.items()}
        return replace(self, content=self.frame().rename(new), stamps=stamps)

    def stamps_of(self, name: str) -> pl.DataFrame:
        if name in self.stamps:
            return self.stamps[name]
        return typed_stamps(self.column(name) if name in self.names else pl.repeat(None, len(self), eager=True))

    def column(self, name: str) -> pl.Series:
        if isinstance(self.content, pl.DataFrame):
            return self._as_read(self.content[name])
        return pl.Series(name, self.content[:, self.names.index(name)], nan_to_null=True)

    def rows(self, rows: np.ndarray) -> list[pl.Series]:
        return [self._as_read(cells) for cells in replace(self, content=self.content[rows]).frame()]

    def _as_read(self, cells: pl.Series) -> pl.Series:
        return cells.cast(pl.Int64) if self.is_narrowed and cells.dtype.is_signed_integer() else cells

    def frame(self) -> pl.DataFrame:
        if isinstance(content := self.content, pl.DataFrame):
            return content
        return pl.DataFrame(dict(zip(self.names, np.ascontiguousarray(content.T), strict=True)))


def _narrowed(cells: pl.Series) -> pl.Series:
    return cells.shrink_dtype() if cells.dtype == pl.Int64 else cells


def default_names(count: int) -> list[str]:
    return [f"x{number}" for number in range(count)]


def type_of(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "number"
    if dtype.is_temporal():
        return "time"
    return "boolean" if dtype == pl.Boolean else "empty" if dtype == pl.Null else "text"


def check_columns(count: int, name: str) -> None:
    if count > MOST_COLUMNS:
        raise AmissError(f"{name} has {count:,} columns, over the limit of {MOST_COLUMNS:,}. Give fewer columns.")


def check_cell(length: int, name: str) -> None:
    if length > LONGEST_CELL:
        raise AmissError(f"{name} has a cell longer than the limit of {LONGEST_CELL:,} bytes. Shorten or remove it.")


def check_line(length: int, name: str) -> None:
    if length > LONGEST_LINE:
        raise AmissError(f"{name} has a line longer than the limit of {LONGEST_LINE:,} bytes. Give one row a line.")


def capped_problems(problems: list[Problem]) -> list[Problem]:
    more = len(problems) - MOST_PROBLEMS
    return problems if more <= 0 else [*problems[:MOST_PROBLEMS], Problem(f"{more:,} more lines are damaged.")]
