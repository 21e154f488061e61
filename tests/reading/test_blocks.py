import gzip
import json

import numpy as np
import polars as pl
import pytest

from amiss.reading.batches import read_batches, size_on_disk
from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions
from tests.reading.saving import clean_table, saved_somehow


def in_small_blocks(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("amiss.reading.text.chunks.CHUNK_BYTES", 6400)
        return list(read_batches(data, ReadOptions())), read_table(data, ReadOptions())


def assert_same_as_whole(path, monkeypatch):
    whole, (blocks, joined) = read_table(path, ReadOptions()), in_small_blocks(path, monkeypatch)
    assert (joined.frame().equals(whole.frame()), joined.problems) == (True, whole.problems)
    assert len(blocks) > 1
    assert [block.first_rows for block in blocks] == [(0,)] + [()] * (len(blocks) - 1)
    assert pl.concat([block.frame() for block in blocks]).equals(whole.frame())
    assert [problem for block in blocks for problem in block.problems] == whole.problems
    if whole.lines is not None:
        assert np.concatenate([block.lines for block in blocks]).tolist() == whole.lines.tolist()
    return whole


@pytest.mark.parametrize("seed", range(12))
def test_blocks_are_the_whole_file(seed, saved, monkeypatch):
    assert_same_as_whole(saved(saved_somehow(clean_table(seed, 1000), seed)[0]), monkeypatch)


def test_damage_and_cells_of_several_lines(saved, monkeypatch):
    lines = [f'{n},"one\ntwo\nthree",{n}.5' for n in range(900)]
    lines[500], lines[800] = "500,short", "800,x,oops"
    whole = assert_same_as_whole(saved("\n".join(["a,b,c", *lines, "Total,,9"])), monkeypatch)
    assert (len(whole), len(whole.problems)) == (900, 2)


@pytest.mark.parametrize("rows", [1500, 1501, 2000])
def test_a_last_row_of_sums_is_found_in_blocks_too(rows, saved, monkeypatch):
    lines = [f"r{n},{n % 7},{n % 5}.5" for n in range(rows)]
    sums = f",{sum(n % 7 for n in range(rows))},{sum(n % 5 + 0.5 for n in range(rows))}"
    assert len(assert_same_as_whole(saved("\n".join(["name,a,b", *lines, sums])), monkeypatch)) == rows


def test_parquet_and_json(tmp_path, monkeypatch):
    table = clean_table(0, 1000)
    table.write_parquet(tmp_path / "a.parquet")
    table.write_ndjson(tmp_path / "b.jsonl")
    assert_same_as_whole(tmp_path / "a.parquet", monkeypatch)
    assert_same_as_whole(tmp_path / "b.jsonl", monkeypatch)
    assert sum(block.first_rows == (0,) for block in in_small_blocks(tmp_path, monkeypatch)[0]) == 2


def test_columns_may_change_from_block_to_block(saved, monkeypatch):
    records = [{"a": 1, "early": 1}] * 3000 + [{"a": 2.5}] * 3000 + [{"a": None, "late": 3}] * 3000 + [{"a": 4}] * 3000
    _, joined = in_small_blocks(saved("\n".join(map(json.dumps, records))), monkeypatch)
    assert joined.frame().equals(pl.DataFrame(records, infer_schema_length=None))


def test_size_on_disk(saved):
    text = clean_table(0, 3000).write_csv().encode()
    plain, packed = saved(text, "a.csv"), saved(gzip.compress(text), "b.csv.gz")
    assert size_on_disk(plain) == len(text)
    assert size_on_disk([plain, packed]) == pytest.approx(2 * len(text), rel=0.05)
    for data in ("-", np.eye(3), "sqlite:///a.db", saved(b"PK\3\4", "c.xlsx")):
        assert size_on_disk(data) is None
