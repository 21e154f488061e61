"""Rows among or below the data that are not data: empty ones, the header again, totals and footers."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from amiss.reading.table import Table
from amiss.reading.text.body import TOTALS, filled
from amiss.reading.text.layout import Layout
from amiss.reading.text.rows import lines_of, split_line, split_lines
from amiss.reading.values.kinds import VALUES

_LAST_LINES = 200
_FEWEST_TERMS = 3


def without_footer(chunk: bytes, layout: Layout) -> tuple[bytes, list[int]]:
    """Also gives where the lines are that had something on them, counted from the end of what is left."""
    starts = [len(chunk)]
    while starts[-1] and len(starts) <= _LAST_LINES:
        starts.append(chunk.rfind(b"\n", 0, starts[-1] - 1) + 1)
    starts.reverse()
    found = list(split_lines(lines_of(chunk[starts[0] :]), layout.separator, layout.width))
    footer = found[layout.body.footer_start([row for _, row in found]) :]
    if not footer:
        return chunk, []
    first = footer[0][0]
    return chunk[: starts[first]], [at - first for at, row in footer if filled(row)]


def leave_out_other_rows(table: Table, chunk: bytes, first_line: int, layout: Layout) -> None:
    frame = table.frame()
    assert table.lines is not None
    suspects = _suspects(frame, layout)
    if not len(suspects):
        return
    rows = frame[suspects]
    cells = pl.all().cast(pl.String).str.strip_chars(" \t\ufeff").fill_null("")
    empty = suspects[rows.select(pl.all_horizontal(cells == "")).to_series().to_numpy()]
    if len(empty):
        # A row of missing-value markers is empty by now too, but it is a row.
        lines = chunk.split(b"\n")
        written = (lines[line - first_line].decode() for line in table.lines[empty])
        empty = empty[[_is_empty(line, layout) for line in written]]
    again = totals = suspects[:0]
    if layout.header and layout.width == len(layout.header) and rows.dtypes == [pl.String] * layout.width:
        same = [pl.nth(j).str.strip_chars(" \t\ufeff").fill_null("") == n.strip() for j, n in enumerate(layout.header)]
        again = suspects[rows.select(pl.all_horizontal(same)).to_series().to_numpy()]
    if layout.body.kinds[0] in VALUES and rows.dtypes[0] == pl.String:
        totals = suspects[rows[:, 0].str.contains(TOTALS).fill_null(False).to_numpy()]
    table.notes += ["empty rows left out"] * bool(len(empty)) + ["a repeated header left out"] * bool(len(again))
    if len(totals):
        table.notes.append(f"rows of totals left out, from line {table.lines[totals[0]]} on")
    kept = np.ones(len(frame), bool)
    kept[np.r_[empty, again, totals]] = False
    if not kept.all():
        table.content, table.lines = frame.filter(kept), table.lines[kept]


@dataclass
class Sums:
    """Adds up a file's chunks, to find a last row that is the sum of the others, whatever its label says."""

    totals: dict[str, float] = field(default_factory=dict)
    terms: dict[str, int] = field(default_factory=dict)
    """How many numbers of each total were not zero."""
    rows: int = 0
    unlabelled: int = 0

    def add(self, frame: pl.DataFrame) -> None:
        self.rows += len(frame)
        self.unlabelled += frame[:, 0].null_count()
        for cells in frame:
            if cells.dtype.is_numeric():
                self.totals[cells.name] = self._total(cells)
                if self.terms.get(cells.name, 0) < _FEWEST_TERMS:
                    self.terms[cells.name] = self._terms(cells)

    def are_last_row_of(self, frame: pl.DataFrame) -> bool:
        """`frame` is the next chunk."""
        if not len(frame) or self.rows + len(frame) <= _FEWEST_TERMS:
            return False
        agree = [
            math.isclose(self._total(cells[:-1]), last, rel_tol=1e-4) and self._terms(cells[:-1]) >= _FEWEST_TERMS
            for cells, last in zip(frame, frame.row(-1), strict=True)
            if cells.dtype.is_numeric() and last is not None
        ]
        is_unlabelled = frame[-1, 0] is None and self.unlabelled + frame[:, 0].null_count() == 1
        return sum(agree) >= max(1 if is_unlabelled else 2, len(agree) / 2)

    def _total(self, cells: pl.Series) -> float:
        return self.totals.get(cells.name, 0.0) + float(cells.cast(pl.Float64).sum())

    def _terms(self, cells: pl.Series) -> int:
        return self.terms.get(cells.name, 0) + int((cells != 0).sum())


def without_last_row(table: Table) -> tuple[Table, int]:
    """Nor the problems from there on. Also gives its line."""
    assert table.lines is not None
    line, rest = int(table.lines[-1]), table.sliced(slice(-1))
    rest.problems = [problem for problem in table.problems if (problem.line or 0) < line]
    return rest, line


def _is_empty(line: str, layout: Layout) -> bool:
    """Of one column, a missing value is written as a pair of quotes."""
    return not line.strip() if layout.width == 1 else not filled(split_line(line, layout.separator))


def _suspects(frame: pl.DataFrame, layout: Layout) -> np.ndarray:
    """The rows whose first cell allows them to be something other than data."""
    first = frame[:, 0]
    suspect = first.is_null()
    all_have_numbers = any(cells.dtype != pl.String and not cells.has_nulls() for cells in frame)
    if first.dtype == pl.String and (layout.body.kinds[0] in VALUES or not all_have_numbers):
        name = layout.header[0].strip() if layout.header else ""
        # A column of dates, the usual first one, is cleared by every cell starting with a digit.
        if name[:1].isdigit() or not "0" <= str(first.min()) <= str(first.max()) < ":":
            cells = first.str.strip_chars(" \t\ufeff")
            suspect |= (cells == "") | (cells == name)
            if layout.body.kinds[0] in VALUES:
                suspect |= cells.str.contains(TOTALS)
    return suspect.arg_true().to_numpy()
