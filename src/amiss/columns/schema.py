from dataclasses import dataclass, field

import numpy as np
import polars as pl

from amiss.columns.recording import UNKNOWN_LEVEL, Recording
from amiss.errors import AmissError, quoted
from amiss.reading.table import Table
from amiss.saveable import Saveable


@dataclass
class Column(Saveable):
    name: str
    type: str
    """What the cells hold: number, text, time, boolean or empty."""
    role: str
    """What a scan does with them: feature, time, group, label, id or ignored."""
    reason: str
    missing: int = 0
    levels: list[str] | None = None
    """For a feature that is a category: its levels, lowest first if `ordered`, else sorted."""
    ordered: bool = False


@dataclass
class Schema(Saveable):
    """What a model learned about the columns. It reads every later table the same way."""

    columns: list[Column] = field(default_factory=list)
    series: bool = False

    @property
    def features(self) -> list[Column]:
        return self.with_role("feature")

    @property
    def by(self) -> str | None:
        return next((column.name for column in self.with_role("group")), None)

    @property
    def learned_types(self) -> dict[str, str]:
        return {column.name: column.type for column in self.columns}

    def with_role(self, role: str) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def recording(self, table: Table) -> Recording:
        if isinstance(table.content, np.ndarray):
            return self._from_array(table, table.content)
        frame = table.content
        needed = self.features + self.with_role("group") + self.with_role("time")
        if absent := [column.name for column in needed if column.name not in frame.columns]:
            raise AmissError(f"{table.name} lacks {quoted(absent)}. Give every column that the model was fitted on.")
        time = next((frame[column.name] for column in self.with_role("time")), None)
        groups = None if self.by is None else frame[self.by]
        return Recording(table, [_cells(frame[column.name], column) for column in self.features], time, groups)

    def _from_array(self, table: Table, array: np.ndarray) -> Recording:
        for layout in (self.columns, self.features):
            if len(layout) == array.shape[1]:
                return Recording(table, [array[:, j] for j, c in enumerate(layout) if c.role == "feature"])
        raise AmissError(f"The array has {array.shape[1]} columns. Give the model's {len(self.features)}.")


def _cells(series: pl.Series, column: Column) -> np.ndarray:
    if column.levels is None:
        return (series if series.dtype.is_integer() else series.cast(pl.Float64, strict=False)).to_numpy()
    text = series.cast(pl.String)
    codes = text.cast(pl.Enum(column.levels), strict=False).to_physical().cast(pl.Float32)
    return codes.fill_null(UNKNOWN_LEVEL).set(text.is_null(), None).to_numpy()
