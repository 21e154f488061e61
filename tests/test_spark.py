"""On a real local cluster: two executors, each in its own process, on loopback."""

import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.samples import faulty_orders, normal_orders
from tests.scoring.test_series import changed, machines, series

pytestmark = pytest.mark.xdist_group("spark")


@pytest.fixture(scope="module")
def spark(program, tmp_path_factory):
    program("java")
    import pyspark

    import_module("amiss.spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        settings = {
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "4",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        session = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        yield session
        session.stop()


def shuffled(spark, table):
    return spark.createDataFrame(table.with_row_index("n").cast({"n": pl.Int64}).to_arrow()).repartition(4)


def assert_same(scanned, expected, rtol=1e-6):
    rows = pl.DataFrame(scanned.toArrow()).sort("n")
    assert_allclose(rows["score"], expected.rows["score"], rtol=rtol)
    assert rows["is_anomaly"].equals(expected.rows["is_anomaly"])
    assert rows["reason"].is_not_null().equals(rows["is_anomaly"])


def test_a_table_is_fitted_on_a_sample_with_every_category_and_scanned_as_locally(spark, monkeypatch):
    monkeypatch.setattr(amiss.spark.fitting, "sample_size", lambda columns: 1000)
    normal = normal_orders(20_000)
    normal[77, "region"] = "island"
    model = amiss.spark.fit(shuffled(spark, normal), ignore=["n"])
    assert model.summary()["method"]["fitted_rows"] < 1200
    assert "island" in next(column for column in model.schema.features if column.name == "region").levels
    assert_same(amiss.spark.scan(shuffled(spark, faulty_orders()), model), model.scan(faulty_orders()))


def test_machines_are_fitted_and_scanned_apart_in_time_order(spark):
    normal, today = machines(0, "PQR"), machines(5, "PQRS")
    model = amiss.spark.fit(shuffled(spark, normal), by="machine", ignore=["n"])
    assert_same(amiss.spark.scan(shuffled(spark, today), model), amiss.fit(normal, by="machine").scan(today))


def test_one_long_series_is_split_by_time(spark):
    model, today = amiss.fit(series(2000)), changed(series(20_000, 1), "c", slice(9950, 10_050), 8)
    assert_same(amiss.spark.scan(shuffled(spark, today), model, splits=4), model.scan(today), rtol=1e-3)


def test_mistakes_are_reported_on_the_driver(spark):
    with pytest.raises(amiss.AmissError, match="amount"):
        amiss.spark.scan(shuffled(spark, normal_orders(50).drop("amount")), amiss.fit(normal_orders(50)))
    with pytest.raises(amiss.AmissError, match="no order"):
        amiss.spark.fit(shuffled(spark, series(100).drop("at")), time=True)


def test_a_scan_survives_an_executor_being_killed(spark, tmp_path):
    marker = str(tmp_path / "killed")

    def kill_the_executor_once(batches):
        for batch in batches:
            try:
                os.close(os.open(marker, os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                yield batch
                continue
            # This worker's parent is PySpark's daemon, whose parent is the executor.
            executor = int(Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")", 1)[1].split()[1])
            assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_bytes()
            os.kill(executor, signal.SIGKILL)
            Path(marker).write_text("done")

    model = amiss.fit(normal_orders())
    scanned = amiss.spark.scan(shuffled(spark, faulty_orders()), model)
    assert_same(scanned.mapInArrow(kill_the_executor_once, scanned.schema), model.scan(faulty_orders()))
    assert Path(marker).read_text() == "done"


def test_kernels_use_only_the_cores_of_their_task(spark):
    def threads(_):
        from amiss.spark.tasks import task_cores
        from amiss.threads import thread_count

        with task_cores():
            return thread_count()

    assert np.all(np.array(spark.sparkContext.parallelize(range(2), 2).map(threads).collect()) == 1)
