"""CSV or JSON Lines as they arrive, read by what a model learned."""

import codecs
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from amiss.errors import AmissError, quoted
from amiss.reading import first_lines
from amiss.reading.body import Body
from amiss.reading.cells import NUMBER
from amiss.reading.headers import is_units
from amiss.reading.joining import stacked
from amiss.reading.json_lines import is_json, split_json
from amiss.reading.layout import Layout
from amiss.reading.names import are_default, as_learned, distinct
from amiss.reading.objects import simplified
from amiss.reading.regular import Plain, parse_regular
from amiss.reading.rows import split_line
from amiss.reading.splitting import split_block
from amiss.reading.table import Form, Problem, ReadOptions, Table
from amiss.reading.text import detect_encoding, known_encoding
from amiss.reading.typist import Typist

_NAME = "the stream"
_MOST_LINES_BEFORE_DATA = 1000


class LineParser:
    """A bad line is left out, and is one of the table's problems. Line 1 starts a new file."""

    def __init__(self, options: ReadOptions, state: dict[str, Any] | None = None) -> None:
        self._options, self._learned = options, options.learned
        self._restore(state or {})

    @property
    def state(self) -> dict[str, Any]:
        """Plain data, from which another parser can go on in the middle of the file."""
        return {
            "layout": self._layout and asdict(self._layout),  # JSON has none
            "has_begun": self._has_begun,
            "encoding": self._encoding,
            "forms": {name: asdict(form) for name, form in self._typist.forms.items()},
        }

    def parse(self, data: bytes, first_line: int) -> Table:
        """`data` is whole lines. Columns that the model knows but does not need come as text."""
        if first_line == 1:
            self._restore({})
            data = self._opened(data)
        if not data.isascii():
            data = data.decode(self._encoding, "replace").encode(errors="replace")
        return self._parse(data if data.endswith(b"\n") or not data else data + b"\n", first_line)

    def _restore(self, state: dict[str, Any]) -> None:
        layout = state.get("layout")
        self._layout = Layout(**{**layout, "body": Body(**layout["body"])}) if layout else None
        self._has_begun = state.get("has_begun", False)
        self._encoding = known_encoding(state.get("encoding") or self._options.encoding or self._learned.encoding)
        self._encoding = "utf-8" if self._encoding.startswith("utf") else self._encoding
        forms = {name: Form(**form) for name, form in state.get("forms", {}).items()}
        self._typist = Typist(self._options, forms=forms, most_problems=None)

    def _opened(self, data: bytes) -> bytes:
        """A header that is not ASCII shows the encoding. Otherwise it is that of the model's own data."""
        line = data.partition(b"\n")[0]
        if b"\0" in line[:4] or line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise AmissError("UTF-16 cannot be read a line at a time. Convert it, as with iconv -t UTF-8.")
        if not self._options.encoding:
            with suppress(AmissError):  # a first line that is not text is a bad line like any other
                self._encoding = detect_encoding(line, _NAME) or ("utf-8" if is_json(line) else self._encoding)
        return data.removeprefix(codecs.BOM_UTF8)

    def _parse(self, data: bytes, first_line: int) -> Table:
        problems: list[Problem] = []
        start = 0
        while start < len(data) and not self._has_begun:
            end = data.index(b"\n", start) + 1
            self._look_for_data(data[start:end].decode().rstrip("\r\n"), first_line, problems)
            start, first_line = (start, first_line) if self._has_begun else (end, first_line + 1)
        data = data[start:]
        table = self._rows(data, first_line) if data else Table(pl.DataFrame(), _NAME, np.zeros(0, np.int64), ())
        if self._layout and table.problems and (found := self._new_header(data, first_line, table.problems)):
            before = self._parse(data[: found[0]], first_line)
            self._layout, self._has_begun = None, False
            table = stacked([before, self._parse(data[found[0] :], found[1])])
        table.problems[:0] = problems
        return table

    def _look_for_data(self, line: str, number: int, problems: list[Problem]) -> None:
        if self._layout:
            row, body = split_line(line, self._layout.separator), self._layout.body
            self._has_begun = not is_units(row, body)
            if not self._has_begun and body.fit(row)[1] and not body.is_comment(row) and row != self._layout.header:
                problems.append(Problem("This is taken for a row of units, and left out.", number))
            elif len(row) == body.width + 1 and row[-1].strip() and self._has_begun:
                self._layout = first_lines.with_row_names(self._layout, row)
        elif is_json(line.encode()):
            self._has_begun = True
        elif line.strip():
            self._layout = first_lines.as_header(line, self._learned) or first_lines.as_data(line, self._learned)
            self._has_begun = bool(self._layout and not self._layout.header)
            if not self._layout:
                first_lines.refuse_other_header(line, self._learned)
                if first_lines.has_values(line):
                    problems.append(Problem("This is not a row of the model's columns.", number))
        if not self._has_begun and number > _MOST_LINES_BEFORE_DATA:
            raise AmissError(f"No line has the model's columns, {quoted(self._learned.needed)}. Check the stream.")

    def _rows(self, data: bytes, first_line: int) -> Table:
        table = (
            self._from_json(data, first_line)
            if self._layout is None
            else self._from_csv(data, first_line, self._layout)
        )
        frame, needed = table.frame(), self._learned.needed
        table = self._typist.typed(replace(table, content=pl.DataFrame([frame[name] for name in needed])))
        others = [frame[name].cast(pl.String) for name in self._learned.forms if name in frame and name not in needed]
        numbers = {name: pl.Float64 for name in needed if self._learned.forms[name].type == NUMBER}
        frame = pl.DataFrame([c.cast(pl.Float64) if c.name in numbers else c for c in table.frame()] + others)
        first_of_line = {problem.line or problem.message: problem for problem in reversed(table.problems)}
        assert table.lines is not None
        kept = ~np.isin(table.lines, [problem.line for problem in table.problems if problem.line])
        problems = list(reversed(first_of_line.values()))
        return Table(frame if kept.all() else frame.filter(kept), _NAME, table.lines[kept], (), problems=problems)

    def _from_csv(self, data: bytes, first_line: int, layout: Layout) -> Table:
        names = as_learned(distinct(layout.titles), self._learned)
        styles = {form.style for form in (*self._typist.forms.values(), *self._learned.forms.values())}
        plain = Plain()
        if "," not in {*styles, self._options.decimal}:
            numbers = {name for name in self._learned.needed if self._learned.forms[name].type == NUMBER}
            plain.dtypes = {j: pl.Float64() for j, name in enumerate(names) if name in numbers}
        self._typist.separator = layout.separator
        table, _ = split_block(data, parse_regular(data, layout, plain), first_line, layout, _NAME)
        table.frame().columns = names
        return table

    def _from_json(self, data: bytes, first_line: int) -> Table:
        """A key that an object lacks is a missing value, unless it lacks them all."""
        table, _ = split_json(data, first_line, _NAME)
        assert table.lines is not None
        given = [column for cells in table.frame() for column in simplified(cells)]
        names = as_learned(distinct(cells.name for cells in given), self._learned)
        columns = {name: pl.repeat(None, len(table), eager=True) for name in self._learned.needed}
        table.content = pl.DataFrame(columns | dict(zip(names, given, strict=True)))
        is_foreign = np.all([table.column(name).is_null().to_numpy() for name in self._learned.needed], axis=0)
        table.problems += [Problem("None of the model's columns has a value.", int(n)) for n in table.lines[is_foreign]]
        return table

    def _new_header(self, data: bytes, first_line: int, problems: list[Problem]) -> tuple[int, int] | None:
        """Where a bad line starts that is really a header with the columns in another order, and its number."""
        lines = data.split(b"\n")
        for number in (problem.line for problem in problems if problem.line):
            layout = first_lines.as_header(lines[number - first_line].decode().rstrip("\r"), self._learned)
            if layout and not are_default(layout.titles):
                return sum(len(line) + 1 for line in lines[: number - first_line]), number
        return None
