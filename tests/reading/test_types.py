import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

import amiss
from amiss.columns.roles import infer_schema
from amiss.options import Settings
from amiss.reading.sources import read_table
from amiss.reading.table import ColumnFormat, Learned, ReadOptions


@pytest.fixture
def column_of(table_of):
    def read(cells, **options):
        table = table_of("n\tv\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)), **options)
        return table.frame()["v"].to_list(), [problem.message for problem in table.problems]

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "7", "1.000"], [1234.5, 7, 1000]),
        (["1,234.5", "12,34,567", "1,000"], [1234.5, 1234567, 1000]),
        (["16,125", "16,75"], [16.125, 16.75]),
        (["1 234,5", "1\u00a0000", "1'000"], [1234.5, 1000, 1000]),
        (["$1,200.50", "-$3", "($4.00)", "5 USD", "€ 6"], [1200.5, -3, -4, 5, 6]),
        (["12%", "1.5 %", "7-", "−8", "+9", "1E-3", ".5"], [12, 1.5, -7, -8, 9, 0.001, 0.5]),
        (["1,250", "776", "12"], [1250, 776, 12]),
        (["1", "?", "n/a", "***", "-", "NaN", "#DIV/0!", "None", ""], [1] + [None] * 8),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["10", "A7", "20", "B2", "10"], ["10", "A7", "20", "B2", "10"]),
        (["10.0.0.1", "192.168.1.20"], ["10.0.0.1", "192.168.1.20"]),
        (["US", "NA", "DE", "FR"], ["US", "NA", "DE", "FR"]),
        ([" red", "None", "NA", "?"], ["red", "None", None, None]),
    ],
)
def test_cells(cells, values, column_of):
    assert column_of(cells) == (values, [])


def test_thousands_are_not_looked_for_in_text_and_times(table_of):
    frame = table_of("a;b;c\n1.234,5;v1.234;2021-01-01 10:00:01.250\n0,5;v2;2021-01-01 10:00:02.500\n").frame()
    assert frame.row(0) == (1234.5, "v1.234", datetime(2021, 1, 1, 10, 0, 1, 250_000))


def test_a_status_word_leaves_the_column_numeric(column_of):
    values, problems = column_of([*(f"{n}.5" for n in range(7)), "ERR", "ERR", "ERR"])
    assert (values[-4:], len(problems)) == ([6.5, None, None, None], 3)


def test_an_ambiguous_comma_is_said_and_can_be_settled(column_of):
    values, [problem] = column_of(["1,234", "5,678"])
    assert values == [1234, 5678]
    assert "--decimal ','" in problem
    assert column_of(["1,234", "5,678"], decimal=",") == ([1.234, 5.678], [])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2021-03-14", date(2021, 3, 14)),
        ("2021-03", date(2021, 3, 1)),
        ("2021-Q3", date(2021, 7, 1)),
        ("Mar 2021", date(2021, 3, 1)),
        ("14 March 2021", date(2021, 3, 14)),
        ("Sept 14th, 2021", date(2021, 9, 14)),
        ("14MAR2021:15:09:00", datetime(2021, 3, 14, 15, 9)),
        ("Sun, 14 Mar 2021 15:09:26 GMT", datetime(2021, 3, 14, 15, 9, 26, tzinfo=UTC)),
        ("Sun Mar 14 15:09:26 2021", datetime(2021, 3, 14, 15, 9, 26)),
        ("3/14/21 3:09 p.m.", datetime(2021, 3, 14, 15, 9)),
        ("3/14/2021 3 PM", datetime(2021, 3, 14, 15)),
        ("14.03.2021 24:00", datetime(2021, 3, 15)),
        ("2021.03.14.15.09.26", datetime(2021, 3, 14, 15, 9, 26)),
        ("2021.03.14.15.09", datetime(2021, 3, 14, 15, 9)),
        ("2021.03.14.15.09.26.250", datetime(2021, 3, 14, 15, 9, 26, 250_000)),
        ("2021_03_14_15_09_26", datetime(2021, 3, 14, 15, 9, 26)),
        ("2021/03/14/15/09/26", datetime(2021, 3, 14, 15, 9, 26)),
        ("2021-03-14-15.09.26.250000", datetime(2021, 3, 14, 15, 9, 26, 250_000)),
        ("2021:03:14 15:09:26", datetime(2021, 3, 14, 15, 9, 26)),
        ("2021 03 14 15 09 26", datetime(2021, 3, 14, 15, 9, 26)),
        ("2021-03-14T15_09_26Z", datetime(2021, 3, 14, 15, 9, 26, tzinfo=UTC)),
        ("14.03.2021.15.09.26", datetime(2021, 3, 14, 15, 9, 26)),
        ("03_14_2021_03_09_PM", datetime(2021, 3, 14, 15, 9)),
        ("20210314T150926", datetime(2021, 3, 14, 15, 9, 26)),
        ("2021-03-14 15:09:26,535", datetime(2021, 3, 14, 15, 9, 26, 535_000)),
        ("2021-03-14T15:09:26.5Z", datetime(2021, 3, 14, 15, 9, 26, 500_000, UTC)),
        ("2021-03-14T15:00-0330", datetime(2021, 3, 14, 18, 30, tzinfo=UTC)),
        ("2021-03-14T15:00Z/2021-03-14T16:00Z", datetime(2021, 3, 14, 15, tzinfo=UTC)),
        ("2021-03-14T15:00:00/PT1H", datetime(2021, 3, 14, 15)),
        ("18.00.00", time(18)),
        ("6:30 PM", time(18, 30)),
    ],
)
def test_times(cell, value, column_of):
    assert column_of([cell, cell]) == ([value, value], [])


