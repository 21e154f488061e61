"""Throughput of one Spark task, which has one core."""

import os
import sys

from benchmarks.race import Race
from benchmarks.size import scaled_rows


def races():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    from pyspark.sql import SparkSession, functions

    import amiss.spark

    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    rows = scaled_rows(5e6)
    table = spark.range(rows).select(*(functions.randn(j).alias(f"x{j}") for j in range(20)))
    scanned = amiss.spark.scan(table, amiss.spark.fit(table))
    yield Race(
        f"Spark, one task, {rows:,} × 20", lambda: scanned.write.format("noop").mode("append").save(), {}, rows=rows
    )
