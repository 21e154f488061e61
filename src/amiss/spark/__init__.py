"""Fit and scan Spark DataFrames. Needs the extra `spark`."""

from amiss.errors import AmissError

try:
    import pyspark  # noqa: F401
except ImportError as error:
    raise AmissError("PySpark is not installed. Install amiss with its extra `spark`.") from error

from amiss.spark.cluster_fit import fit
from amiss.spark.cluster_scan import scan

__all__ = ["fit", "scan"]
