"""A sheet written out as CSV, so that its titles, totals and types are found as any file's are.

Run as a program, it takes a workbook on stdin, and gives a line of JSON and then the CSV on stdout.
"""

import json
import sys

import fastexcel
import polars as pl

from amiss.errors import AmissError, quoted, unknown
from amiss.reading.formats.extents import Extent
from amiss.reading.names import folded
from amiss.reading.table import check_columns


def sheet_as_csv(
    data: bytes, name: str, asked: str | int | None, too_large: dict[str, Extent]
) -> tuple[bytes, list[str]]:
    """The fullest sheet that is not hidden, unless one is asked for; and notes."""
    book = fastexcel.read_excel(data)
    names = book.sheet_names

    def loaded(sheet: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)

    def weighed(sheet: str) -> tuple[tuple[bool, int], str, pl.DataFrame]:
        if sheet in too_large:
            return (True, too_large[sheet].values), sheet, pl.DataFrame()
        text = pl.DataFrame(found := loaded(sheet, "string"))
        values = sum(column.count() for column in text)
        return (found.visible == "visible" and values > 0, values), sheet, text

    _, sheet, text = max(map(weighed, names if asked is None else [_named(asked, names)]), key=lambda found: found[0])
    if sheet in too_large:
        raise too_large[sheet].refusal(sheet, name)
    check_columns(text.width, name)
    if text.is_empty() and asked is not None:
        raise AmissError(f"The sheet {sheet!r} of {name} is empty. Give a --sheet with data: {quoted(names)}.")
    written = pl.DataFrame([_written(*pair) for pair in zip(text, pl.DataFrame(loaded(sheet, "float")), strict=True)])
    return written.write_csv(include_header=False).encode() or b"\n", [f"sheet {sheet!r} of {len(names)}"] * (
        len(names) > 1
    )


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


if __name__ == "__main__":
    try:
        name, asked = json.loads(sys.argv[1])
        csv, notes = sheet_as_csv(sys.stdin.buffer.read(), name, asked, {})
        sys.stdout.buffer.write(json.dumps({"notes": notes}).encode() + b"\n" + csv)
    except AmissError as error:
        print(json.dumps({"error": str(error)}))
