"""The fast way through a block: one parse by polars, trusted only if every line is one row of the full width."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from amiss.reading.escapes import with_doubled_quotes
from amiss.reading.layout import Layout
from amiss.reading.numbers import OTHER_MARK
from amiss.reading.rows import leaves_open
from amiss.reading.text import count_of


@dataclass
class Plain:
    """The columns that polars can parse as numbers itself, and what it must know to do so."""

    dtypes: dict[int, pl.DataType] = field(default_factory=dict)
    mark: str = "."
    markers: list[str] = field(default_factory=list)
    """What stands for a missing value in them."""
    grouped: list[int] = field(default_factory=list)
    """Those that have the other mark between their thousands."""


def parse_regular(block: bytes, layout: Layout, plain: Plain) -> pl.DataFrame | None:
    """Its columns are named by position. If a plain column holds something else, all come as text."""
    is_quoted = b'"' in block
    if is_quoted:
        block = with_doubled_quotes(block)
        last_line = block[block.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace")
        if layout.separator == " " or leaves_open(last_line, layout.separator):
            return None
    block = _squeezed(block) if layout.separator == " " else block
    frame = _parsed(block, layout, plain, is_quoted)
    if frame is None and plain.dtypes:
        frame = _parsed(block, layout, Plain(), is_quoted)
    if frame is None or (is_quoted and len(frame) != count_of(b"\n", block)):
        return None
    if frame[:, -1].has_nulls() and not _is_full_width(block, frame[:, -1], layout, is_quoted):
        return None
    text = [cells for cells in frame if cells.dtype == pl.String]
    if layout.body.has_comments and frame.dtypes[0] == pl.String and text[0].str.starts_with("#").any():
        return None
    if is_quoted and any(cells.str.starts_with(' "').any() for cells in text):
        return None
    return pl.DataFrame([c.fill_nan(None) if c.dtype == pl.Float64 and math.isnan(c.sum()) else c for c in frame])


def _parsed(block: bytes, layout: Layout, plain: Plain, is_quoted: bool) -> pl.DataFrame | None:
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
            frame = parse(block)
            return None if plain.mark == "," and _has_points_in_numbers(block, frame) else frame
        frame = parse(_ungrouped(block, OTHER_MARK[plain.mark]))
        # What looks like thousands in any other column may be none.
        others = [j for j in range(layout.width) if j not in plain.grouped]
        written = parse(block, others) if others else pl.DataFrame()
        is_sure = all(cells.dtype == pl.String or cells.equals(frame[cells.name]) for cells in written)
        return frame.with_columns(written) if is_sure else None
    except (pl.exceptions.PolarsError, OSError):
        return None


def _has_points_in_numbers(block: bytes, frame: pl.DataFrame) -> bool:
    """Told of decimal commas, polars still takes the point of 1.250 for a decimal mark."""
    if b"." not in block or pl.Float64 not in frame.dtypes:
        return False
    text = (cells.str.join().cast(pl.Binary).item() for cells in frame if cells.dtype == pl.String)
    return count_of(b".", block) > sum(count_of(b".", joined) for joined in text)


def _ungrouped(block: bytes, mark: str) -> bytes:
    """Without each `mark` that has one to three digits before it and just three after it."""
    padded = np.frombuffer(b"    " + block + b"    ", np.uint8)
    kept, step = [], 1 << 17
    for start in range(0, len(block), step):
        part = padded[start : start + step + 8]
        digit, size = part - np.uint8(48) < 10, len(part) - 8
        d = [digit[shift : shift + size] for shift in range(9)]
        groups = (part[4:-4] == ord(mark)) & d[3] & d[5] & d[6] & d[7] & ~d[8] & ~(d[0] & d[1] & d[2])
        groups &= d[2] | (part[3:-5] != 48)
        # 0xFF is in no UTF-8, and deleting one value is far faster than indexing by a mask.
        kept.append((part[4:-4] | groups.view(np.uint8) * np.uint8(255)).tobytes().translate(None, b"\xff"))
    return b"".join(kept)


def _squeezed(block: bytes) -> bytes:
    """Cells that are separated by any run of blanks, with one space between them."""
    block = block.replace(b"\t", b" ").replace(b"\r", b"")
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")


def _is_full_width(block: bytes, last: pl.Series, layout: Layout, is_quoted: bool) -> bool:
    """polars fills a short line up with nulls, so only a count of the separators shows one."""
    separator, between = layout.separator, layout.width - 1
    if not is_quoted and count_of(separator.encode(), block) == len(last) * between:
        return True
    lines = pl.Series(block.decode().split("\n")).head(len(last)).filter(last.is_null())
    bare = lines.str.strip_chars_end("\r").str.replace_all('"[^"]*"', "x")
    return ((bare.str.count_matches(separator, literal=True) == between) | (bare == "")).all()
