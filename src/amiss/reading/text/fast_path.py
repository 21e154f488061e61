"""The fast way through a chunk: one parse by polars, trusted only if every line is one row of the full width."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from amiss.reading.text.body import Row
from amiss.reading.text.chunks import count_of
from amiss.reading.text.layout import Layout
from amiss.reading.text.rows import leaves_open, lines_of, split_line, with_doubled_quotes
from amiss.reading.values.inference import TypeInference
from amiss.reading.values.kinds import IS_PADDED, NUMBER, kind_of
from amiss.reading.values.numbers import OTHER_MARK, decimal_mark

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


@dataclass
class Plain:
    """The columns that polars can parse as numbers itself, and what it must know to do so."""

    dtypes: dict[int, pl.DataType] = field(default_factory=dict)
    mark: str = "."
    markers: list[str] = field(default_factory=list)
    """What stands for a missing value in them."""
    grouped: list[int] = field(default_factory=list)
    """Those that have the other mark between their thousands."""


def parse_regular(chunk: bytes, layout: Layout, plain: Plain) -> pl.DataFrame | None:
    """Its columns are named by position. If a plain column holds something else, all come as text."""
    is_quoted = b'"' in chunk
    if is_quoted:
        chunk = with_doubled_quotes(chunk)
        last_line = chunk[chunk.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace")
        if layout.separator == " " or leaves_open(last_line, layout.separator):
            return None
    chunk = _squeezed(chunk) if layout.separator == " " else chunk
    frame = _parsed(chunk, layout, plain, is_quoted)
    if frame is None and plain.dtypes:
        frame = _parsed(chunk, layout, Plain(), is_quoted)
    if frame is None or (is_quoted and len(frame) != count_of(b"\n", chunk)):
        return None
    if frame[:, -1].has_nulls() and not _is_full_width(chunk, frame[:, -1], layout, is_quoted):
        return None
    text = [cells for cells in frame if cells.dtype == pl.String]
    if layout.body.has_comments and frame.dtypes[0] == pl.String and text[0].str.starts_with("#").any():
        return None
    if is_quoted and any(cells.str.starts_with(' "').any() for cells in text):
        return None
    return pl.DataFrame([c.fill_nan(None) if c.dtype == pl.Float64 and math.isnan(c.sum()) else c for c in frame])


def _parsed(chunk: bytes, layout: Layout, plain: Plain, is_quoted: bool) -> pl.DataFrame | None:
    schema = {str(j): plain.dtypes.get(j, pl.String()) for j in range(layout.width)}

    def parse(data: bytes, columns: list[int] | None = None) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            columns=columns,
            separator=layout.separator,
            quote_char='"' if is_quoted else None,
            schema=schema,
            decimal_comma=plain.mark == ",",
            null_values=plain.markers or None,
        )

    try:
        if not plain.grouped:
            frame = parse(chunk)
            return None if plain.mark == "," and _has_points_in_numbers(chunk, frame) else frame
        frame = parse(_ungrouped(chunk, OTHER_MARK[plain.mark]))
        # What looks like thousands in any other column may be none.
        others = [j for j in range(layout.width) if j not in plain.grouped]
        written = parse(chunk, others) if others else pl.DataFrame()
        is_sure = all(cells.dtype == pl.String or cells.equals(frame[cells.name]) for cells in written)
        return frame.with_columns(written) if is_sure else None
    except (pl.exceptions.PolarsError, OSError):
        return None


def _has_points_in_numbers(chunk: bytes, frame: pl.DataFrame) -> bool:
    """Told of decimal commas, polars still takes the point of 1.250 for a decimal mark."""
    if b"." not in chunk or pl.Float64 not in frame.dtypes:
        return False
    text = (cells.str.join().cast(pl.Binary).item() for cells in frame if cells.dtype == pl.String)
    return count_of(b".", chunk) > sum(count_of(b".", joined) for joined in text)


def _ungrouped(chunk: bytes, mark: str) -> bytes:
    """Without each `mark` that has one to three digits before it and just three after it."""
    padded = np.frombuffer(b"    " + chunk + b"    ", np.uint8)
    kept, step = [], 1 << 17
    for start in range(0, len(chunk), step):
        part = padded[start : start + step + 8]
        digit, size = part - np.uint8(48) < 10, len(part) - 8
        d = [digit[shift : shift + size] for shift in range(9)]
        groups = (part[4:-4] == ord(mark)) & d[3] & d[5] & d[6] & d[7] & ~d[8] & ~(d[0] & d[1] & d[2])
        groups &= d[2] | (part[3:-5] != 48)
        # 0xFF is in no UTF-8, and deleting one value is far faster than indexing by a mask.
        kept.append((part[4:-4] | groups.view(np.uint8) * np.uint8(255)).tobytes().translate(None, b"\xff"))
    return b"".join(kept)


def _squeezed(chunk: bytes) -> bytes:
    """Cells that are separated by any run of blanks, with one space between them."""
    chunk = chunk.replace(b"\t", b" ").replace(b"\r", b"")
    while b"  " in chunk:
        chunk = chunk.replace(b"  ", b" ")
    return chunk.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")


def _is_full_width(chunk: bytes, last: pl.Series, layout: Layout, is_quoted: bool) -> bool:
    """polars fills a short line up with nulls, so only a count of the separators shows one."""
    separator, between = layout.separator, layout.width - 1
    if not is_quoted and count_of(separator.encode(), chunk) == len(last) * between:
        return True
    lines = pl.Series(chunk.decode().split("\n")).head(len(last)).filter(last.is_null())
    bare = lines.str.strip_chars_end("\r").str.replace_all('"[^"]*"', "x")
    return ((bare.str.count_matches(separator, literal=True) == between) | (bare == "")).all()


def spread_rows(chunk: bytes, layout: Layout) -> list[Row]:
    count = max(5, min(300, _MOST_CELLS // layout.width))
    starts = {chunk.rfind(b"\n", 0, (len(chunk) - 1) * at // count) + 1 for at in range(count + 1)} if chunk else ()
    lines = lines_of(b"".join(chunk[start : chunk.index(b"\n", start) + 1] for start in sorted(starts)))
    return [row for line in lines if len(row := split_line(line, layout.separator)) == layout.width]


def table_mark(rows: list[Row]) -> str:
    marked = [cell for row in rows[:: len(rows) // 60 + 1] for cell in row if "," in cell or "." in cell]
    return decimal_mark(pl.Series([cell for cell in marked if kind_of(cell) == NUMBER], dtype=pl.String))


def find_plain(rows: list[Row], names: list[str], inference: TypeInference) -> Plain:
    mark = inference.options.decimal or inference.mark or ("." if inference.separator == "," else "")
    plain = Plain(mark=mark or ".")
    columns = [set(column) for column in zip(*rows, strict=True)]
    seen = set[str]().union(*columns)
    has_codes = any(len(cell) == 2 and cell.isupper() for cell in seen - {"NA"})
    markers = seen & (_MARKERS if has_codes else _MARKERS | {"NA"})
    for j, cells in enumerate(columns):
        if inference.expected_type(names[j]) not in ("", NUMBER) or any(map(IS_PADDED, map(str.strip, cells))):
            continue
        written = text = "".join(f"{cell}\n" for cell in cells - markers if cell.strip())
        if mark and OTHER_MARK[mark] != inference.separator and OTHER_MARK[mark] in text:
            # Beside fractions, only a cell with both marks shows that the other one groups thousands.
            if mark in text and not _BOTH_MARKS.search(text):
                continue
            text = _GROUP[mark].sub("", text)
        if _ARE_WHOLE(text) or (mark and _ARE_DECIMAL[mark](text)):
            plain.dtypes[j] = pl.Int64() if _ARE_WHOLE(text) else pl.Float64()
            plain.grouped += [j] * (text != written)
            plain.markers += sorted(cells & markers - set(plain.markers))
    return plain
