import gzip
import io
import json
import subprocess
import sys

import polars as pl
import pytest

import amiss
from amiss.reading import table

ROWS = [(1, 2.5), (3, 4.5), (5, 6.25)]
SAME_TABLE = {
    "plain": "a,b\n1,2.5\n3,4.5\n5,6.25",
    "padded": " a , b \n 1 , 2.5 \n 3 , 4.5 \n 5 , 6.25 \n",
    "aligned with spaces": "  a     b\n  1   2.5\n  3   4.5\n  5  6.25\n",
    "spaces and decimal commas": "a b\n1 2,5\n3 4,5\n5 6,25\n",
    "quoted decimal commas": 'a,b\n1,"2,5"\n3,"4,5"\n5,"6,25"\n',
    "Excel's separator line": "sep=;\na;b\n1;2,5\n3;4,5\n5;6,25\n",
    "header as the last comment": "# one, two\n# a,b\n1,2.5\n3,4.5\n5,6.25\n",
    "many comments": "# remark\n" * 500 + "a,b\n1,2.5\n3,4.5\n5,6.25\n",
    "settings above": "Serial,123\nGain,4\n\na,b\n1,2.5\n3,4.5\n5,6.25\n",
    "more settings than rows": "".join(f"Key {k}:;v\n" for k in "pqrstu") + "a;b\n1;2,5\n3;4,5\n5;6,25\n",
    "units": "a,b\n[s],[kg]\n1,2.5\n3,4.5\n5,6.25\n",
    "a currency as the only unit": "a,b\n-,$\n1,2.5\n3,4.5\n5,6.25\n",
    "rule under the header": "a b\n--- ---\n1 2.5\n3 4.5\n5 6.25\n",
    "empty columns": ",a,,b,\n,1,,2.5,\n,3,,4.5,\n,5,,6.25,\n",
    "separator after the header only": "a,b,\n1,2.5\n3,4.5\n5,6.25\n",
    "separator after the rows only": "a,b\n1,2.5,\n3,4.5,\n5,6.25,\n",
    "header again": "a,b\n1,2.5\na,b\n3,4.5\n5,6.25\n",
    "subtotal": "a,b\n1,2.5\nSubtotal,2.5\n3,4.5\n5,6.25\nGrand total,13.25\n",
    "unlabelled total": "a,b\n1,2.5\n3,4.5\n5,6.25\n\n9,13.25\n",
    "row count": "a,b\n1,2.5\n3,4.5\n5,6.25\n(3 rows)\n",
    "end-of-file mark": "a,b\r\n1,2.5\r\n3,4.5\r\n5,6.25\r\n\x1a",
    "doubled returns": "a,b\r\r\n1,2.5\r\r\n3,4.5\r\r\n5,6.25\r\r\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_same_table_in_other_forms(form, table_of):
    table = table_of(SAME_TABLE[form])
    assert (table.names, table.frame().rows(), table.problems) == (["a", "b"], ROWS, [])


REAL_FILES = (
    "AirQualityUCI.csv BATADAL_dataset04.csv FY09_EDU_Recipients_by_State.csv GLB.Ts+dSST.csv SeoulBikeData.csv "
    "campbell_scientific_demo_data1.csv hobo_2015_10382557.txt hobo_6265.csv horse-colic.csv ne_1033_data.xlsx "
    "occupancy_datatest.txt pvwatts_8760_rackmount.csv tomst_94214606_0.csv worldbank_API_SP.POP.TOTL.csv"
)


@pytest.mark.parametrize("name", REAL_FILES.split())
def test_real_files_are_read_as_expected(data, name):
    expected = json.loads((data / "files" / "expected.json").read_text())[name]
    found = amiss.inspect(data / "files" / name)
    time = found["time"] or {}
    numbers = sum(column["type"] == "number" for column in found["columns"])
    wanted = [expected[key] for key in ("rows", "numeric_columns", "time_first", "time_last")]
    assert [found["rows"], numbers, time.get("first"), time.get("last")] == wanted
    assert [problem["line"] for problem in found["problems"]] == [9332, 9345] * name.startswith("AirQuality")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a,a,a_2, ,A\n1,2,3,4,5\n", ["a", "a_3", "a_2", "x3", "A"]),
        ("1,2\n3,4\n", ["x0", "x1"]),
        ("1,2,3\n4,5,6\n7,8,9\n", ["x0", "x1", "x2"]),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.3,0.1\n", ["0", "1", "2"]),
        ("land,2019,2020\nChad,5,7\nPeru,3,1\n", ["land", "2019", "2020"]),
        ("time,101,205\n2020-01-01,5,7\n2020-01-02,3,1\n", ["time", "101", "205"]),
        ("cap,smell\nflat,none\nbell,foul\nflat,foul\n", ["cap", "smell"]),
        ("flat,sweet\nbell,sweet\nflat,foul\n", ["x0", "x1"]),
        ("site,day,flow\n5s,20d,14n\nA,2020-01-01,5\nA,2020-01-02,6\n", ["site", "day", "flow"]),
        ("#,v\n1,2.5\n2,3.5\n", ["#", "v"]),
        ("#YY MM WSPD\n#yr mo m/s\n2020 01 3.5\n2020 02 4.5\n", ["YY", "MM", "WSPD"]),
        ('"a\nb",c\n1,2\n', ["a b", "c"]),
        ("a*,^a$\n1,x\n2,y\n", ["a*", "(^a$)"]),
        ("height\n1,5\n2,25\n3\n", ["height"]),
        ("time\n2020-01-01 10:00\n2020-01-01 11:00\n", ["time"]),
    ],
)
def test_names(text, names, table_of):
    assert table_of(text).names == names


