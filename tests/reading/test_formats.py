import io
import json
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlwt

import amiss
from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions

HEADER = ["day", "item", "size"]
ROWS = [(date(2021, 1, 2), "lamp", 1.234), (date(2021, 1, 3), "desk", 1.23456789012e-13), (date(2021, 1, 4), "rug", 5)]
SHEETS = {"Notes": [["Made on Monday"]], "Data": [[], ["Sizes"], HEADER, *ROWS, ["Total", None, 6.234]]}


def workbook(suffix, path):
    if suffix == "xls":
        book = xlwt.Workbook()
        for name, rows in SHEETS.items():
            sheet = book.add_sheet(name)
            for i, row in enumerate(rows):
                for j, cell in enumerate(row):
                    sheet.write(i, j, cell, xlwt.easyxf(num_format_str="YYYY-MM-DD" if j == 0 else "General"))
        return book.save(path)
    with pd.ExcelWriter(path, engine="odf" if suffix == "ods" else "openpyxl") as writer:
        for name, rows in SHEETS.items():
            pd.DataFrame([[*row, None, None, None][:3] for row in rows]).to_excel(
                writer, sheet_name=name, header=False, index=False
            )
    return None


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_the_fullest_sheet_of_a_workbook(suffix, tmp_path):
    workbook(suffix, path := tmp_path / f"book.{suffix}")
    table = read_table(path, ReadOptions())
    assert (table.names, table.frame().rows(), table.lines.tolist()) == (HEADER, ROWS, [4, 5, 6])
    assert amiss.read(path, sheet="data").equals(amiss.read(path, sheet=2))
    with pytest.raises(amiss.AmissError, match="Did you mean 'Data'"):
        amiss.read(path, sheet="Dta")


def test_a_damaged_xls_cannot_end_the_process(tmp_path):
    workbook("xls", path := tmp_path / "book.xls")
    sound = path.read_bytes()
    extent = sound.rindex(b"\0\2\x0e\0") + 8
    path.write_bytes(sound[:extent] + b"\xff\xff\xff\x7f\0\0\xff\0" + sound[extent + 8 :])
    with pytest.raises(amiss.AmissError, match="damaged"):
        amiss.read(path)


def test_a_sheets_cells_of_mixed_kinds(tmp_path):
    book = openpyxl.Workbook()
    for row in [["at", "typed", "real"], [time(0), "1,5", 1.234], [time(6, 30), "2,25", 2.345]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert amiss.read(tmp_path / "book.xlsx").rows() == [(time(0), 1.5, 1.234), (time(6, 30), 2.25, 2.345)]


def test_oversized_workbooks_are_refused(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "sparse.xlsx")
    with pytest.raises(amiss.AmissError, match="spans more than"):
        amiss.read(tmp_path / "sparse.xlsx")
    monkeypatch.setattr("amiss.reading.formats.workbooks.LARGEST_WORKBOOK", 1000)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    with pytest.raises(amiss.AmissError, match="unpacks to more"):
        amiss.read(tmp_path / "packed.xlsx")


def test_json_lines(table_of):
    lines = ['{"a": 1, "b": {"c": "x"}}', "", "broken", '{"a": "n/a", "b": {"c": "y"}}', "[1]", '{"a": 2.5}']
    table = table_of("\n".join(lines))
    assert table.frame().to_dict(as_series=False) == {"a": [1, None, 2.5], "b.c": ["x", "y", None]}
    assert (table.lines.tolist(), [problem.line for problem in table.problems]) == ([1, 4, 6], [3, 5])
    assert table_of(json.dumps([{"a": 1}, {"a": 2}], indent=1)).frame().rows() == [(1,), (2,)]


def test_files_are_known_by_their_content(table_of):
    frame, parquet, array = pl.DataFrame(ROWS, HEADER, orient="row"), io.BytesIO(), io.BytesIO()
    frame.write_parquet(parquet)
    assert table_of(parquet.getvalue(), "odd[1].bin").frame().equals(frame)
    assert table_of(frame.write_ndjson(), "log.txt").frame().equals(frame)
    np.save(array, np.eye(2))
    assert table_of(array.getvalue()).content.tolist() == [[1, 0], [0, 1]]


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}, 1], object))
    with pytest.raises(amiss.AmissError, match="Python objects"):
        amiss.read(tmp_path / "objects.npy")


