"""The layout of a stream, from a single line and what a model learned."""

import codecs
import re

from amiss.errors import AmissError, quoted
from amiss.reading.formats.json_lines import is_json
from amiss.reading.names import are_default, folded
from amiss.reading.table import Learned
from amiss.reading.text.body import Body, Row, filled, is_comment
from amiss.reading.text.headers import as_names, has_names
from amiss.reading.text.layout import SEPARATORS, Layout
from amiss.reading.text.rows import NO_SEPARATOR, leaves_open, split_line, split_lines
from amiss.reading.values.kinds import BLANK, VALUES, WORD, kind_of

# How content that cannot be read a line at a time starts, and what to say of it.
_SCAN = "Give CSV or JSON Lines, or use amiss scan."
_NOT_LINES = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Unpack it into a pipe, or use amiss scan.",
    rb"PAR1[\0-\x08\x0e-\x1f]": f"Parquet. {_SCAN}",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": f"a workbook or a zip file. {_SCAN}",
    rb"\x93NUMPY|SQLite format 3\0|ARROW1\0": f"a binary file. {_SCAN}",
    rb"\xff\xfe|\xfe\xff|\0[^\0]\0|[^\0]\0[^\0]\0": "UTF-16. Convert it, as with iconv -t UTF-8.",
    rb"\s*\[\s*\{": "one JSON array. Give one object a line, as jq -c '.[]' does.",
    rb"[^\r\n]*\r[^\r\n]+\r[^\r\n]": "made of lines that end in a return alone. Convert it, as with tr '\\r' '\\n'.",
}


def require_lines(start: bytes) -> None:
    for pattern, what in _NOT_LINES.items():
        if re.match(pattern, start.removeprefix(codecs.BOM_UTF8)):
            raise AmissError(f"The input is {what}")


def first_row_length(lines: list[str], learned: Learned, is_last: bool) -> int:
    """In lines, since a quoted cell may span several. It is 0 if the next lines may complete the row."""
    marks = [mark for mark in SEPARATORS if leaves_open(lines[0], mark)]
    if not marks or is_json(lines[0].encode()):
        return 1
    is_last = is_last or any(_fits_wholly(line, learned) for line in lines[1:])
    rows = [next(split_lines(lines, mark, is_last=is_last), (0, []))[1] for mark in marks]
    return 1 + max("".join(row).count("\n") for row in rows) if all(rows) else 0


def as_header(line: str, learned: Learned) -> Layout | None:
    """The layout that this line is the header of. Where the model has no names, any row of words will do."""
    known = {folded(name): form.type for name, form in learned.forms.items()}
    for separator, row in _readings(line):
        names = [name.strip() for name in as_names(row, Body([""] * (len(row) - (separator == " "))))]
        kinds = [known.get(folded(name), BLANK) for name in names]
        if has_names(names, learned.needed):
            return Layout(separator, _body(kinds), row, names)
        is_words = len(names) == len(known) and all(kind_of(name) == WORD for name in names)
        if are_default(list(known)) and is_words and not set(known.values()).isdisjoint(VALUES) and len(names) > 1:
            return Layout(separator, _body(list(known.values())), row, list(known))
    return None


def as_data(line: str, learned: Learned, previous: Layout | None = None) -> Layout | None:
    """The layout of a stream without a header, if this line is a row of one. That of the file before it holds on."""
    if previous and (previous.separator in line or previous.width == 1):
        return previous if _is_row(split_line(line, previous.separator), previous.body) else None
    for separator, row in _readings(line):
        for names in (list(learned.forms), learned.needed):
            if _is_row(row, body := _body([learned.forms[name].type for name in names])):
                return Layout(separator, body, [], names)
    return None


def other_format(line: str, learned: Learned) -> str:
    """What is wrong, if the line is of a kind that is often taken for CSV or JSON Lines."""
    if line.strip() in ("{", "["):
        return "This is JSON over several lines. Give one object a line, as jq -c does."
    topic, _, rest = line.partition(" ")
    is_topic = kind_of(topic) == WORD and not is_json(line.encode()) and not {*SEPARATORS, "#"} & set(topic)
    if is_topic and (is_json(rest.encode()) or (_fits_wholly(rest, learned) and not _fits_wholly(line, learned))):
        return f"This starts with {topic!r}, as a line of mosquitto_sub -v does. Give the rows alone."
    return ""


def with_row_names(layout: Layout, row: Row) -> Layout:
    """If the first row, one cell too long, fits the header only when shifted, its first cell is the row's name."""
    shifted = Body([WORD, *layout.body.kinds], layout.body.usual_values)
    if layout.body.fit(row)[1] and not shifted.fit(row)[1]:
        return Layout(layout.separator, shifted, layout.header, ["", *layout.titles])
    return layout


def refuse_other_header(line: str, learned: Learned) -> None:
    """A header with some of the model's columns, but not all, would leave every line after it unread."""
    for separator, row in _readings(line):
        names = set(map(folded, row))
        absent = [name for name in learned.needed if folded(name) not in names]
        is_header = separator in SEPARATORS and not is_comment(row) and all(kind_of(c) not in VALUES for c in row)
        if is_header and len(absent) < len(learned.needed):
            raise AmissError(f"The header lacks {quoted(absent)}. Give every column that the model was fitted on.")


def _is_row(row: Row, body: Body) -> bool:
    fits, misfits = body.fit(row)
    has_values = fits > misfits or set(body.kinds).isdisjoint(VALUES)
    return len(row) >= body.width and not filled(row[body.width :]) and has_values and not is_comment(row)


def _fits_wholly(line: str, learned: Learned) -> bool:
    layout = as_header(line, learned) or as_data(line, learned)
    return bool(layout and (layout.header or not layout.body.fit(split_line(line, layout.separator))[1]))


def _readings(line: str) -> list[tuple[str, Row]]:
    marks = [mark for mark in (*SEPARATORS, " ") if mark in line.strip(" ")]
    return [(mark, split_line(line, mark)) for mark in (*marks, NO_SEPARATOR)]


def _body(types: list[str]) -> Body:
    kinds = [kind if kind in (*VALUES, BLANK) else WORD for kind in types]
    return Body(kinds, sum(kind in VALUES for kind in kinds))
