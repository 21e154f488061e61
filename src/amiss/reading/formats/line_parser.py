"""CSV or JSON Lines as they arrive, read by what a model learned."""

import codecs
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from amiss.errors import AmissError, quoted
from amiss.reading.formats import first_lines
from amiss.reading.formats.json_lines import is_json, split_json
from amiss.reading.formats.objects import simplified
from amiss.reading.joining import stacked
from amiss.reading.names import are_default, as_learned, distinct
from amiss.reading.table import ColumnFormat, Problem, ReadOptions, Table
from amiss.reading.text.body import Body
from amiss.reading.text.chunks import detect_encoding, known_encoding
from amiss.reading.text.delimited import split_chunk
from amiss.reading.text.fast_path import Plain, parse_regular, spread_rows, table_mark
from amiss.reading.text.headers import is_units
from amiss.reading.text.layout import Layout
from amiss.reading.text.other_rows import Sums, without_footer, without_last_row
from amiss.reading.text.rows import end_in_rows, lines_of, split_line
from amiss.reading.values.inference import TypeInference
from amiss.reading.values.kinds import NUMBER
from amiss.reading.values.numbers import to_numbers

_NAME = "the stream"
_MOST_LINES_BEFORE_DATA = 1000
_MOST_LINES_IN_A_HEADER = 200
_LEFT_OUT = "This is neither the header nor a row of the model's columns, so it is left out."
_REMEDY = "Give CSV with their names as its header, or JSON Lines with them as keys."