def test_a_numeric_array_is_not_copied():
    array = np.zeros((5, 2), np.float32)
    assert read_table(array, ReadOptions()).content is array
    assert amiss.read([1, 2, 3]).columns == ["x0"]


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None], "Int64"),
            "switch": pd.array([True, None], "boolean"),
            "mixed": [1.5, "n/a"],
            "money": [Decimal("1.10"), None],
            "wait": pd.to_timedelta([90, None], unit="s"),
            "code": pd.Categorical([7, None]),
            "zoned": pd.to_datetime(["2021-01-01 12:00", None]).tz_localize("Europe/Oslo"),
            "words": ["a", None],
        },
        index=pd.to_datetime(["2021-01-01", "2021-01-02"]),
    )
    first, second = amiss.read(frame).rows()
    assert first[:7] == (datetime(2021, 1, 1), 1, True, 1.5, 1.1, 90, "7")
    assert first[7].isoformat() == "2021-01-01T12:00:00+01:00"
    assert second[1:] == (None,) * 8


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (pd.DataFrame([[1, 2]]), ["x0", "x1"]),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ["a", "a_2"]),
        (pd.Series([1], name="a"), ["a"]),
        (pl.Series("a", [1]), ["a"]),
        (pl.LazyFrame({"a": [{"b": 1}], "c": [[1]]}), ["a.b", "c"]),
        (pa.table([[1], [2]], names=["a", "a"]), ["a", "a_2"]),
        ({"a": np.ones(2), "b": range(2)}, ["a", "b"]),
        ([{"a": 1}, {"b": 2}], ["a", "b"]),
        (np.array([(1, 2.0)], [("a", int), ("b", float)]), ["a", "b"]),
        (np.array([[1, "x"]], object), ["x0", "x1"]),
    ],
)
def test_other_tables_in_memory(data, names):
    assert amiss.read(data).columns == names
    assert [column["name"] for column in amiss.inspect(data)["columns"]] == names


@pytest.mark.parametrize(
    "data",
    [
        None,
        5,
        [],
        [[1, 2], [3]],
        np.zeros((2, 2, 2)),
        np.zeros((3, 0)),
        np.ones((2, 2), complex),
        {"a": 1},
        pd.DataFrame(),
    ],
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(amiss.AmissError):
        amiss.read(data)


def test_a_folder_or_a_pattern_is_several_recordings(tmp_path, saved):
    saved("a,b\n3,7\n4,8\n", "run10.csv")
    saved("B;A\nx;1\n", "run2.csv")
    saved("About these runs", "README.txt")
    for data in (tmp_path, tmp_path / "run*.csv"):
        table = read_table(data, ReadOptions())
        assert (table.frame().rows(), table.first_rows) == ([("x", 1), ("7", 3), ("8", 4)], (0, 1))


def test_one_recording_settles_the_date_order_of_another(saved):
    paths = [saved("t,v\n01/02/2021,1\n", "a.csv"), saved("t,v\n01/13/2021,1\n", "b.csv")]
    assert amiss.read(paths)["t"].to_list() == [date(2021, 1, 2), date(2021, 1, 13)]


@pytest.mark.parametrize("storage", ["python", "pyarrow"])
@pytest.mark.parametrize("gap", [np.nan, pd.NA])
def test_pandas_text_reads_the_same_however_it_is_stored(storage, gap):
    texts = pd.Series(["north", None, "süd"], dtype=pd.StringDtype(storage, gap))
    frame = pd.concat([texts, texts[1:]], ignore_index=True).to_frame("region")
    assert amiss.read(frame)["region"].to_list() == ["north", None, "süd", None, "süd"]
