"""xlsx, xls and ods."""

import io
import json
import subprocess
import sys
import zipfile
from collections.abc import Iterator

from amiss.errors import AmissError
from amiss.reading.formats.extents import ods_extents, xlsx_extents
from amiss.reading.table import LARGEST_WORKBOOK, ReadOptions, Table
from amiss.reading.text.delimited import read_delimited

ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_workbook(data: bytes, name: str, options: ReadOptions) -> Iterator[Table]:
    try:
        csv, notes = (_from_archive if data.startswith(ZIP) else _in_another_process)(data, name, options.sheet)
    except (AmissError, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a damaged workbook can fail in any way, and a panic in Rust is no Exception
        raise AmissError(f"{name} is damaged, locked or not a workbook. Save it again as xlsx or CSV.") from error
    for table in read_delimited(iter([(csv, True)]), name, options, ","):
        table.notes[:0] = notes
        yield table


def _from_archive(data: bytes, name: str, sheet: str | int | None) -> tuple[bytes, list[str]]:
    from amiss.reading.formats.sheets import sheet_as_csv

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
            raise AmissError(f"{name} unpacks to more than the limit of {LARGEST_WORKBOOK:,} bytes. Save it as CSV.")
        if "xl/workbook.bin" in archive.namelist():
            return _in_another_process(data, name, sheet)
        is_ods = "content.xml" in archive.namelist()
        extents = ods_extents(archive) if is_ods else xlsx_extents(archive)
    too_large = {title: extent for title, extent in extents.items() if extent.is_too_large}
    if is_ods and too_large:  # calamine loads all its sheets at once
        title, extent = too_large.popitem()
        raise extent.refusal(title, name)
    return sheet_as_csv(data, name, sheet, too_large)


def _in_another_process(data: bytes, name: str, sheet: str | int | None) -> tuple[bytes, list[str]]:
    """The binary formats are not measured first, and one wrong byte in them can make calamine abort."""
    command = [sys.executable, "-P", "-m", "amiss.reading.formats.sheets", json.dumps([name, sheet], default=str)]
    head, _, csv = subprocess.run(command, input=data, capture_output=True, check=True).stdout.partition(b"\n")
    if "error" in (answer := json.loads(head)):
        raise AmissError(answer["error"])
    return csv, answer["notes"]
