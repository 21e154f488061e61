import json
from datetime import datetime

import pytest

from amiss import AmissError
from amiss.reading.formats.line_parser import LineParser
from amiss.reading.table import ColumnFormat, Learned, ReadOptions

FORMS = {
    "at": ColumnFormat("time", "mdy"),
    "code": ColumnFormat("text"),
    "flow": ColumnFormat("number", "."),
    "level": ColumnFormat("number"),
}
OPTIONS = ReadOptions(learned=Learned(FORMS, list(FORMS)))
FIRST, SECOND = (datetime(2021, 1, 2, 10), "007", 1.5, 2), (datetime(2021, 1, 2, 11), "8", None, 4)
A, B = b"01/02/2021 10:00,007,1.5,2", b"01/02/2021 11:00,8,n/a,4"
HEADER = b"at,code,flow,level"
JSON_A = b'{"at": "2021-01-02T10:00", "code": "007", "flow": 1.5, "level": 2}'
JSON_B = b'{"level": 4, "at": "2021-01-02T11:00", "code": 8}'

# The lines, and which of them are bad.
STREAMS = {
    "header": ([HEADER, A, B], []),
    "no header": ([A, B], []),
    "preamble": ([b"\xef\xbb\xbfPump 3", b"", b"# started", b"# " + HEADER.upper(), A, b"# pause", b"", B], [1]),
    "header again": ([HEADER, HEADER, A, HEADER, B], []),
    "header in another order": ([HEADER, A, b"level,flow,code,at", b"4,,8,01/02/2021 11:00"], []),
    "other columns": ([b"x;level;flow;code;at\r", b"?;2;1,5;007;01/02/2021 10:00\r", b"y;4;;8;01/02/2021 11:00\r"], []),
    "units": ([HEADER, b"UTC,,l/s,m", A, B], [2]),
    "bad first line": ([b"1.5,2", A, B], [1]),
    "JSON": ([JSON_A, b"", JSON_B], []),
    "bad JSON": ([b"oops", JSON_A, b"{", b"[1]", JSON_B], [1, 3, 4]),
}


def outcome(tables):
    rows = [row for table in tables if len(table) for row in table.frame().select(*FORMS).rows()]
    return rows, [problem.line for table in tables for problem in table.problems]


@pytest.mark.parametrize("name", STREAMS)
def test_all_at_once(name):
    lines, bad = STREAMS[name]
    table = LineParser(OPTIONS).parse(b"\n".join([*lines, b""]), 1)
    assert outcome([table]) == ([FIRST, SECOND], bad)
    assert table.lines[-1] == len(lines)


@pytest.mark.parametrize("name", STREAMS)
def test_one_line_at_a_time_with_a_restart_after_each(name):
    lines, bad = STREAMS[name]
    state, tables = None, []
    for number, line in enumerate(lines, 1):
        parser = LineParser(OPTIONS, state)
        tables.append(parser.parse(line + b"\n", number))
        state = json.loads(json.dumps(parser.state))
    assert outcome(tables) == ([FIRST, SECOND], bad)


def test_line_one_starts_a_new_file():
    parser = LineParser(OPTIONS)
    parser.parse(HEADER + b"\n" + A + b"\n", 1)
    assert outcome([parser.parse(JSON_B + b"\n", 1)]) == ([SECOND], [])


@pytest.mark.parametrize("restarted", [False, True])
def test_a_new_file_without_a_header_is_laid_out_like_the_last(restarted):
    parser = LineParser(OPTIONS)
    parser.parse(b"level;flow;code;at\n2;1,5;007;01/02/2021 10:00\n", 1)
    assert outcome([parser.parse(b"8;01/02/2021 10:30\n", 1)]) == ([], [1])
    parser = LineParser(OPTIONS, json.loads(json.dumps(parser.state))) if restarted else parser
    assert outcome([parser.parse(b"4;;8;01/02/2021 11:00\n", 2)]) == ([SECOND], [])


def test_one_columns_decimal_commas_show_that_anothers_points_are_for_thousands():
    table = LineParser(OPTIONS).parse(b"at;code;flow;level\n01/02/2021 10:00;7;1,5;1.034\n", 1)
    assert table.frame().select("flow", "level").row(0) == (1.5, 1034)


def test_a_footer_is_left_out_only_at_the_end_of_the_input():
    data = b"\n".join([HEADER, A, B, b"Exported by: logger 3", b""])
    assert outcome([LineParser(OPTIONS).parse(data, 1, is_last=True)]) == ([FIRST, SECOND], [4])
    assert len(LineParser(OPTIONS).parse(data, 1)) == 3


def test_a_header_that_lacks_a_column_is_an_error():
    with pytest.raises(AmissError, match="lacks 'level'"):
        LineParser(OPTIONS).parse(b"at,code,flow\n", 1)
