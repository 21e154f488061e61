"""The default method for tables. docs/table-default.md tells how it works."""

from amiss.methods.table_auto.method import TableAuto

__all__ = ["TableAuto"]
