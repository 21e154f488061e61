import re
import zipfile

import openpyxl
import pandas as pd
import pytest

import amiss

ROWS = [(n, n * n % 17) for n in range(40)]


def book_with_table():
    book = openpyxl.Workbook()
    for row in [("n", "v"), *ROWS]:
        book.active.append(row)
    return book


def rewritten(path, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, re.sub(pattern, replacement, content))
    return path


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_when_asked_for(state, tmp_path):
    book = book_with_table()
    lookup = book.create_sheet("lookup")
    lookup.sheet_state = state
    for n in range(99):
        lookup.append([n * n, 7, 5])
    book.save(path := tmp_path / "book.xlsx")
    assert (amiss.read(path).rows(), len(amiss.read(path, sheet="lookup"))) == (ROWS, 99)


@pytest.mark.parametrize("cell", ["XFD1048576", "GQ1000000"])
@pytest.mark.parametrize("dimension", [b"", b'<dimension ref="A1:B41"/>'])
def test_a_value_far_out_is_refused_whatever_the_sheet_says(cell, dimension, tmp_path):
    book = book_with_table()
    book.active[cell] = 1
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(amiss.AmissError, match=r"spans more than the limit: 1,0.* rows by"):
        amiss.read(rewritten(path, rb"<dimension [^>]*>", dimension))


def test_far_formatting_and_other_sheets_do_no_harm(tmp_path):
    book = book_with_table()
    book.active["XFD1048576"].number_format = "0.00"
    other = book.create_sheet("other")
    other["A1"] = other["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    assert amiss.read(tmp_path / "book.xlsx").rows() == ROWS


def test_the_repeats_of_an_ods(tmp_path):
    def ending_in(cell):
        pd.DataFrame(ROWS, columns=["n", "v"]).to_excel(path := tmp_path / "book.ods", index=False, engine="odf")
        row = f'<table:table-row table:number-rows-repeated="1000000"><table:table-cell {cell} '
        row += 'table:number-columns-repeated="1000"/></table:table-row></table:table>'
        return rewritten(path, b"</table:table>", row.encode())

    assert amiss.read(ending_in('table:style-name="ce1"')).rows() == ROWS
    with pytest.raises(amiss.AmissError, match="spans more than"):
        amiss.read(ending_in('office:value-type="float" office:value="1"'))
