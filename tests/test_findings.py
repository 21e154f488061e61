import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.explaining import result_tables
from amiss.explaining.attribution import Attribution
from amiss.samples import ORDER_FAULTS, faulty_orders, normal_orders


@pytest.fixture(scope="module")
def found():
    return amiss.scan(faulty_orders(), reference=normal_orders())


def test_every_kind_of_input_gives_the_same_scores(tmp_path):
    table = normal_orders(300)
    table.write_csv(tmp_path / "t.csv")
    table.write_parquet(tmp_path / "t.parquet")
    table.to_pandas().to_csv(tmp_path / "t.csv.gz", index=False)
    expected = amiss.scan(table).rows["score"]
    for given in (table.to_pandas(), table.to_arrow(), table.lazy(), *tmp_path.iterdir(), str(tmp_path / "t.csv")):
        assert_allclose(amiss.scan(given).rows["score"], expected)
    numbers = table.select("amount", "weight_kg")
    assert_allclose(amiss.scan(numbers.to_numpy()).rows["score"], amiss.scan(numbers).rows["score"])


def test_rows_are_in_input_order_and_flags_follow_p_values(found):
    rows = found.rows
    assert rows["row"].to_list() == list(range(2000))
    assert rows["is_anomaly"].equals(rows["p_value"] <= 0.01)
    assert rows.sort("score")["p_value"].is_sorted(descending=True)


def test_top_has_the_planted_faults_with_their_values(found):
    top = found.top(5)
    assert set(top["row"]) == set(ORDER_FAULTS)
    assert top["order_id"].equals(faulty_orders()["order_id"].gather(top["row"]))


def test_explanations_are_in_the_users_columns_and_units(found):
    explained = found.explain([1500, 211])
    assert explained["row"].unique(maintain_order=True).to_list() == [1500, 211]
    assert_allclose(explained.group_by("row").agg(pl.col("share").sum())["share"], 1)
    first = explained.filter(row=211).row(0, named=True)
    true_amount = normal_orders(seed=2)[211, "amount"]
    assert (first["column"], float(first["observed"])) == ("amount", pytest.approx(100 * true_amount))
    assert float(first["expected"]) == pytest.approx(true_amount, rel=0.5)
    assert found.explain([]).is_empty()


@pytest.mark.parametrize("rows", [[-1], [2000], [0.5], ["a"]])
def test_explaining_rows_that_do_not_exist(found, rows):
    with pytest.raises(amiss.AmissError):
        found.explain(rows)


def test_top_for_each_cluster():
    found = amiss.scan(normal_orders(400), method=amiss.KMeans(3))
    expected = found.rows.sort("score", descending=True).group_by("cluster").head(2)
    assert sorted(found.top(2, per_cluster=True)["row"]) == sorted(expected["row"])


def test_identical_rows_are_one_finding():
    table = normal_orders().drop("order_id")
    wild = table[:1].with_columns(amount=pl.lit(9e5))
    first, second = amiss.scan(pl.concat([table, wild, wild, wild])).summary(2)["findings"]
    assert (first["row"], first["copies"]) == (2000, 3)
    assert second["row"] < 2000


def test_the_users_columns_may_have_any_names():
    names = ["score", "row", "reason", "a.*", "*", "p_value"]
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), names)
    table[5, "a.*"] = 50
    found = amiss.scan(table, columns=names)
    assert found.top(1)["row"][0] == 5
    assert found.top(1)["score_input"][0] == table[5, "score"]
    assert found.explain([5])["column"][0] == "a.*"
    assert found.contributions().columns == names


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_a_file_written_in_pieces_is_the_one_written_whole(suffix, monkeypatch, tmp_path):
    found = amiss.scan(faulty_orders(), method="kmeans", by="express")
    found.write(whole := tmp_path / f"whole.{suffix}")
    monkeypatch.setattr(result_tables, "_ROWS_PER_WRITE", 300)
    found.write(pieces := tmp_path / f"pieces.{suffix}")
    read = {"csv": pl.read_csv, "parquet": pl.read_parquet, "jsonl": pl.read_ndjson}[suffix]
    options = {} if suffix == "parquet" else {"infer_schema_length": None}
    assert read(pieces, **options).equals(read(whole, **options))
    assert read(pieces, **options)["reason"][1033].startswith("region nroth")


def test_shares_that_differ_only_by_rounding_noise_keep_the_order_of_the_columns():
    noise = 1 + 1e-7 * np.random.default_rng(0).normal(size=(50, 5))
    parts = np.array([1e-13, 3, 2e-13, 3, 1]) * noise
    shares = Attribution(parts, parts, parts, np.zeros(parts.shape, np.int8), parts).shares
    assert (np.argsort(-shares, kind="stable") == [1, 3, 4, 0, 2]).all()
    np.testing.assert_allclose(shares, parts / parts.sum(axis=1, keepdims=True), atol=1e-4)
