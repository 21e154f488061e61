"""The layout of a stream, from a single line and what a model learned."""

from amiss.errors import AmissError, quoted
from amiss.reading.body import Body, Row, filled, is_comment
from amiss.reading.cells import BLANK, VALUES, WORD, kind_of
from amiss.reading.headers import as_names, has_names
from amiss.reading.layout import Layout
from amiss.reading.names import are_default, folded
from amiss.reading.rows import NO_SEPARATOR, split_line
from amiss.reading.separators import SEPARATORS
from amiss.reading.table import Learned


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


def as_data(line: str, learned: Learned) -> Layout | None:
    """The layout of a stream without a header, if this line is a row of one."""
    for separator, row in _readings(line):
        for names in (list(learned.forms), learned.needed):
            body = _body([learned.forms[name].type for name in names])
            fits, misfits = body.fit(row)
            is_row = fits > misfits or set(body.kinds).isdisjoint(VALUES)
            if len(row) >= len(names) and not filled(row[len(names) :]) and is_row and not is_comment(row):
                return Layout(separator, body, [], names)
    return None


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


def has_values(line: str) -> bool:
    """Whether the line looks more like damaged data than like a title."""
    rows = [row for _, row in _readings(line) if not is_comment(row)]
    return any(sum(kind_of(cell) in VALUES for cell in row) > len(row) / 2 for row in rows)


def _readings(line: str) -> list[tuple[str, Row]]:
    marks = [mark for mark in (*SEPARATORS, " ") if mark in line.strip(" ")]
    return [(mark, split_line(line, mark)) for mark in (*marks, NO_SEPARATOR)]


def _body(types: list[str]) -> Body:
    kinds = [kind if kind in (*VALUES, BLANK) else WORD for kind in types]
    return Body(kinds, sum(kind in VALUES for kind in kinds))
