"""A seeded sample of a whole input, drawn in one pass."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from amiss.columns.roles import infer_schema
from amiss.columns.schema import MOST_LEVELS_REMEMBERED, Schema
from amiss.options import Settings
from amiss.reading.joining import concatenated, named_like
from amiss.reading.table import MOST_PROBLEMS, Problem, Table
from amiss.reading.values.stamps import CLOCK, INSTANT

MOST_ROWS, MOST_CELLS, FEWEST_ROWS_A_GROUP = 300_000, 10_000_000, 1000
STRETCHES = 10

# Beside the user's columns, which go by their numbers so that no name can be mistaken for a pattern.
_ROW, _GROUP, _KEY, _RUN = "row", "group", "key", "run"


class Sample(NamedTuple):
    table: Table
    schema: Schema
    population: Mapping[str, int]
    """How many rows each group has in the whole input."""


def sample_size(columns: int) -> int:
    return max(20_000, min(MOST_ROWS, MOST_CELLS // columns))


def sample_table(batches: Iterable[Table], settings: Settings, needs_series: bool) -> Sample:
    """Single rows of a table, stretches of a series; and rows to witness each category that these lack."""
    batches = iter(batches)
    first = next(batches)
    early = infer_schema(first, settings, needs_series=needs_series)
    sampler, witnesses = _Sampler(early, sample_size(len(first.names)), settings.seed), _Witnesses(first, early)
    problems: list[Problem] = []
    notes: dict[str, None] = {}
    for table in chain([first], batches):
        rows = sampler.numbered(_with_columns_of(first, table))
        notes |= dict.fromkeys(table.notes)
        sampler.add(rows)
        witnesses.add(rows)
        problems += table.problems[: MOST_PROBLEMS - len(problems)]
    kept = witnesses.added_to(sampler.kept).sort(_GROUP, _ROW)
    first_rows = tuple((kept[_RUN].diff().fill_null(0) != 1).arg_true()) if early.series else (0,)
    content = kept[:, : len(first.names)]
    content.columns = first.names
    notes[f"too large for memory, so {len(content):,} of its {sampler.rows:,} rows were sampled for fitting"] = None
    sample = replace(first, content=content, lines=None, first_rows=first_rows, notes=list(notes), problems=problems)
    sample.stamps = {sampler.stamp: kept[INSTANT, CLOCK]} if sampler.stamp else {}
    return Sample(sample, schema_of_sample(sample, early, settings), sampler.population)


def _with_columns_of(first: Table, table: Table) -> Table:
    """Another file may have its columns in another order, and a later batch of JSON may lack some."""
    if table.names == first.names:
        return table
    table = named_like(table, first)
    return replace(table, content=concatenated([first.frame().clear(), table.frame()])[first.names])


def schema_of_sample(sample: Table, early: Schema, settings: Settings) -> Schema:
    """Times and counters show only in unbroken rows, so those roles come from `early`, the schema of the first rows."""
    settled = {column.name: column for column in early.columns if column.role in ("time", "id")}
    columns = infer_schema(sample, replace(settings, time=False, by=early.by), sampled_series=early.series).columns
    for column, first_seen in zip(columns, early.columns, strict=True):
        column.reason = first_seen.reason if column.role == "group" else column.reason
    return replace(early, columns=[settled.get(column.name, column) for column in columns])


class _Sampler:
    """Gives each stretch a random key, and keeps each group's rows of the lowest keys."""

    def __init__(self, schema: Schema, size: int, seed: int) -> None:
        self._schema, self._size, self._rng = schema, size, np.random.default_rng(seed)
        self._groups: dict[str, tuple[int, int, float]] = {}
        time_spec = schema.time_spec
        self.stamp = time_spec.parts["stamp"] if time_spec and time_spec.offset is not None else None
        """The column of times, if their offsets must go with them."""
        self.population = Counter[str]()
        self.rows, self.kept, self._highest_kept = 0, pl.DataFrame(), np.ones(0)

    def numbered(self, table: Table) -> pl.DataFrame:
        numbers, runs, keys = np.zeros(len(table), int), np.zeros(len(table), int), np.zeros(len(table))
        length = self._size // STRETCHES if self._schema.series else 1
        groups = self._schema.recording(table).rows_by_group() if self._schema.by else {"": np.arange(len(table))}
        for group, rows in groups.items():
            self.population[group] += len(rows)
            number, position, key = self._groups.get(group, (len(self._groups), 0, self._rng.random()))
            # A position is skipped between files, so that no window will bridge them.
            positions = np.arange(len(rows)) + position + bool(table.first_rows)
            stretches = positions // length - position // length
            drawn = np.append(key, self._rng.random(stretches[-1] + 1))
            numbers[rows], runs[rows], keys[rows] = number, positions, drawn[stretches]
            self._groups[group] = (
                number,
                int(positions[-1]) + 1,
                drawn[(positions[-1] + 1) // length - position // length],
            )
        frame = table.frame().clone()
        frame.columns = [str(j) for j in range(frame.width)]
        frame = frame.hstack(table.stamps_of(self.stamp)) if self.stamp else frame
        self.rows += len(table)
        rows = np.arange(self.rows - len(table), self.rows)
        return frame.hstack(pl.DataFrame({_ROW: rows, _GROUP: numbers, _KEY: keys, _RUN: runs}))

    def add(self, rows: pl.DataFrame) -> None:
        quota = max(self._size // len(self._groups), FEWEST_ROWS_A_GROUP)
        highest = np.append(self._highest_kept, np.ones(len(self._groups) - len(self._highest_kept)))
        rows = rows.filter(rows[_KEY].to_numpy() <= highest[rows[_GROUP].to_numpy()])
        rows = pl.concat([self.kept, rows], how="vertical_relaxed") if len(self.kept) else rows
        self.kept = rows.filter(pl.col(_KEY).rank("ordinal").over(_GROUP) <= quota).rechunk()
        full = self.kept.group_by(_GROUP).agg(pl.col(_KEY).max(), pl.len()).filter(pl.col("len") == quota)
        highest[full[_GROUP].to_numpy()] = full[_KEY].to_numpy()
        self._highest_kept = highest


class _Witnesses:
    """Two rows of each category, of each column's missing cells and of each constant's exceptions.

    Without them, a model of a sample would call "never seen before" what the input does have.
    """

    def __init__(self, first: Table, schema: Schema) -> None:
        self._traits: list[pl.Expr] = []
        self._gaps: dict[str, pl.Expr] = {}
        self._rows = pl.DataFrame()
        for j, column in enumerate(schema.columns):
            if column.role == "feature" and column.levels is not None:
                self._traits += [pl.col(str(j))] * (len(column.levels) < MOST_LEVELS_REMEMBERED)
            elif column.role == "feature" and (cells := first.column(column.name)).min() == cells.max():
                self._traits.append(pl.col(str(j)) == cells.max())

    def add(self, rows: pl.DataFrame) -> None:
        self._gaps |= {cells.name: pl.col(cells.name).is_null() for cells in rows if cells.has_nulls()}
        rows = rows.filter(self._among_first())
        self._rows = pl.concat([self._rows, rows], how="vertical_relaxed") if len(self._rows) else rows
        self._rows = self._rows.filter(self._among_first()).head(10 * MOST_LEVELS_REMEMBERED).rechunk()

    def added_to(self, sample: pl.DataFrame) -> pl.DataFrame:
        rows = pl.concat([sample, self._rows.join(sample, _ROW, "anti")], how="vertical_relaxed")
        return rows.filter((pl.int_range(pl.len()) < len(sample)) | self._among_first())

    def _among_first(self) -> pl.Expr:
        firsts = (pl.int_range(pl.len()).over(trait) < 2 for trait in (*self._traits, *self._gaps.values()))
        return pl.any_horizontal(pl.lit(False), *firsts)