@pytest.mark.parametrize("cell", ["10.11.12.13.22", "10.11.12.13:22", "1.3.6.1.4.1", "2021.03.14.15"])
def test_addresses_and_versions_are_not_times(cell, column_of):
    assert column_of([cell, cell]) == ([cell, cell], [])


def test_midnight_may_be_written_without_its_time(column_of):
    values, _ = column_of(["13/01/2021", "13/01/2021 12:00", "14/01/21 00:00:30"])
    assert values == [datetime(2021, 1, 13), datetime(2021, 1, 13, 12), datetime(2021, 1, 14, 0, 0, 30)]


def test_an_offset_is_kept_and_a_change_of_clocks_is_no_gap(column_of):
    values, _ = column_of(["2021-03-28T01:00+01:00", "2021-03-28T03:00+02:00"])
    assert values[0].isoformat() == "2021-03-28T01:00:00+01:00"
    assert values[1] - values[0] == timedelta(hours=1)


@pytest.mark.parametrize("written", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y/%m/%d %H:%M"])
def test_the_order_with_the_most_regular_steps_wins(written, column_of):
    times = [datetime(2011, 3, 4) + timedelta(hours=6 * step) for step in range(12)]
    assert column_of([moment.strftime(written) for moment in times]) == (times, [])


def test_monthly_dates_are_not_taken_for_days(column_of):
    months = [date(year, month, 1) for year in (2019, 2020) for month in range(1, 13)]
    assert column_of([f"{month:%d/%m/%Y}" for month in months]) == (months, [])


def test_one_order_holds_for_the_whole_column(column_of):
    values, [problem] = column_of(["01/02/2021", "13/02/2021", "14/02/2021", "02/15/2021"])
    assert values[0] == date(2021, 2, 1)
    assert "'02/15/2021' in v is not a time" in problem


def test_an_ambiguous_order_is_said_and_can_be_settled(column_of):
    cells = ["01/02/2021 10:00", "01/02/2021 11:00"]
    assert "--date-order mdy" in column_of(cells)[1][0]
    expected = ([datetime(2021, 1, 2, 10), datetime(2021, 1, 2, 11)], [])
    assert column_of(cells, date_order="mdy") == expected
    assert (
        column_of(cells, learned=Learned({"n": ColumnFormat("number"), "v": ColumnFormat("time", "mdy")})) == expected
    )


def test_a_model_reads_by_what_it_learned(column_of):
    def learned(kind):
        return Learned({"N": ColumnFormat("number"), "v": ColumnFormat(kind)})

    assert column_of(["007", "12"], learned=learned("text")) == (["007", "12"], [])
    assert column_of(["1", "0"], learned=learned("boolean")) == ([True, False], [])
    values, problems = column_of(["low", "high"], learned=learned("number"))
    assert (values, len(problems)) == ([None, None], 2)


def test_text_in_memory_is_understood_like_a_files():
    frame = amiss.read(pl.DataFrame({"t": ["13.01.2021", "14.01.2021"], "v": ["1,5", "?"]}))
    assert frame.rows() == [(date(2021, 1, 13), 1.5), (date(2021, 1, 14), None)]


@pytest.mark.parametrize("block", [6400, 8_000_000])
@pytest.mark.parametrize(("separator", "mark", "other"), [(";", ",", "."), (";", ".", ","), ("\t", ".", ",")])
@pytest.mark.parametrize("count", [1, 1500])
def test_the_other_decimal_mark_is_not_taken_for_thousands(block, separator, mark, other, count, table_of, monkeypatch):
    monkeypatch.setattr("amiss.reading.text.chunks.CHUNK_BYTES", block)
    cells = [f"20{mark}{n % 900 + 101}" for n in range(3000)] + [f"20{other}141"] * count + [f"20{mark}142"] * 77
    table = table_of("v;sum\n".replace(";", separator) + "".join(f"{c}{separator}1{other}234{mark}5\n" for c in cells))
    assert table.frame().rows() == [(float(cell.replace(",", ".")), 1234.5) for cell in cells]
    assert table.problems[0].line == 3002
    assert "is read as 20.141" in table.problems[0].message


def test_thousands_among_fractions_stay_thousands(column_of):
    assert column_of(["12.50", "950.25", "1,250"]) == ([12.5, 950.25, 1250], [])
    values, [problem] = column_of(["12.50", "3.99", "1,250"])
    assert (values[-1], "is read as 1250" in problem) == (1250, True)


def with_ids(ids, kind, folder):
    """Two hundred rows, with the ids in turn."""
    data = {"unit": [ids[n % len(ids)] for n in range(200)], "v": [n * n % 17 / 2 for n in range(200)]}
    rows, path = list(zip(*data.values(), strict=True)), folder / "ids"
    if kind in ("csv", "json"):
        lines = [f"{unit},{v}" if kind == "csv" else json.dumps({"unit": unit, "v": v}) for unit, v in rows]
        path.write_text("\n".join(["unit,v"] * (kind == "csv") + lines))
        return path
    decimals = data | {"unit": list(map(Decimal, data["unit"]))}
    return {"ints": data, "decimals": pd.DataFrame(decimals), "polars": pl.DataFrame(decimals)}[kind]


@pytest.mark.parametrize("kind", ["csv", "json", "ints", "decimals", "polars"])
@pytest.mark.parametrize("ids", [[10**17 + 1, 10**17 + 2], [10**19 + 1, 10**19 + 2], [1, 2, 3, 10**30, 10**30 + 1]])
def test_long_ids_stay_apart(kind, ids, tmp_path):
    data, names = with_ids(ids, kind, tmp_path), sorted(map(str, ids))
    assert sorted(amiss.read(data)["unit"].unique().cast(pl.String)) == names
    for training in (data, {"unit": [1, 2] * 50, "v": list(range(100))}):
        schema = infer_schema(read_table(training, ReadOptions()), Settings(by="unit"))
        later = read_table(data, ReadOptions(learned=schema.learned_types))
        assert sorted(schema.recording(later).rows_by_group()) == names


def test_a_wild_whole_number_leaves_its_column_numeric(column_of):
    assert column_of(["1", "2", "3", *["18446744073709551615"] * 2]) == ([1, 2, 3, 2.0**64, 2.0**64], [])


def test_rare_thousands_in_a_long_column_of_decimal_commas(table_of):
    cells = [f"{n % 990},25" for n in range(3000)]
    cells[1234] = "1.250"
    assert table_of("n;v\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))).frame()["v"][1234] == 1250


def test_one_decimal_point_does_not_turn_the_commas_into_thousands(table_of):
    text = "n;v\n" + "".join(f"{n};20,141\n" for n in range(99)) + "99;20.5\n"
    assert table_of(text).frame()["v"].to_list() == [20.141] * 99 + [20.5]
    assert table_of(text, decimal=".").frame()["v"][0] == 20141
