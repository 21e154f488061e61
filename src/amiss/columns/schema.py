from dataclasses import field, replace

import numpy as np
import polars as pl

from amiss.columns.clockwork import Clockwork
from amiss.columns.levels import as_spelled, level_numbers
from amiss.columns.recording import Chunked, Recording
from amiss.columns.time_candidates import unit_of
from amiss.errors import AmissError
from amiss.forks import require_working_polars
from amiss.reading.names import require_columns
from amiss.reading.table import Form, Learned, Table
from amiss.saveable import saved

_JOINED_UP_TO = 50_000


@saved("column")
class Column:
    name: str
    type: str
    """What the cells hold: number, text, time, boolean or empty."""
    role: str
    """What a scan does with them: feature, time, group, label, id or ignored."""
    reason: str
    missing: int = 0
    levels: list[str] | None = None
    """For a category, or a group of text: its levels, lowest first if `ordered`, else sorted."""
    ordered: bool = False
    sentinels: list[float] = field(default_factory=list)
    """Numbers that stand for a missing value."""
    style: str = ""
    """How its cells were written: see `Form`."""


@saved("schema")
class Schema:
    """What a model learned about the columns. It reads every later table the same way."""

    columns: list[Column] = field(default_factory=list)
    series: bool = False
    clockwork: Clockwork | None = None
    """How the columns of the role "time" make one time, if they do."""
    encoding: str = "utf-8"

    @property
    def features(self) -> list[Column]:
        return self.with_role("feature")

    @property
    def by(self) -> str | None:
        return next((column.name for column in self.with_role("group")), None)

    @property
    def learned_types(self) -> Learned:
        forms = {column.name: Form(column.type, column.style) for column in self.columns}
        return Learned(forms, [column.name for column in self._needed()], self.encoding)

    def with_role(self, role: str) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def recording(self, table: Table) -> Recording:
        clockwork = self.clockwork
        if clockwork or self.by or any(column.levels for column in self.columns):
            require_working_polars()
        if isinstance(array := table.content, np.ndarray):
            table = replace(table, array_names=self._names_by_position(array.shape[1]))
            # Rows of bare features are in time order, but have no times.
            clockwork = clockwork if clockwork and set(clockwork.parts.values()) <= set(table.names) else None
            views = dict(zip(table.names, array.T, strict=True))
        else:
            require_columns(table, [column.name for column in self._needed()])
            views = {}
        if clockwork:
            clockwork = self._for_numbered_dates(clockwork, table)
        columns = [_cells(table, column, views.get(column.name)) for column in self.features]
        groups = next((_groups(table.column(column.name), column) for column in self.with_role("group")), None)
        return Recording(table, columns, clockwork.times(table) if clockwork else None, groups)

    def _for_numbered_dates(self, clockwork: Clockwork, table: Table) -> Clockwork:
        """Dates may come back as spreadsheet serials or epoch numbers."""
        name = clockwork.parts.get("stamp")
        was_dates = any(column.name == name and column.type == "time" for column in self.columns)
        if name is None or not was_dates or not (stamps := table.column(name)).dtype.is_numeric() or not stamps.count():
            return clockwork
        if not (unit := unit_of(stamps)):
            raise AmissError(f"The column {name!r} holds numbers that are no dates. Give dates, as the model had.")
        return replace(clockwork, unit=unit)

    def _needed(self) -> list[Column]:
        roles = ("feature", "group", "time") if self.clockwork else ("feature", "group")
        return [column for column in self.columns if column.role in roles]

    def _names_by_position(self, width: int) -> list[str]:
        fewest = [column for column in self.columns if column.role in ("feature", "group")]
        for layout in (self.columns, self._needed(), fewest):
            if len(layout) == width:
                return [column.name for column in layout]
        raise AmissError(f"The array has {width} columns. Give the model's {len(fewest)}.")


def _cells(table: Table, column: Column, view: np.ndarray | None) -> np.ndarray | Chunked:
    if column.levels is not None:
        return level_numbers(table.column(column.name), column.levels)
    if view is None:
        cells = _numbers(table.frame()[column.name])
        if cells.n_chunks() > 1 and len(cells) > _JOINED_UP_TO and not column.sentinels:
            return Chunked(cells)
    numbers = cells.to_numpy() if view is None else view
    if not column.sentinels:
        return numbers
    # In single precision, so that -999.9 is the same code in a column of either precision.
    with np.errstate(over="ignore"):
        is_code = np.isin(numbers.astype(np.float32), np.array(column.sentinels, np.float32))
    return np.where(is_code, np.nan, numbers)


def _numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_temporal():
        cells = cells.cast(pl.Int64) / 1e9 if cells.dtype == pl.Time else cells.dt.epoch("us") / 1e6
    return cells if cells.dtype.is_numeric() else cells.cast(pl.Float64, strict=False)


def _groups(cells: pl.Series, column: Column) -> pl.Series:
    if column.levels is not None:
        return as_spelled(cells, column.levels)
    is_whole = cells.dtype.is_float() and ((cells == cells.round()) & (cells.abs() < 2.0**63)).all()
    return cells.cast(pl.Int64, strict=False) if is_whole else cells
