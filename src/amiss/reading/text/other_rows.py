"""Rows among or below the data that are not data: empty ones, the header again, totals and footers."""

import math
from collections import defaultdict

import numpy as np
import polars as pl

from amiss.reading.table import Table
from amiss.reading.text.body import TOTALS, filled
from amiss.reading.text.layout import Layout
from amiss.reading.text.rows import lines_of, split_line, split_lines
from amiss.reading.values.kinds import VALUES

_LAST_LINES = 200
_FEWEST_TO_SUM = 4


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


class Sums:
    """Adds up a file's chunks, to find a last row that is the sum of the others, whatever its label says."""

    def __init__(self) -> None:
        self._of_blocks = defaultdict[str, list[float]](list)
        self._rows = self._unlabelled = 0

    def add(self, frame: pl.DataFrame) -> None:
        self._rows += len(frame)
        self._unlabelled += frame[:, 0].null_count()
        for cells in frame:
            if cells.dtype.is_numeric():
                self._of_blocks[cells.name].append(float(cells.sum()))

    def leave_out_of(self, table: Table) -> None:
        """`table` is the last chunk."""
        frame, agree = table.frame(), []
        if not len(frame) or self._rows + len(frame) < _FEWEST_TO_SUM:
            return
        for cells in frame:
            if cells.dtype.is_numeric() and cells[-1] is not None:
                above = pl.Series(self._of_blocks[cells.name], dtype=pl.Float64).append(cells[:-1].cast(pl.Float64))
                agree.append(math.isclose(above.sum(), cells[-1], rel_tol=1e-4) and (above != 0).sum() > 2)
        is_unlabelled = frame.row(-1)[0] is None and self._unlabelled + frame[:, 0].null_count() == 1
        if sum(agree) >= max(1 if is_unlabelled else 2, len(agree) / 2):
            assert table.lines is not None
            line = table.lines[-1]
            table.content, table.lines = frame[:-1], table.lines[:-1]
            table.stamps = {name: own[:-1] for name, own in table.stamps.items()}
            table.problems = [problem for problem in table.problems if problem.line != line]
            table.notes.append(f"line {line}, the sum of the others, left out")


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
