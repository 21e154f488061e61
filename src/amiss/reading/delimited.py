"""Delimited text: a layout from the first block, then every block by that layout."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import polars as pl

from amiss.reading.cells import NUMBER
from amiss.reading.layout import Layout, find_layout, span
from amiss.reading.limits import at_most
from amiss.reading.names import as_learned, distinct
from amiss.reading.other_rows import Sums, without_footer
from amiss.reading.overlapping import made_ahead, mapped_ahead
from amiss.reading.plain import find_plain, spread_rows, table_mark
from amiss.reading.regular import Plain, parse_regular
from amiss.reading.splitting import split_block
from amiss.reading.table import Form, Learned, Problem, ReadOptions, Table
from amiss.reading.typist import Typist


class _Parsed(NamedTuple):
    block: bytes
    is_last: bool
    rows: bytes
    """The block without its footer."""
    frame: pl.DataFrame | None
    """What `parse_regular` made of the rows."""
    footer: list[int]


def read_delimited(
    blocks: Iterator[tuple[bytes, bool]], name: str, options: ReadOptions, separator: str = ""
) -> Iterator[Table]:
    """`blocks` are those of `Text.blocks`."""
    first, is_last = next(blocks)
    layout, skipped, notes = find_layout(first, name, options.learned.needed, separator)
    first = first.split(b"\n", skipped)[-1]
    rows = spread_rows(first, layout)
    typist = Typist(options, layout.separator, table_mark(rows))
    used = [j for j, title in enumerate(layout.titles) if title or any(row[j].strip() for row in rows)]
    names = _names(layout, used, options.learned)
    plain = find_plain(rows, [names.get(j, "") for j in range(layout.width)], typist)
    blocks = chain(iter([(first, is_last)]), blocks if is_last else made_ahead(blocks))
    parse = partial(_parsed, layout, plain)
    parsed = map(parse, blocks) if is_last else mapped_ahead(parse, blocks)
    del first
    sums = Sums()
    for number, (table, is_last) in enumerate(_split(parsed, parse, skipped + 1, layout, name)):
        frame = table.frame()
        if not number:
            used = [j for j, title in enumerate(layout.titles) if title or _first_filled(frame[:, j]) is not None]
            names = _names(layout, used, options.learned)
            fractional = [names[j] for j, dtype in plain.dtypes.items() if dtype == pl.Float64 and j in names]
            typist.forms |= {column: Form(NUMBER, plain.mark) for column in fractional}
            typist.forms |= {names[j]: Form(NUMBER) for j in plain.dtypes if j in names and names[j] not in fractional}
            table.notes[:0] = notes + ["decimal commas"] * (plain.mark == "," and bool(fractional))
        table.problems = at_most(table.problems) + _beside_the_table(table, names)
        table.content = pl.DataFrame([frame[:, j].alias(column) for j, column in names.items()])
        table = typist.typed(table)
        table.content = table.frame().cast(dict.fromkeys(fractional, pl.Float64))
        if is_last:
            sums.leave_out_of(table)
        else:
            sums.add(table.frame())
        yield table


def _parsed(layout: Layout, plain: Plain, given: tuple[bytes, bool]) -> _Parsed:
    block, is_last = given
    rows, footer = without_footer(block, layout) if is_last else (block, [])
    return _Parsed(block, is_last, rows, parse_regular(rows, layout, plain), footer)


def _split(
    blocks: Iterator[_Parsed], parse: Callable[[tuple[bytes, bool]], _Parsed], line: int, layout: Layout, name: str
) -> Iterator[tuple[Table, bool]]:
    """A row that a block leaves unfinished is carried over to the next, which is then parsed again."""
    carried = b""
    for parsed in blocks:
        block, is_last, rows, frame, footer = parse((carried + parsed.block, parsed.is_last)) if carried else parsed
        table, count = split_block(rows, frame, line, layout, name, is_last)
        carried = block.split(b"\n", count)[-1] if frame is None else b""
        line += count
        if footer:
            table.notes.append(f"{span(line + footer[0], line + footer[-1])} below the table left out")
        if count or is_last:
            yield table, is_last


def _names(layout: Layout, used: list[int], learned: Learned) -> dict[int, str]:
    """By position. A column with neither a name nor a value is no column, unless a model counts on it."""
    if not layout.header and len(used) != len(learned.forms) and 0 <= layout.width - len(learned.forms) <= 1:
        used = list(range(max(len(learned.forms), max(used, default=0) + 1)))
    return dict(zip(used, as_learned(distinct(layout.titles[j] for j in used), learned), strict=True))


def _first_filled(cells: pl.Series) -> int | None:
    present = cells.str.strip_chars() != "" if cells.dtype == pl.String else cells.is_not_null()
    return next(iter(present.arg_true().head(1)), None)


def _beside_the_table(table: Table, names: dict[int, str]) -> list[Problem]:
    assert table.lines is not None
    rows = {j: _first_filled(cells) for j, cells in enumerate(table.frame()) if j not in names}
    return [
        Problem(f"Column {j + 1} has no name and was empty until here, so it is left out.", int(table.lines[row]))
        for j, row in rows.items()
        if row is not None
    ]
