from datetime import date

import numpy as np
import polars as pl
import pytest

import amiss
from amiss.reading.sources import sources_of


@pytest.fixture(params=[0, 1 << 30], ids=["in blocks", "whole"])
def either_way(request, monkeypatch):
    monkeypatch.setattr("amiss.reading.batches.LARGEST_IN_MEMORY", request.param)


def partitioned(folder, suffix, machines=("a", "b%2Fc"), **options):
    for seed, machine in enumerate(machines):
        for day in (1, 2):
            part = folder / f"machine={machine}" / f"day=2024-01-0{day}"
            part.mkdir(parents=True)
            frame = pl.DataFrame(np.random.default_rng([seed, day]).normal(size=(60, 2)), ["u", "v"])
            getattr(frame, f"write_{suffix}")(part / f"part-0.{suffix}", **options)
            (part / f".part-0.{suffix}.crc").write_bytes(b"crc")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_partitions_are_columns(suffix, tmp_path):
    folder = partitioned(tmp_path / "run=1", suffix)
    expected = [(machine, date(2024, 1, day)) for machine in ("a", "b/c") for day in (1, 2) for _ in range(60)]
    for data in (folder, folder / "**", folder / "machine=*", folder / f"*/*/*.{suffix}", sources_of(folder)):
        assert amiss.read(data).drop("u", "v").rows() == expected
        assert amiss.inspect(data)["notes"] == []
    assert amiss.read(sources_of(folder)[0]).columns == ["u", "v"]


@pytest.mark.parametrize(
    ("machines", "values"),
    [(["1", "2", "x"], ["1", "2", "x"]), (["1", "__HIVE_DEFAULT_PARTITION__"], [1, None])],
)
def test_a_partition_has_one_type(machines, values, tmp_path):
    assert amiss.read(partitioned(tmp_path, "csv", machines))["machine"].unique(maintain_order=True).to_list() == values


@pytest.mark.parametrize("header", [True, False])
def test_a_model_finds_its_machine_in_the_path(header, tmp_path, either_way):
    model = amiss.fit(partitioned(tmp_path, "csv", include_header=header), by="machine", method="pca")
    assert model.schema.with_role("group")[0].levels == ["a", "b/c"]
    assert len(model.scan(tmp_path / "machine=a" / "day=2024-01-02").rows) == 60


def test_files_that_add_nothing_are_named(saved, tmp_path, either_way):
    saved("", "a.csv"), saved("u,v\n1,2.5\n3,4.5\n", "b.csv"), saved("u,v\n", "c.csv"), saved("x", "notes.docx")
    pl.DataFrame(schema={"u": pl.String}).write_parquet(tmp_path / "d.parquet")
    found = amiss.inspect(tmp_path)
    assert (found["rows"], [column["type"] for column in found["columns"]]) == (2, ["number", "number"])
    assert "1 file of an unknown kind left out: 'notes.docx'" in found["notes"]
    assert "3 files without rows left out: 'a.csv', 'c.csv', 'd.parquet'" in found["notes"]
    (tmp_path / "b.csv").unlink()
    with pytest.raises(amiss.AmissError, match="no rows"):
        amiss.inspect(tmp_path)


def test_parts_may_order_their_columns_differently(saved, tmp_path, either_way):
    saved("kind,v\n" + "".join(f"{'ab'[n % 2]},{n % 7}.5\n" for n in range(50)), "1.csv")
    saved("V,kind\n" + "".join(f"{n % 7}.5,{'ab'[n % 2]}\n" for n in range(50)), "2.csv")
    assert [column.levels for column in amiss.fit(tmp_path, method="pca").schema.columns] == [["a", "b"], None]
