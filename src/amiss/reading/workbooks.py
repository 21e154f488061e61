"""xlsx, xls and ods. A sheet is written out as CSV, so that titles, totals and types are found in one way."""

import io
import re
import zipfile
from collections.abc import Iterator

import polars as pl

from amiss.errors import AmissError, quoted, unknown
from amiss.reading.delimited import read_delimited
from amiss.reading.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS, check_columns
from amiss.reading.names import folded
from amiss.reading.table import ReadOptions, Table

ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def read_workbook(data: bytes, name: str, options: ReadOptions) -> Iterator[Table]:
    import fastexcel

    if data.startswith(ZIP):
        _check_size(data, name)
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names

        def cells(sheet: str, dtype: "fastexcel.DType") -> pl.DataFrame:
            return pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))

        candidates = names if options.sheet is None else [_named(options.sheet, names)]
        sheets = ((sheet, cells(sheet, "string")) for sheet in candidates)
        sheet, text = max(sheets, key=lambda found: sum(column.count() for column in found[1]))
        numbers = cells(sheet, "float")
    except AmissError:
        raise
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError, ValueError) as error:
        raise AmissError(f"{name} is damaged, locked or not a workbook. Save it again as xlsx or CSV.") from error
    check_columns(text.width, name)
    if text.is_empty():
        raise AmissError(f"The sheet {sheet!r} of {name} is empty. Give a --sheet with data: {quoted(names)}.")
    written = pl.DataFrame([_written(*pair) for pair in zip(text, numbers, strict=True)])
    for table in read_delimited(iter([(written.write_csv(include_header=False).encode(), True)]), name, options, ","):
        table.notes[:0] = [f"sheet {sheet!r} of {len(names)}"] * (len(names) > 1)
        yield table


def _named(asked: str | int, names: list[str]) -> str:
    """By its name, or by its number from 1."""
    known = {str(number): name for number, name in enumerate(names, 1)} | {folded(name): name for name in names}
    if (name := known.get(folded(str(asked)))) is None:
        raise unknown("sheet", asked, names)
    return name


def _written(text: pl.Series, numbers: pl.Series) -> pl.Series:
    # As text, calamine rounds a number to nine decimals.
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = numbers.cast(pl.String).zip_with(rounded, text)
    # A fourth decimal keeps 1.234 from being taken for 1234 beside text that has decimal commas.
    text = text.str.replace(r"^(-?\d{1,3}\.\d{3})$", "${1}0") if text.str.contains(r"\.").any() else text
    text = text.str.strip_prefix("1899-12-31 ")
    if text.str.contains(r"\d:\d").sum() == text.str.ends_with(" 00:00:00").sum():
        text = text.str.strip_suffix(" 00:00:00")
    return text.str.replace_all(r"[\r\n]+", " ").alias(numbers.name)


def _check_size(data: bytes, name: str) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > LARGEST_WORKBOOK:
                raise AmissError(
                    f"{name} unpacks to more than the limit of {LARGEST_WORKBOOK:,} bytes. Save it as CSV."
                )
            starts = [archive.open(member).read(4096) for member in members if "worksheets/" in member.filename]
    except AmissError:
        raise
    except Exception as error:  # a damaged archive can fail in any way
        raise AmissError(f"{name} is damaged or not a workbook. Save it again as xlsx or CSV.") from error
    for found in filter(None, map(_EXTENT.search, starts)):
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(found[1])))
        if columns * int(found[2]) > MOST_SHEET_CELLS:
            raise AmissError(
                f"A sheet of {name} spans more than the limit of {MOST_SHEET_CELLS:,} cells. Save it as CSV."
            )
