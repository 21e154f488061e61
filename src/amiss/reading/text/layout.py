"""How a delimited file is laid out, worked out once from its first lines."""

from collections import Counter
from dataclasses import dataclass, field

from amiss.reading.table import check_cell, check_columns
from amiss.reading.text.body import Body, Row, filled
from amiss.reading.text.headers import as_names, find_header
from amiss.reading.text.rows import NO_SEPARATOR, lines_of, split_line, split_lines
from amiss.reading.values.kinds import BLANK, NUMBER, TIME, VALUES, WORD, kind_of

_FIRST_LINES = 300
_FIRST_BYTES = 200_000
_FEWEST_LINES = 30
SEPARATORS = ("\t", ";", ",", "|")
_LINES = 20
_LONGEST_LOOK = 1000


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


def find_layout(chunk: bytes, name: str, needed: list[str], separator: str = "") -> tuple[Layout, int, list[str]]:
    """Also gives the number of lines before the data, and notes on them."""
    lines = _first_lines(chunk)
    separator = separator or find_separator(lines)
    starts, rows = map(list, zip(*split_lines(lines, separator), strict=True))
    check_columns(max(map(len, rows)), name)
    check_cell(max(max(map(len, row)) for row in rows), name)
    body = Body.of(rows)
    header, start = find_header(rows, body, needed)
    starts.append(len(lines))
    above = start if header is None else header
    notes = _lines_left_out("above the table", [starts[at] for at in range(above) if filled(rows[at])])
    if header is None:
        return Layout(separator, body, [], [""] * body.width), starts[start], [*notes, "no header"]
    notes += _lines_left_out("under the header", [starts[at] for at in range(header + 1, start) if filled(rows[at])])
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


def line_span(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}–{last}"


def _has_row_names(rows: list[Row], body: Body) -> bool:
    """As R writes them. A date and a time under one name look the same."""
    firsts = [row[0].strip() for row in rows if len(row) == body.width]
    are_names = all(cell.isdigit() or kind_of(cell) in (WORD, TIME) for cell in firsts)
    return body.kinds[:2] == [TIME, TIME] or (are_names and len(set(firsts)) == len(firsts))


def _lines_left_out(where: str, indexes: list[int]) -> list[str]:
    return [f"{line_span(indexes[0] + 1, indexes[-1] + 1)} {where} left out"] if indexes else []


def _first_lines(chunk: bytes) -> list[str]:
    """Enough to reach well past any preamble. Comments do not count, so any number of them may come first."""
    end = count = 0
    while end < len(chunk) and count < _FIRST_LINES and (end < _FIRST_BYTES or count < _FEWEST_LINES):
        count += not chunk.startswith(b"#", end) or end > 5 * _FIRST_BYTES
        end = chunk.index(b"\n", end) + 1
    return lines_of(chunk[:end])


def find_separator(first_lines: list[str]) -> str:
    lines = [line for line in first_lines if line.strip() and not line.startswith("#")] or first_lines
    fitting = {mark: _of_usual_width(lines, mark) for mark in SEPARATORS if any(mark in line for line in lines)}
    most = max(map(len, fitting.values()), default=0)
    rows = {mark: sum(1 for _ in split_lines(lines, mark)) for mark in fitting}
    possible = [mark for mark, found in fitting.items() if len(found) >= max(most / 2, rows[mark] / 5)]
    if len(possible) > 1:
        return _sniffed(possible, fitting)
    if possible and possible != [","]:
        return possible[0]
    body = lines[len(lines) // 2 :][:_LINES]
    with_commas = (line for line in lines if len(split_line(line, ",")) > 1)
    are_numbers = _mostly([kind_of(line) == NUMBER for line in body]) and all(kind_of(x) == NUMBER for x in with_commas)
    if are_numbers and any(map(_is_one_cell, lines)):
        return NO_SEPARATOR
    if possible:
        is_spaced = len(_of_usual_width(lines, " ")) >= len(fitting[","]) and _spaces_read_better(body)
        return " " if is_spaced else ","
    return " " if _is_spaced(body) else NO_SEPARATOR


def _of_usual_width(lines: list[str], separator: str) -> list[str]:
    rows = [(lines[at], len(cells)) for at, cells in split_lines(lines, separator) if len(cells) > 1]
    widths = Counter(width for _, width in rows)
    # Commas and spaces within cells come in varying numbers; the others are there only to separate.
    usual = max(widths, key=widths.__getitem__, default=0)
    return [line for line, width in rows if width == usual or (separator not in ", " and widths[width] > len(rows) / 5)]


def _sniffed(possible: list[str], fitting: dict[str, list[str]]) -> str:
    import clevercsv

    likeliest = max(possible, key=lambda mark: len(fitting[mark]))
    sample = "\n".join(line[:_LONGEST_LOOK].replace("\0", "") for line in fitting[likeliest][:_LINES])
    dialect = clevercsv.Detector().detect(sample, delimiters=possible)
    return dialect.delimiter if dialect and dialect.delimiter in possible else likeliest


def _is_one_cell(line: str) -> bool:
    """Such a line shows that 1,5 and 1 500 on the others are single numbers."""
    return "," not in line and (len(line.split()) == 1 or kind_of(line) != NUMBER)


def _spaces_read_better(lines: list[str]) -> bool:
    """A wrong separator turns numbers and times into words: many short ones, or a few that swallow whole rows."""
    by_spaces, by_commas = (_words(lines, separator) for separator in " ,")
    return len(by_spaces) < len(by_commas) and _letters_and_digits(by_spaces) < _letters_and_digits(by_commas)


def _words(lines: list[str], separator: str) -> list[str]:
    return [cell for line in lines for cell in split_line(line[:_LONGEST_LOOK], separator) if kind_of(cell) == WORD]


def _letters_and_digits(words: list[str]) -> int:
    return sum(map(str.isalnum, "".join(words)))


def _is_spaced(body: list[str]) -> bool:
    """And not one column of sentences, or of dates with their times."""
    rows = [split_line(line[:_LONGEST_LOOK], " ") for line in body if kind_of(line) != TIME]
    with_values = [row for row in rows if len(row) > 1 and any(kind_of(cell) in VALUES for cell in row)]
    return min(len(with_values), len(_of_usual_width(body, " "))) > len(body) / 2


def _mostly(truths: list[bool]) -> bool:
    return sum(truths) > len(truths) / 2
