import csv
import io
import random

import pytest

import amiss
from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions


@pytest.fixture(params=[6400, 8_000_000], ids=["in blocks", "whole"], autouse=True)
def block_size(request, monkeypatch):
    monkeypatch.setattr("amiss.reading.text.chunks.CHUNK_BYTES", request.param)


@pytest.mark.parametrize(("first", "last"), [(5, 605), (0, 290), (400, 401), (10, 899)])
@pytest.mark.parametrize("form", ["{n},{text},{n}.5", "{text};{n}", "{n}\t{text}", "{n}, {text}, {n}.5"])
def test_two_stray_quotes_swallow_nothing(first, last, form, table_of):
    texts = {first: '"open', last: '5"'}
    lines = [form.format(n=n, text=texts.get(n, "plain")) for n in range(900)]
    table = table_of("\n".join([form.replace(".5", "x").format(n="n", text="text"), *lines]))
    assert table.frame()["n"].to_list() == list(range(900))
    assert [problem.line for problem in table.problems] == [first + 2]


@pytest.mark.parametrize("stray", [3, 700])
def test_a_stray_quote_among_cells_of_several_lines(stray, table_of):
    lines = [f'{n},{"pipe" if n != stray else "5_ pipe"},"one\ntwo\nthree",{n}.5' for n in range(1500)]
    table = table_of("\n".join(["n,item,note,v", *lines]).replace("_", '"'))
    assert (table.frame()["n"].to_list(), table.problems) == (list(range(1500)), [])
    assert table.frame().row(stray) == (stray, '5" pipe', "one\ntwo\nthree", stray + 0.5)


@pytest.mark.parametrize("seed", range(6))
def test_what_a_csv_writer_wrote_reads_back(seed, saved):
    rng = random.Random(seed)
    pieces = ["a\nb", "a\n\nb", 'say "hi"', "x, y", "C:\\a, b\\", "12, Main St\nLeeds, UK", "one\n" * 9 + "z", "word"]
    rows = [(n, "".join(rng.choices(pieces, k=2)), rng.choice(pieces)) for n in range(500)]
    rows[200] = (200, "trace\n" * 2000 + "end", "word")
    csv.writer(text := io.StringIO(), quoting=seed % 2).writerows([("n", "a", "b"), *rows])
    table = read_table(saved(text.getvalue()), ReadOptions())
    assert (table.frame().rows(), table.problems) == (rows, [])


@pytest.mark.parametrize("cell", ['say "hi", ok', 'pipe 5", steel', '5"', '{"a":"x","b":2}', 'a "b"\nc "d"'])
@pytest.mark.parametrize("rows", [range(900), [850]], ids=["everywhere", "late"])
def test_sparks_escaped_quotes(cell, rows, table_of):
    expected = [(n, cell if n in rows else "plain", n + 0.5) for n in range(900)]
    lines = ['{},"{}",{}'.format(n, text.replace('"', '\\"'), v) for n, text, v in expected]
    table = table_of("\n".join(["n,text,v", *lines]))
    assert (table.frame().rows(), table.problems) == (expected, [])


def test_a_quoted_path_may_end_in_a_backslash(saved):
    frame = amiss.read(saved('a,b,n\n"C:\\dir\\","D:\\",1\n"x","C:\\a b\\",2\n'))
    assert frame.rows() == [("C:\\dir\\", "D:\\", 1), ("x", "C:\\a b\\", 2)]


@pytest.mark.parametrize("cell", ["a{}", "{}.5"])
def test_two_stray_quotes_in_a_single_column(cell, table_of):
    table = table_of("\n".join(["v", *({5: '"open', 605: '5"'}.get(n, cell.format(n)) for n in range(900))]))
    assert (len(table), table.problems[0].line) == (900, 7)