class LineParser:
    """Keeps and reports damaged rows as a scan does. Line 1 starts a new file.

    A row waits for the next lines if only they can tell what it is: one with an open quote, or the sum of the others.
    """

    def __init__(self, options: ReadOptions, state: dict[str, Any] | None = None) -> None:
        self._options, self._learned, state = options, options.learned, state or {}
        self._numbers = {name for name, form in self._learned.forms.items() if form.type == NUMBER}
        self._amounts = self._numbers.intersection(self._learned.needed) - self._learned.exact
        self._layout, self._previous = (
            Layout(**{**layout, "body": Body(**layout["body"])}) if layout else None
            for layout in (state.get("layout"), state.get("previous"))
        )
        self._has_begun = state.get("has_begun", False)
        self._encoding = known_encoding(state.get("encoding") or options.encoding or self._learned.encoding)
        self._encoding = "utf-8" if self._encoding.startswith("utf") else self._encoding
        forms = {name: ColumnFormat(**form) for name, form in state.get("forms", {}).items()}
        self._typist = TypeInference(options, forms=forms, most_problems=None)
        self._sums, self._waiting = Sums(**state.get("sums", {})), state.get("waiting", "").encode()
        self.waiting_line: int = state.get("waiting_line", 0)
        """Where the row starts that waits, or 0."""
        self.unread: list[Problem] = []
        """The lines that were left out while no header or row has followed them."""

    @property
    def state(self) -> dict[str, Any]:
        """Plain data, from which another parser can go on in the middle of the file."""
        return {
            "layout": self._layout and asdict(self._layout),  # JSON has none
            "previous": self._previous and asdict(self._previous),
            "has_begun": self._has_begun,
            "encoding": self._encoding,
            "forms": {name: asdict(form) for name, form in self._typist.forms.items()},
            "sums": asdict(self._sums),
            "waiting": self._waiting.decode(),
            "waiting_line": self.waiting_line,
        }

    def parse(self, data: bytes, first_line: int, is_last: bool = False) -> Table:
        """`data` is whole lines. Columns that the model knows but does not need come as text."""
        if self._waiting and first_line != self.waiting_line + self._waiting.count(b"\n"):
            return stacked([self.finish(), self.parse(data, first_line, is_last)])
        if first_line == 1:
            self._previous, self._layout, self._has_begun = self._layout or self._previous, None, False
            data = self._opened(data)
        if not data.isascii():
            data = data.decode(self._encoding, "replace").encode(errors="replace")
        data += b"\n" if data and not data.endswith(b"\n") else b""
        return self._parse(self._waiting + data, self.waiting_line or first_line, is_last)

    def finish(self) -> Table:
        """The row that waits, if any, now that its file has ended."""
        return self._parse(self._waiting, self.waiting_line, True)

    @property
    def is_lost(self) -> bool:
        """Whether the unread lines are of another format, or more than most titles take."""
        return len(self.unread) >= (5 if all(problem.message == _LEFT_OUT for problem in self.unread) else 2)

    def no_rows(self) -> AmissError:
        """Says why there has been no row."""
        if not self.unread:
            return AmissError(f"The input {'has only a header' if self._layout else 'is empty'}. Give rows to judge.")
        unlike = Problem(f"No row has the model's columns, {quoted(self._learned.needed)}. {_REMEDY}")
        message, line = next((problem for problem in self.unread if problem.message != _LEFT_OUT), unlike)
        return AmissError(f"The input gives no row. Line {line}: {message}" if line else message)

    def _opened(self, data: bytes) -> bytes:
        """A header that is not ASCII shows the encoding. Otherwise it is that of the model's own data."""
        line = data.partition(b"\n")[0]
        if not self._options.encoding:
            with suppress(AmissError):  # a first line that is not text is a bad line like any other
                self._encoding = detect_encoding(line, _NAME) or ("utf-8" if is_json(line) else self._encoding)
        return data.removeprefix(codecs.BOM_UTF8)

    def _parse(self, data: bytes, first_line: int, is_last: bool) -> Table:
        problems: list[Problem] = []
        start, self._waiting, self.waiting_line = 0, b"", 0
        while start < len(data) and not self._has_begun:
            if not (lines := self._first_row(data, start, is_last)):
                self._waiting, self.waiting_line, data = data[start:], first_line, b""
                break
            end = start + len(lines)
            if message := self._look_for_data(lines.decode().rstrip("\r\n")):
                problems.append(Problem(message, first_line))
                self.unread += [] if self._layout else problems[-1:]
                if len(self.unread) > _MOST_LINES_BEFORE_DATA:
                    raise self.no_rows()
            start, first_line = (start, first_line) if self._has_begun else (end, first_line + lines.count(b"\n"))
        data, footer = data[start:], list[int]()
        if is_last and self._layout and data:
            data, footer = without_footer(data, self._layout)
        table, end = self._rows(data, first_line, is_last)
        if self._layout and table.problems and (found := self._new_header(data, first_line, table.problems)):
            before = self._parse(data[: found[0]], first_line, True)
            self._layout, self._has_begun = None, False
            table = stacked([before, self._parse(data[found[0] :], found[1], is_last)])
        elif self._layout and data:
            table = self._without_waiting_row(table, data, first_line, end, is_last)
        below = [Problem("This is below the table, and left out.", first_line + data.count(b"\n") + n) for n in footer]
        table.problems = problems + table.problems + below
        return table

    def _first_row(self, data: bytes, start: int, is_last: bool) -> bytes:
        """Its lines; none if it is unfinished."""
        line = data[start : data.index(b"\n", start) + 1]
        if self._layout or b'"' not in line:
            return line
        *lines, _ = data[start:].split(b"\n", _MOST_LINES_IN_A_HEADER)
        is_last |= len(lines) == _MOST_LINES_IN_A_HEADER
        count = first_lines.first_row_length([line.decode().rstrip("\r") for line in lines], self._learned, is_last)
        return b"".join(line + b"\n" for line in lines[:count])

    def _without_waiting_row(self, table: Table, data: bytes, first_line: int, end: int, is_last: bool) -> Table:
        """`table` holds the lines before the line `end`."""
        summed, is_open = self._as_summed(table.frame()), end < first_line + data.count(b"\n")
        if is_sum := not is_open and self._sums.are_last_row_of(summed):
            table, end = without_last_row(table)
        self._sums.add(summed[: len(table)])
        if is_sum and is_last:
            table.problems.append(Problem("This is the sum of the rows above, and left out.", end))
        elif is_sum or is_open:
            self._waiting, self.waiting_line = data.split(b"\n", end - first_line)[-1], end
        return table

    def _as_summed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The first column and those of numbers, as a scan has them though the model does not need them."""
        assert self._layout
        names = [name for name in as_learned(distinct(self._layout.titles), self._learned) if name in frame]
        columns = [frame[name] for name in names if name in self._numbers or name == names[0]]
        for j, cells in enumerate(columns):
            if cells.dtype == pl.String:
                mark = self._options.decimal or self._typist.mark or "."
                columns[j] = to_numbers(cells, mark) if cells.name in self._numbers else cells.replace("", None)
        return pl.DataFrame(columns)

    def _look_for_data(self, line: str) -> str:
        """Gives the reason if the line is left out, unless it is blank, a comment or the header."""
        if self._layout:
            row, body = split_line(line, self._layout.separator), self._layout.body
            self._has_begun = not is_units(row, body)
            if not self._has_begun and body.fit(row)[1] and not body.is_comment(row) and row != self._layout.header:
                return "This is taken for a row of units, and left out."
            if len(row) == body.width + 1 and row[-1].strip() and self._has_begun:
                self._layout = first_lines.with_row_names(self._layout, row)
            return ""
        if fault := first_lines.other_format(line, self._learned):
            return fault
        header = None
        if is_json(line.encode()):
            self._has_begun = not set(self._from_json(line.encode() + b"\n", 1).names).isdisjoint(self._learned.needed)
        elif line.strip():
            header = first_lines.as_header(line, self._learned)
            self._layout = header or first_lines.as_data(line, self._learned, self._previous)
            self._has_begun = bool(self._layout and not header)
            if not self._layout:
                first_lines.refuse_other_header(line, self._learned)
        if not (self._layout or self._has_begun):
            return _LEFT_OUT if line.strip() and not line.startswith("#") else ""
        if header or self._layout is not self._previous:
            self._typist = replace(self._typist, forms={}, mark="")
        self._previous, self.unread, self._sums = None, [], Sums()
        return ""

    def _rows(self, data: bytes, first_line: int, is_last: bool) -> tuple[Table, int]:
        """Also gives the first line that it has not used."""
        if not data:
            return Table(pl.DataFrame(), _NAME, np.zeros(0, np.int64), ()), first_line
        if self._layout:
            table, count = self._from_csv(data, first_line, self._layout, is_last)
        else:
            # A key that an object lacks is a missing value.
            table, count = self._from_json(data, first_line), data.count(b"\n")
            assert table.lines is not None
            lacking = {name: pl.repeat(None, len(table.lines), eager=True) for name in self._learned.needed}
            table.content = pl.DataFrame(lacking | table.frame().to_dict())
            is_foreign = np.all([table.column(name).is_null().to_numpy() for name in self._learned.needed], axis=0)
            table.problems += [Problem("No column of the model has a value.", int(n)) for n in table.lines[is_foreign]]
        frame, needed = table.frame(), self._learned.needed
        table = self._typist.typed(replace(table, content=pl.DataFrame([frame[name] for name in needed])))
        others = [frame[name].cast(pl.String) for name in self._learned.forms if name in frame and name not in needed]
        frame = pl.DataFrame([c.cast(pl.Float64) if c.name in self._amounts else c for c in table.frame()] + others)
        return Table(frame, _NAME, table.lines, (), problems=table.problems, stamps=table.stamps), first_line + count

    def _from_csv(self, data: bytes, first_line: int, layout: Layout, is_last: bool) -> tuple[Table, int]:
        names = as_learned(distinct(layout.titles), self._learned)
        self._typist.separator = layout.separator
        self._typist.mark = self._typist.mark or table_mark(spread_rows(data, layout))
        styles = {form.style for form in (*self._typist.forms.values(), *self._learned.forms.values())}
        plain = Plain()
        if "," not in {*styles, self._options.decimal, self._typist.mark}:
            plain.dtypes = {j: pl.Float64() for j, name in enumerate(names) if name in self._amounts}
        regular = parse_regular(data, layout, plain)
        table, count = split_chunk(data, regular, first_line, layout, _NAME, is_last)
        if regular is None and end_in_rows(lines_of(data)[count:], layout.body, layout.separator):
            table, count = split_chunk(data, None, first_line, layout, _NAME)
        table.frame().columns = names
        return table, count

    def _from_json(self, data: bytes, first_line: int) -> Table:
        table, _ = split_json(data, first_line, _NAME)
        given = [column for cells in table.frame() for column in simplified(cells)]
        names = as_learned(distinct(cells.name for cells in given), self._learned)
        return replace(table, content=pl.DataFrame(dict(zip(names, given, strict=True))))

    def _new_header(self, data: bytes, first_line: int, problems: list[Problem]) -> tuple[int, int] | None:
        """Where a bad line starts that is really a header with the columns in another order, and its number."""
        lines = data.split(b"\n")
        for number in dict.fromkeys(problem.line for problem in problems if problem.line):
            layout = first_lines.as_header(lines[number - first_line].decode().rstrip("\r"), self._learned)
            if layout and not are_default(layout.titles):
                return sum(len(line) + 1 for line in lines[: number - first_line]), number
        return None
