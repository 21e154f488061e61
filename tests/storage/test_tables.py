import csv
import io

import polars as pl
import pytest

from amiss.storage.outputs import write_tables

FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "a;=1+1", 'a\n"=1']


@pytest.mark.parametrize("separator", ",;")
def test_no_cell_of_a_csv_file_can_become_a_formula(tmp_path, separator):
    table = pl.DataFrame(
        {"=name": FORMULAS, "list": [[text] for text in FORMULAS], "level": pl.Series(FORMULAS, dtype=pl.Categorical)}
    )
    write_tables([table], tmp_path / "out.csv")
    rows = csv.reader(io.StringIO((tmp_path / "out.csv").read_text(), newline=""), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson)]
)
def test_blocks_become_one_table_and_numbers_stay_numbers(tmp_path, suffix, read):
    table = pl.DataFrame({"x": [-1.5, 2, 3], "text": ["a-b", None, "c"]})
    write_tables([table[:2], table[2:]], tmp_path / f"out.{suffix}")
    assert read(tmp_path / f"out.{suffix}").equals(table)
    assert len(list(tmp_path.iterdir())) == 1
