"""However the lines arrive, a watch has the rows of a scan."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import amiss
from amiss.reading.formats.line_parser import LineParser
from amiss.reading.sources import read_table
from amiss.reading.table import ColumnFormat, Learned, ReadOptions
from tests.watching.watches import alerts

WATCH = ("watch", "today", "--model", "m.amiss", "--no-follow", "--all")
TYPES = {"item": "text", "count": "number", "price": "number", "note": "text"}
ROWS = [f"lamp,{n + 1},{n * 7 % 5 + 0.5},fine" for n in range(12)]
SUM = f"78,{sum(n * 7 % 5 + 0.5 for n in range(12))},"
FILES = {
    "a sum": [*ROWS, f",{SUM}"],
    "a sum in another language": [*ROWS, f"yhteensä,{SUM}", ""],
    "a sum by chance": [*ROWS, f"lamp,{SUM}", *ROWS[:3]],
    "line breaks": [*ROWS[:6], 'desk,2,3.5,"two\nlines"', '"a, b\n\nand ""c""",4,1.5,"x\ny, z"', *ROWS[6:]],
    "a line break in the first row": ['"big\ndesk",2,3.5,fine', *ROWS],
    "a long cell": [*ROWS[:6], 'desk,2,3.5,"' + "at line 3, in main\n" * 80 + '"', *ROWS[6:]],
    "stray quotes": [*ROWS[:3], 'desk,2,3.5,"open', *ROWS[3:9], '5" pipe,1,2.5,fine', 'desk,2,3.5,5"', *ROWS[9:]],
    "a stray quote in the last row": [*ROWS, 'desk,2,3.5,"open'],
    "a stray quote, then a line break": [*ROWS[:6], 'desk,2,3.5,"open', 'desk,2,3.5,"two\nlines"', *ROWS[6:]],
}


def options(needed=tuple(TYPES)):
    return ReadOptions(learned=Learned({name: ColumnFormat(kind) for name, kind in TYPES.items()}, list(needed)))


def text_of(rows):
    return "".join(f"{row}\n" for row in [",".join(TYPES), *rows]).encode()


def numbered(table, needed):
    return list(zip(table.lines.tolist(), table.frame()[needed].rows(), strict=True)) if len(table) else []


@pytest.mark.parametrize("needed", [list(TYPES), ["price"]])
@pytest.mark.parametrize("size", [1, 2, 5, 1000])
@pytest.mark.parametrize("name", FILES)
def test_any_arrivals_with_restarts_between_them_give_the_rows_of_a_scan(name, size, needed, tmp_path):
    (tmp_path / "a.csv").write_bytes(text_of(FILES[name]))
    lines, parser, rows = text_of(FILES[name]).splitlines(keepends=True), LineParser(options(needed)), []
    for _ in range(2):  # The log is rotated.
        for at in range(0, len(lines), size):
            rows += numbered(parser.parse(b"".join(lines[at : at + size]), at + 1), needed)
            parser = LineParser(options(needed), json.loads(json.dumps(parser.state)))
    rows += numbered(parser.finish(), needed)
    assert rows == 2 * numbered(read_table(tmp_path / "a.csv", options(needed)), needed)


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize(
    ("start", "lines"),
    [
        ('"item\n",count,"price\r\n\r\n",note', [5, 6]),
        ('"Open title\nitem,count,price,note', [3, 4]),
        ('desk,2,3.5,"two\nlines"', [1, 3, 4]),
        ('desk,2,3.5,"open', [1, 2, 3]),
    ],
)
def test_a_line_break_or_a_stray_quote_at_the_very_start(start, lines, size):
    parser, given = LineParser(options()), "\n".join([start, *ROWS[:2], ""]).encode().splitlines(keepends=True)
    tables = [parser.parse(b"".join(given[at : at + size]), at + 1) for at in range(0, len(given), size)]
    assert [line for table in tables for line in table.lines] == lines


@pytest.mark.parametrize("stray", ['desk,2,3.5,"open', '"open,2,3.5,fine', '5" pipe,1,2.5,fine'])
def test_a_stray_quote_holds_up_no_later_row(stray):
    parser = LineParser(options())
    rows = len(parser.parse(text_of([ROWS[0], stray]), 1))
    assert rows + len(parser.parse(f"{ROWS[1]}\n".encode(), 4)) == 3


@pytest.mark.parametrize("name", ["a sum", "line breaks", "a stray quote in the last row"])
@pytest.mark.parametrize("chunk_bytes", [1, 1 << 20])
def test_the_command_judges_the_rows_of_a_scan(cli, name, chunk_bytes, monkeypatch):
    monkeypatch.setattr("amiss.watching.line_counter.CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr("amiss.watching.following.LONGEST_LINE", 50)
    Path("normal").write_bytes(text_of(ROWS * 10))
    amiss.fit("normal", method="pca", columns=["count", "price"]).save("m.amiss")
    Path("today").write_bytes(text_of(FILES[name]))
    expected = amiss.load("m.amiss").scan("today").rows["line"].to_list()
    assert [alert["line"] for alert in alerts(cli(*WATCH).out)] == expected


def test_a_waiting_row_is_left_for_the_next_run(cli):
    Path("normal").write_bytes(text_of(ROWS * 10))
    amiss.fit("normal", method="pca").save("m.amiss")
    Path("today").write_bytes(text_of([*ROWS, 'desk,2,3.5,"two']))
    ran = cli(*WATCH, "--state", "s")
    assert (len(alerts(ran.out)), "line 14 has an open quote" in ran.err) == (12, True)
    Path("today").write_bytes(text_of([*ROWS, 'desk,2,3.5,"two\nlines"', ROWS[0]]))
    assert [alert["line"] for alert in alerts(cli(*WATCH, "--state", "s").out)] == [14, 16]


@pytest.mark.parametrize("form", ["CSV", "JSON"])
@pytest.mark.parametrize("first", [10**17, 10**19, 10**25])
@pytest.mark.parametrize("long_rows", [2, 100])
def test_long_ids_stay_apart_though_the_model_had_short_ones(cli, form, first, long_rows):
    values = np.random.default_rng(0).normal(size=300).tolist()
    model = amiss.fit({"meter": [1, 2] * 150, "flow": values}, by="meter", method="pca")
    model.save("m.amiss")
    meters = [1, 2] * 20 + [first + 1, first + 2] * (long_rows // 2)
    rows = [{"meter": meter, "flow": flow} for meter, flow in zip(meters, values, strict=False)]
    lines = map(json.dumps, rows) if form == "JSON" else ["meter,flow", *(f"{r['meter']},{r['flow']}" for r in rows)]
    Path("today").write_text("".join(f"{line}\n" for line in lines))
    expected = list(map(str, meters))
    for judged in (model.scan("today").rows, model.scan(rows).rows, model.stream().push_many(rows)):
        assert judged["meter"].cast(pl.String).to_list() == expected
    assert [str(alert["meter"]) for alert in alerts(cli(*WATCH).out)] == expected


def test_a_category_of_long_numbers_is_known_to_a_watch(cli):
    cards = [10**17 + 1, 10**17 + 2] * 100
    pl.DataFrame({"card": cards, "sum": np.random.default_rng(0).normal(size=200)}).write_csv("today")
    model = amiss.fit("today", ordinal={"card": cards[:2]}, method="pca")
    model.save("m.amiss")
    assert [alert["score"] for alert in alerts(cli(*WATCH).out)] == model.scan("today").rows["score"].to_list()
