"""Which columns of a delimited file are plain numbers, going by lines from all over its first block."""

import re

import polars as pl

from amiss.reading.body import Row
from amiss.reading.cells import NUMBER, kind_of
from amiss.reading.forms import IS_PADDED
from amiss.reading.layout import Layout
from amiss.reading.numbers import OTHER_MARK, decimal_mark
from amiss.reading.regular import Plain
from amiss.reading.rows import lines_of, split_line
from amiss.reading.typist import Typist

_MOST_CELLS = 12_000
_ARE_WHOLE = re.compile(r"(?: *-?\d{1,18}\n)+", re.ASCII).fullmatch
_ARE_DECIMAL = {
    mark: re.compile(rf"(?: *[-+]?(?:\d{{1,18}}(?:\{mark}\d*)?|\{mark}\d+)(?:[eE][-+]?\d+)?\n)+", re.ASCII).fullmatch
    for mark in OTHER_MARK
}
_GROUP = {mark: re.compile(rf"(?<=\d)(?<!\d{{4}})(?<!\b0)\{other}(?=\d{{3}}\b)") for mark, other in OTHER_MARK.items()}
_BOTH_MARKS = re.compile(r"[.,]\d{3}[.,]")
# polars applies these to every column, so they are those that stand for a missing value among words too.
_MARKERS = {"?", "n/a", "N/A", "NaN", "nan", "NAN", "null", "NULL", "***", "#N/A", "-", "\\N"}


def spread_rows(block: bytes, layout: Layout) -> list[Row]:
    count = max(5, min(300, _MOST_CELLS // layout.width))
    starts = {block.rfind(b"\n", 0, (len(block) - 1) * at // count) + 1 for at in range(count + 1)} if block else ()
    lines = lines_of(b"".join(block[start : block.index(b"\n", start) + 1] for start in sorted(starts)))
    return [row for line in lines if len(row := split_line(line, layout.separator)) == layout.width]


def table_mark(rows: list[Row]) -> str:
    marked = [cell for row in rows[:: len(rows) // 60 + 1] for cell in row if "," in cell or "." in cell]
    return decimal_mark(pl.Series([cell for cell in marked if kind_of(cell) == NUMBER], dtype=pl.String))


def find_plain(rows: list[Row], names: list[str], typist: Typist) -> Plain:
    mark = typist.options.decimal or typist.mark or ("." if typist.separator == "," else "")
    plain = Plain(mark=mark or ".")
    columns = [set(column) for column in zip(*rows, strict=True)]
    seen = set[str]().union(*columns)
    has_codes = any(len(cell) == 2 and cell.isupper() for cell in seen - {"NA"})
    markers = seen & (_MARKERS if has_codes else _MARKERS | {"NA"})
    for j, cells in enumerate(columns):
        if typist.expected_type(names[j]) not in ("", NUMBER) or any(map(IS_PADDED, map(str.strip, cells))):
            continue
        written = text = "".join(f"{cell}\n" for cell in cells - markers if cell.strip())
        if mark and OTHER_MARK[mark] != typist.separator and OTHER_MARK[mark] in text:
            # Beside fractions, only a cell with both marks shows that the other one groups thousands.
            if mark in text and not _BOTH_MARKS.search(text):
                continue
            text = _GROUP[mark].sub("", text)
        if _ARE_WHOLE(text) or (mark and _ARE_DECIMAL[mark](text)):
            plain.dtypes[j] = pl.Int64() if _ARE_WHOLE(text) else pl.Float64()
            plain.grouped += [j] * (text != written)
            plain.markers += sorted(cells & markers - set(plain.markers))
    return plain
