"""How far the values in each sheet reach. calamine makes room for that whole rectangle, so it is measured first.

What a sheet says of its own size is not used: it may be absent, be wrong, or count cells that are only formatted.
"""

import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from xml.etree import ElementTree
from xml.parsers import expat

from amiss.errors import AmissError
from amiss.reading.table import MOST_CELLS_A_VALUE, MOST_SHEET_CELLS, SMALL_SHEET


@dataclass
class Extent:
    rows: int = 0
    columns: int = 0
    values: int = 0
    """How many are written out, so a repeated one counts once."""

    @property
    def is_too_large(self) -> bool:
        return self.rows * self.columns > min(MOST_SHEET_CELLS, max(SMALL_SHEET, MOST_CELLS_A_VALUE * self.values))

    def refusal(self, sheet: str, name: str) -> AmissError:
        return AmissError(
            f"The sheet {sheet!r} of {name} spans more than the limit: {self.rows:,} rows by {self.columns:,} columns, "
            f"for {self.values:,} values. Delete the cells far from the table, or save it as CSV."
        )


def xlsx_extents(archive: zipfile.ZipFile) -> dict[str, Extent]:
    def part(path: str) -> str:
        return path.lower().replace("\\", "/").removeprefix("/").removeprefix("xl/")

    parts = {part(member): member for member in archive.namelist()}
    links = ElementTree.fromstring(archive.read(parts["_rels/workbook.xml.rels"]))
    targets = {link.get("Id"): part(link.get("Target", "")) for link in links}
    extents = {}
    for sheet in ElementTree.fromstring(archive.read(parts["workbook.xml"])).iterfind(".//{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        if member := parts.get(targets[link]):
            extents[sheet.get("name", "")] = _xlsx_extent(archive, member)
    return extents


def _xlsx_extent(archive: zipfile.ZipFile, member: str) -> Extent:
    extent, row, column = Extent(), 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        tag = tag.rpartition(":")[2]
        if tag == "c":
            place = attributes.get("r", "")
            letters = place.rstrip("0123456789")
            row, column = (int(place[len(letters) :]), _column_number(letters)) if place else (row, column + 1)
        elif tag in ("v", "is"):
            extent.rows, extent.columns = max(extent.rows, row), max(extent.columns, column)
            extent.values += 1
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(archive.open(member))
    return extent


def ods_extents(archive: zipfile.ZipFile) -> dict[str, Extent]:
    extents, sheet, row, column = defaultdict[str, Extent](Extent), "", 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, row, column
        if tag == "table:table":
            sheet, row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any(key.startswith("office:") or key == "table:formula" for key in attributes):
                extent = extents[sheet]
                extent.rows, extent.columns = max(extent.rows, row), max(extent.columns, column)
                extent.values += 1

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(archive.open("content.xml"))
    return extents


@lru_cache(maxsize=1 << 14)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))