def test_damaged_lines_keep_their_rows_and_are_reported(table_of):
    table = table_of("a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,oops,3\n?,?,?\n" + "1,2,3\n" * 5)
    assert table.frame().rows()[:5] == [(1, 2, 3), (4, 5, None), (6, 7, 8), (1, None, 3), (None, None, None)]
    assert [problem.line for problem in table.problems] == [3, 4, 5]
    assert "'oops' in b" in table.problems[2].message


def test_a_last_line_that_was_cut_off_is_reported(table_of):
    table = table_of("t,a,b\n2020-01-01,1,2\n2020-01-02,3,4\n2020-01-03,5")
    assert (len(table), [problem.line for problem in table.problems]) == (3, [4])


def test_a_stray_quote_swallows_nothing(table_of):
    table = table_of('item,n\n5" pipe,1\n"open,2\nplain,3\n"two\nlines, quoted",4\n6" pipe,5\n')
    assert table.frame()["n"].to_list() == [1, 2, 3, 4, 5]
    assert table.lines.tolist() == [2, 3, 4, 5, 7]


def test_rows_that_only_look_like_comments_or_totals_are_kept(table_of):
    assert len(table_of("order,n\n#101,1\n#102,2\n#103,3\n")) == 3
    assert len(table_of("tag,n\na,1\n#b,2\nc,3\nd,4\ne,5\n")) == 5
    assert len(table_of("sex,n\nMale,1\nTotal,2\nMale,3\nTotal,4\n")) == 4
    assert len(table_of("name,n\nAda,1\nBob,2\nMax,3\n")) == 3
    assert len(table_of("state,n\nUtah,1\nOhio,2\nIowa,\n")) == 3


def test_what_is_left_out_is_noted(table_of):
    notes = table_of("Report\na,b\nkg,m/s\n1,2\n3,4\nTotal,6\n".encode("utf-16")).notes
    assert notes == [
        "the encoding is UTF-16",
        "line 1 above the table left out",
        "line 3 under the header left out",
        "line 6 below the table left out",
    ]


def test_the_encoding_may_first_show_late_in_a_file(table_of):
    table = table_of(("a,b\n" + "1,x\n" * 100_000 + "2,°C\n").encode("cp1252"))
    assert (table.frame().row(-1), table.notes) == ((2, "°C"), ["the encoding is cp1252"])


def test_other_encodings_by_name(table_of):
    assert table_of("città,温度\nx,1\n".replace("à", "a").encode("shift_jis"), encoding="shift_jis").names[1] == "温度"
    assert [problem.line for problem in table_of(b"a,b\n1,x\n2,\xff\n", encoding="utf-8").problems] == [3]
    with pytest.raises(amiss.AmissError, match="no encoding 'klingon'"):
        table_of("a\n1\n", encoding="klingon")


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_a_pipe(path):
    command = [sys.executable, "-m", "amiss", "inspect", path, "--json"]
    ran = subprocess.run(command, input=gzip.compress(b"a;b\n1;2,5\n3;4,5\n"), capture_output=True, check=True)
    assert json.loads(ran.stdout)["rows"] == 2


def test_an_open_file():
    assert amiss.read(io.StringIO("a,b\n1,2\n")).equals(pl.DataFrame({"a": [1], "b": [2]}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"a,b\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "neither text"),
        (gzip.compress(b"a,b\n1,2\n" * 100)[:-20], "Cannot read"),
        (b"1," * table.MOST_COLUMNS + b"1\n", "limit of 20,000"),
        (b"a,b\n1," + b"x" * (table.LONGEST_CELL + 1), "cell longer"),
        (b"a,b\n" + b"1,x\n" * 400 + b"1," + b"x" * (table.LONGEST_CELL + 1), "cell longer"),
        (gzip.compress(b"x" * (table.LONGEST_LINE + 1), 1), "line longer"),
    ],
    ids=range(8),
)
def test_refusals(content, message, table_of):
    with pytest.raises(amiss.AmissError, match=message):
        table_of(content)


@pytest.mark.parametrize("header", ["", "read at,flow,shift,line\n", "at,flow,shift,line\n"])
@pytest.mark.parametrize("first", ["2026-01-05 00:{:02}:00", "pump no{}"])
@pytest.mark.parametrize("broken", [False, True])
def test_a_space_in_every_line_does_not_make_it_the_separator(header, first, broken, tmp_path):
    shifts = ['"late\nnight"' if broken else "late", *["day"] * 39]
    path = tmp_path / "log.csv"
    path.write_text(header + "".join(f"{first.format(i)},{i}.5,{shift},P\n" for i, shift in enumerate(shifts)))
    frame = amiss.read(path)
    assert frame.shape == (40, 4)
    assert frame[:, 1].to_list() == [i + 0.5 for i in range(40)]
