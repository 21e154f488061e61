"""Files and in-memory tables in, one typed `Table` out."""

from amiss.reading.sources import read, read_table

__all__ = ["read", "read_table"]
