"""What a model learned about the columns, and how it reads a table by that."""

from dataclasses import field, replace

import numpy as np
import polars as pl

from amiss.columns.recording import UNKNOWN_LEVEL, Chunked, Recording
from amiss.columns.time_finding import unit_of
from amiss.columns.time_spec import TimeSpec
from amiss.errors import AmissError
from amiss.reading.names import require_columns
from amiss.reading.table import ColumnFormat, Learned, Table
from amiss.runtime.forks import require_working_polars
from amiss.runtime.saveable import saved
from amiss.runtime.threads import pieces

_JOINED_UP_TO = 50_000
MOST_LEVELS_REMEMBERED = 10_000
_AT_ONCE = 100_000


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
    """How its cells were written: see `ColumnFormat`."""


@saved("schema")
class Schema:
    """What a model learned about the columns. It reads every later table the same way."""

    columns: list[Column] = field(default_factory=list)
    series: bool = False
    time_spec: TimeSpec | None = None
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
        forms = {column.name: ColumnFormat(column.type, column.style) for column in self.columns}
        naming = (column for column in self.columns if column.role == "group" or column.levels is not None)
        exact = frozenset(column.name for column in naming if column.type == "number")
        return Learned(forms, [column.name for column in self._needed()], self.encoding, exact)

    def with_role(self, role: str) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def recording(self, table: Table) -> Recording:
        time_spec = self.time_spec
        if time_spec or self.by or any(column.levels for column in self.columns):
            require_working_polars()
        if isinstance(array := table.content, np.ndarray):
            table = replace(table, array_names=self._names_by_position(array.shape[1]))
            # Rows of bare features are in time order, but have no times.
            time_spec = time_spec if time_spec and set(time_spec.parts.values()) <= set(table.names) else None
            views = dict(zip(table.names, array.T, strict=True))
        else:
            require_columns(table, [column.name for column in self._needed()])
            views = {}
        if time_spec:
            time_spec = self._for_numbered_dates(time_spec, table)
        columns = [_cells(table, column, views.get(column.name)) for column in self.features]
        groups = next((_groups(table.column(column.name), column) for column in self.with_role("group")), None)
        time, clock = time_spec.times_and_clock(table) if time_spec else (None, None)
        return Recording(table, columns, time, groups, clock)

    def _for_numbered_dates(self, time_spec: TimeSpec, table: Table) -> TimeSpec:
        """Dates may come back as spreadsheet serials or epoch numbers."""
        name = time_spec.parts.get("stamp")
        was_dates = any(column.name == name and column.type == "time" for column in self.columns)
        if name is None or not was_dates or not (stamps := table.column(name)).dtype.is_numeric() or not stamps.count():
            return time_spec
        if not (unit := unit_of(stamps)):
            raise AmissError(f"The column {name!r} holds numbers that are no dates. Give dates, as the model had.")
        return replace(time_spec, unit=unit)

    def _needed(self) -> list[Column]:
        roles = ("feature", "group", "time") if self.time_spec else ("feature", "group")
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


def learn_levels(cells: pl.Series, most: int = MOST_LEVELS_REMEMBERED) -> list[str]:
    """The commonest levels, sorted, each in its commonest spelling."""
    parts = [as_text(cells[at]).drop_nulls().alias("level").value_counts() for at in pieces(len(cells) or 1, _AT_ONCE)]
    counts = pl.concat(parts).group_by("level").sum() if len(parts) > 1 else parts[0]
    ranked = counts.sort("count", "level", descending=[True, False])["level"]
    return ranked.filter(_key(ranked).is_first_distinct()).head(most).sort().to_list()


def level_numbers(cells: pl.Series, levels: list[str]) -> np.ndarray:
    """Each cell's place in `levels`: `UNKNOWN_LEVEL` for a new one, NaN where missing."""
    text = as_text(cells)
    numbers = _places(text, levels).cast(pl.Float32)
    if numbers.null_count() > text.null_count():
        numbers = numbers.fill_null(UNKNOWN_LEVEL).set(text.is_null(), None)
    return numbers.to_numpy()


def as_spelled(cells: pl.Series, levels: list[str]) -> pl.Series:
    """The cells as text, with each known level in the spelling of `levels`."""
    text = as_text(cells)
    return pl.Series(cells.name, levels, pl.String).gather(_places(text, levels)).fill_null(text) if levels else text


def as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0").set(cells.is_nan(), None) if cells.dtype.is_float() else text


def _places(text: pl.Series, levels: list[str]) -> pl.Series:
    places = text.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.UInt32)
    if places.null_count() == text.null_count() or not levels:
        return places
    known = {key: place for place, key in enumerate(_key(pl.Series(levels)))}
    others = (places.is_null() & text.is_not_null()).arg_true()
    return places.scatter(others, _key(text.gather(others)).replace_strict(known, default=None, return_dtype=pl.UInt32))


def _key(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace(r"^(-?\d+)\.0+$", "${1}")
