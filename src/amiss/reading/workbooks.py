"""xlsx, xls and ods."""

import io
import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator

from amiss.errors import AmissError
from amiss.reading.delimited import read_delimited
from amiss.reading.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS
from amiss.reading.table import ReadOptions, Table

ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def read_workbook(data: bytes, name: str, options: ReadOptions) -> Iterator[Table]:
    try:
        csv, notes = (_from_archive if data.startswith(ZIP) else _from_xls)(data, name, options.sheet)
    except (AmissError, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a damaged workbook can fail in any way, and a panic in Rust is no Exception
        raise AmissError(f"{name} is damaged, locked or not a workbook. Save it again as xlsx or CSV.") from error
    for table in read_delimited(iter([(csv, True)]), name, options, ","):
        table.notes[:0] = notes
        yield table


def _from_archive(data: bytes, name: str, sheet: str | int | None) -> tuple[bytes, list[str]]:
    from amiss.reading.sheets import sheet_as_csv

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(archive, name)
    return sheet_as_csv(data, name, sheet)


def _from_xls(data: bytes, name: str, sheet: str | int | None) -> tuple[bytes, list[str]]:
    """In a process of its own: xls has no checksum, and one wrong byte can make calamine abort."""
    command = [sys.executable, "-P", "-m", "amiss.reading.sheets", json.dumps([name, sheet], default=str)]
    head, _, csv = subprocess.run(command, input=data, capture_output=True, check=True).stdout.partition(b"\n")
    if "error" in (answer := json.loads(head)):
        raise AmissError(answer["error"])
    return csv, answer["notes"]


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
        raise AmissError(f"{name} unpacks to more than the limit of {LARGEST_WORKBOOK:,} bytes. Save it as CSV.")
    starts = (archive.open(member).read(4096) for member in archive.namelist() if "worksheets/" in member)
    for found in filter(None, map(_EXTENT.search, starts)):
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(found[1])))
        if columns * int(found[2]) > MOST_SHEET_CELLS:
            raise AmissError(
                f"A sheet of {name} spans more than {MOST_SHEET_CELLS:,} cells, the limit. Save it as CSV."
            )
