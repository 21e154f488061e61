"""On a real local cluster: two executors, each in its own process, and a Spark Connect server, on loopback."""

import doctest
import os
import signal
import socket
import sys
from datetime import datetime
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import amiss
from amiss.samples import faulty_orders, normal_orders
from tests.scoring.test_series import changed, machines, series
from tests.streaming.test_stream import daily
from tests.test_benchmarks import assert_races_run

pytestmark = pytest.mark.xdist_group("spark")


@pytest.fixture(scope="module")
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def spark(program, port, tmp_path_factory):
    program("java")
    import pyspark

    import_module("amiss.spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        # On so few rows, generating and optimising Java code costs more than it saves.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        settings = {
            "spark.sql.codegen.wholeStage": "false",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "4",
            "spark.sql.session.timeZone": "Europe/Berlin",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(port),
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        session = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def connected(spark, port):
    from pyspark.sql.connect.session import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        # Connecting sets this for the whole process, and would turn the classic session's functions into Connect's.
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
        session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    yield session
    session.stop()


@pytest.fixture
def connect(connected, monkeypatch):
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    return connected


def shuffled(spark, table):
    return spark.createDataFrame(table.with_row_index("n").cast({"n": pl.Int64}).to_arrow()).repartition(4)


def assert_same(scanned, expected, rtol=1e-6):
    rows = pl.DataFrame(scanned.toArrow()).sort("n")
    assert_allclose(rows["score"], expected.rows["score"], rtol=rtol)
    assert rows["is_anomaly"].equals(expected.rows["is_anomaly"])
    assert rows["severity"].equals(expected.rows["severity"])
    assert rows["reason"].is_not_null().equals(rows["is_anomaly"])


def assert_unchanged(scanned, given):
    width = len(given.columns)
    assert scanned.schema.fields[:width] == given.schema.fields
    assert scanned.toArrow().select(range(width)).sort_by("n").equals(given.toArrow().sort_by("n"))


def awkward(table):
    """With names that Spark would misread or amiss tidies, and with the time and the group inside structs."""
    inner = pl.struct(pl.col(name).alias(f"{name}.1") for name in ("b", "at", "machine", "region") if name in table)
    names = {"a": "flow.rate", "c": "`c`", "d": " two  words", "e": "F", "amount": "net.amount"}
    table = table.with_columns(log=pl.struct(inner.alias("tags")), history=pl.Series([[datetime(2026, 1, 1)]]).first())
    return table.drop("b", "at", "machine", "region", strict=False).rename(names, strict=False)


def around(table, change, zone):
    """The times are moved so that `change` comes five hours in."""
    moved = pl.col("at") - pl.col("at").min() + change - pl.duration(minutes=300)
    return table.with_columns(moved.dt.replace_time_zone(zone))


def test_a_table_is_fitted_on_a_sample_with_every_category_and_scanned_as_locally(connect, monkeypatch):
    monkeypatch.setattr(amiss.spark.cluster_fit, "sample_size", lambda columns: 1000)
    normal = normal_orders(5000)
    normal[77, "region"] = "island"
    model = amiss.spark.fit(shuffled(connect, awkward(normal)), ignore=["n"])
    assert model.summary()["method"]["fitted_rows"] < 1200
    assert "island" in next(column for column in model.schema.features if "region" in column.name).levels
    today = awkward(faulty_orders())
    assert_same(amiss.spark.scan(shuffled(connect, today), model), model.scan(today))


@pytest.mark.parametrize(("session", "zone"), [("spark", "Europe/Berlin"), ("connect", "GMT+05:30")])
def test_machines_are_fitted_and_scanned_apart_in_time_order(session, zone, request):
    spark = request.getfixturevalue(session)
    spark.conf.set("spark.sql.session.timeZone", zone)
    autumn = datetime(2026, 10, 25, 1)
    normal, today = (awkward(around(table, autumn, "UTC")) for table in (machines(0, "PQ"), machines(5, "PQS")))
    keywords = {"by": "log.tags.machine.1", "time": "Log.Tags.At.1"}
    model = amiss.spark.fit(shuffled(spark, normal), **keywords, ignore=["n"])
    given = shuffled(spark, today).withMetadata("n", {"comment": "the row"})
    scanned = amiss.spark.scan(given, model).cache()
    assert_same(scanned, amiss.fit(normal, **keywords).scan(today))
    assert_unchanged(scanned, given)


def test_a_timezone_is_followed_through_the_hour_that_it_repeats(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    normal, today = (around(daily(1000, seed), datetime(2026, 10, 25, 1), "UTC") for seed in (0, 1))
    model = amiss.spark.fit(shuffled(spark, normal), ignore=["n"], timezone="Europe/Berlin")
    assert_same(
        amiss.spark.scan(shuffled(spark, today), model), amiss.fit(normal, timezone="Europe/Berlin").scan(today)
    )


def test_one_long_series_is_split_by_time(connect):
    connect.conf.set("spark.sql.session.timeZone", "Etc/UTC")
    spring = datetime(2026, 3, 29, 1)
    model = amiss.fit(around(series(2000), spring, "UTC"))
    today = around(changed(series(20_000, 1), "c", slice(9950, 10_050), 8), spring, "UTC")
    assert_same(amiss.spark.scan(shuffled(connect, today), model, splits=4), model.scan(today), rtol=1e-3)


def test_times_without_a_zone_keep_their_order_in_the_hour_that_the_sessions_clock_skips(spark):
    spark.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
    normal, today = (around(series(1000, seed), datetime(2026, 3, 29, 2), None) for seed in (0, 1))

    def without_zone(table):
        written = shuffled(spark, table.with_columns(pl.col("at").cast(pl.String)))
        return written.withColumn("at", written["at"].cast("timestamp_ntz"))

    model = amiss.spark.fit(without_zone(normal), ignore=["n"])
    assert_same(amiss.spark.scan(without_zone(today), model), amiss.fit(normal).scan(today))


@pytest.mark.parametrize("name", ["fit", "scan"])
def test_the_examples_in_the_docstrings_run(spark, name):
    (example,) = doctest.DocTestFinder().find(getattr(amiss.spark, name), globs={"spark": spark})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_benchmark_runs(spark, monkeypatch):
    monkeypatch.setenv("AMISS_SIZE", "0")
    assert_races_run("benchmarks.speed.spark")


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
        from amiss.runtime.threads import thread_count
        from amiss.spark.tasks import task_cores

        with task_cores():
            return thread_count()

    assert np.all(np.array(spark.sparkContext.parallelize(range(2), 2).map(threads).collect()) == 1)
