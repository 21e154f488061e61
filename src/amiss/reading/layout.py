"""How a delimited file is laid out, worked out once from its first lines."""

from dataclasses import dataclass, field

from amiss.reading.body import Body, Row, filled
from amiss.reading.cells import BLANK, TIME, WORD, kind_of
from amiss.reading.headers import as_names, find_header
from amiss.reading.limits import check_cell, check_columns
from amiss.reading.rows import lines_of, split_lines
from amiss.reading.separators import find_separator

_FIRST_LINES = 300
_FIRST_BYTES = 200_000
_FEWEST_LINES = 30


@dataclass
class Layout:
    separator: str
    body: Body
    header: Row = field(default_factory=list)
    """As written; empty if there is none."""
    titles: Row = field(default_factory=list)
    """The header's name for each column, or ""."""

    @property
    def width(self) -> int:
        return len(self.titles)


def find_layout(block: bytes, name: str, needed: list[str], separator: str = "") -> tuple[Layout, int, list[str]]:
    """Also gives the number of lines before the data, and notes on them."""
    lines = _first_lines(block)
    separator = separator or find_separator(lines)
    starts, rows = map(list, zip(*split_lines(lines, separator), strict=True))
    check_columns(max(map(len, rows)), name)
    check_cell(max(max(map(len, row)) for row in rows), name)
    body = Body.of(rows)
    header, start = find_header(rows, body, needed)
    starts.append(len(lines))
    above = start if header is None else header
    notes = _left_out("above the table", [starts[at] for at in range(above) if filled(rows[at])])
    if header is None:
        return Layout(separator, body, [], [""] * body.width), starts[start], [*notes, "no header"]
    notes += _left_out("under the header", [starts[at] for at in range(header + 1, start) if filled(rows[at])])
    titles = titles_of(as_names(rows[header], body), rows[start:], body)
    if len(titles) > len(rows[header]) and not titles[0] and rows[header][0]:
        notes.append("the header has no name for the first column")
    return Layout(separator, body, rows[header], titles), starts[start], notes


def titles_of(header: Row, rows: list[Row], body: Body) -> Row:
    """A name or "" for each column, where the header is wider or narrower than the rows."""
    names = [name.strip() for name in header]
    if len(names) == body.width - 1 and body.kinds[-1] != BLANK and _has_row_names(rows, body):
        return ["", *names]
    while len(names) > body.width and not names[-1]:
        names.pop()
    return names + [""] * (body.width - len(names))


def span(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}–{last}"


def _has_row_names(rows: list[Row], body: Body) -> bool:
    """As R writes them. A date and a time under one name look the same."""
    firsts = [row[0].strip() for row in rows if len(row) == body.width]
    are_names = all(cell.isdigit() or kind_of(cell) in (WORD, TIME) for cell in firsts)
    return body.kinds[:2] == [TIME, TIME] or (are_names and len(set(firsts)) == len(firsts))


def _left_out(where: str, indexes: list[int]) -> list[str]:
    return [f"{span(indexes[0] + 1, indexes[-1] + 1)} {where} left out"] if indexes else []


def _first_lines(block: bytes) -> list[str]:
    """Enough to reach well past any preamble. Comments do not count, so any number of them may come first."""
    end = count = 0
    while end < len(block) and count < _FIRST_LINES and (end < _FIRST_BYTES or count < _FEWEST_LINES):
        count += not block.startswith(b"#", end) or end > 5 * _FIRST_BYTES
        end = block.index(b"\n", end) + 1
    return lines_of(block[:end])
