"""One fitting job: read the data, decide what to do with it, and fit a scorer for each group."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from amiss.columns.description import describe_reading
from amiss.columns.recording import UNKNOWN_LEVEL, Recording
from amiss.columns.roles import infer_schema
from amiss.columns.schema import MOST_LEVELS_REMEMBERED, Schema
from amiss.errors import AmissError, TooFewRowsError, require_count, unknown
from amiss.fitting.sampling import sample_table
from amiss.fitting.scorer_fit import fit_scorer
from amiss.methods.contract import Method
from amiss.methods.registry import needs_series, new_method
from amiss.methods.series.windowed import Windowed
from amiss.options import READING_KEYWORDS, Settings
from amiss.reading.batches import is_large, read_batches
from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions
from amiss.runtime import progress
from amiss.runtime.devices import jax_device
from amiss.runtime.threads import in_parallel
from amiss.scoring.fitted import Fitted
from amiss.scoring.pool import Pool
from amiss.scoring.scanner import Stretch
from amiss.scoring.scorer import Scorer
from amiss.scoring.timeline import Timeline
from amiss.storage.outputs import input_files

FEWEST_ROWS_ALONE = 100
"""A smaller group of a table borrows from the whole."""
_SETTINGS = [entry.name for entry in fields(Settings)]
_KEYWORDS = ["method", "parameters", *_SETTINGS, *READING_KEYWORDS]


class FitOptions(NamedTuple):
    """The keywords of `amiss.fit`, checked and sorted by who uses them."""

    method: str | Method
    parameters: Mapping[str, Any]
    settings: Settings
    reading: ReadOptions

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        for keyword in keywords.keys() - _KEYWORDS:
            raise unknown("option", keyword, _KEYWORDS)
        return cls.among(keywords)

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Other `arguments` are passed over, and None stands for the default."""
        given = {name: value for name, value in arguments.items() if value is not None}
        settings, reading = ({n: given[n] for n in names if n in given} for names in (_SETTINGS, READING_KEYWORDS))
        return cls(
            given.get("method", "auto"), given.get("parameters", {}), Settings(**settings), ReadOptions(**reading)
        )

    @property
    def needs_series(self) -> bool:
        needed = needs_series(self.method) or self.settings.window is not None
        if needed and self.settings.time is False:
            raise AmissError("That method or window needs a series. Leave out --no-time (time=False).")
        return needed

    def method_for(self, schema: Schema) -> Method:
        if not schema.features:
            raise AmissError("No column can be scored. `amiss inspect` says why; --columns overrules it.")
        window, device = self.settings.window, self.settings.device
        series = schema.series and (window is None or needs_series(self.method))
        method = new_method(self.method, self.parameters, series=series, seed=self.settings.seed)
        if device == "gpu":
            jax_device("gpu")  # refuses now if there is none, whether or not this method would use it
        if "device" in method.get_params() and device != "auto":
            method.set_params(device=device)
        if window is None:
            return method
        return method.set_params(window=window) if method.for_series else Windowed(method, window, method.seed)


@dataclass
class Training:
    """Data that has been read, with all that is to be done to it decided and checked."""

    recording: Recording
    schema: Schema
    settings: Settings
    method: Method
    population: Mapping[str, int] = field(default_factory=dict)
    """Where the recording is a sample: how many rows each group has in all."""
    inputs: tuple[Path, ...] = ()

    @classmethod
    def on(cls, data: Any, options: FitOptions, *, walking: bool = False) -> Self:
        """A large input is sampled, unless it is for `walking` forward, which needs every row in time order."""
        settings, in_order = options.settings, options.needs_series or walking
        with progress.task("Reading"):
            if not walking and is_large(data):
                table, schema, population = sample_table(read_batches(data, options.reading), settings, in_order)
            else:
                table, population = read_table(data, options.reading), {}
                schema = infer_schema(table, settings, needs_series=in_order)
        return cls(schema.recording(table), schema, settings, options.method_for(schema), population, input_files(data))

    def fit(self, *, known_normal: bool) -> Fitted:
        return self.fitted(self.scorers(known_normal), known_normal)

    @property
    def has_pool(self) -> bool:
        return self.schema.by is not None and not self.schema.series

    def _pool(self, known_normal: bool) -> Pool:
        groups, levels = self.recording.rows_by_group(), np.full(len(self.recording), UNKNOWN_LEVEL)
        names = sorted(groups, key=lambda group: (-len(groups[group]), group))[:MOST_LEVELS_REMEMBERED]
        for level, group in enumerate(names):
            levels[groups[group]] = level
        rows = np.arange(len(levels))
        return Pool(
            fit_scorer(self.recording, rows, self.schema, self.settings, self.method, known_normal, levels), names
        )

    def scorers(self, known_normal: bool) -> dict[str, Scorer | None]:
        groups = self.recording.rows_by_group()
        # What is too slow to fit twice is worth a thread however few its rows.
        size = len(self.recording) * len(self.schema.features) / len(groups) if self.method.refits else np.inf
        with progress.task("Fitting", len(groups) if len(groups) > 1 else None) as advance:
            scorers = in_parallel(lambda rows: self._scorer(rows, known_normal, advance), groups.values(), size)
        return dict(zip(groups, scorers, strict=True))

    def walk_forward(self, folds: int, sliding: int | None) -> list[Stretch]:
        """Each group in `folds` + 1 equal parts, each with a scorer of those before it: all, or the last `sliding`."""
        require_count("walk_forward", folds)
        if sliding is not None:
            require_count("sliding", sliding)
        if folds >= len(self.recording):
            raise AmissError(f"{len(self.recording)} rows cannot be cut into {folds} blocks. Lower --walk-forward.")
        groups, parts = self.recording.rows_by_group(), []
        for group, rows in groups.items():
            edges = np.linspace(0, len(rows), folds + 2).astype(int)
            for number, (start, stop) in enumerate(pairwise(edges)):
                oldest = edges[max(0, number - sliding)] if sliding else 0
                parts += [(group, oldest, start, stop)] * int(stop > start)

        def stretch(part: tuple[str, int, int, int]) -> Stretch:
            group, oldest, start, stop = part
            scorer = self._scorer(groups[group][oldest:start], True, advance) if start else None
            lead_in = 0 if scorer is None else min(start, max(scorer.method.memory, scorer.method.warm_up, 1))
            own = groups[group][start - lead_in : stop]
            return Stretch(group, scorer, own, Timeline.of(self.recording, own, scorer), lead_in)

        with progress.task("Fitting", folds * len(groups)) as advance:
            return in_parallel(stretch, parts)

    def _scorer(self, rows: np.ndarray, known_normal: bool, advance: Callable[[int], None]) -> Scorer | None:
        try:
            if self.has_pool and len(rows) < FEWEST_ROWS_ALONE:
                return None
            return fit_scorer(self.recording, rows, self.schema, self.settings, self.method, known_normal)
        except TooFewRowsError as error:
            if len(rows) == len(self.recording) and self.schema.by is None:
                error.reading = describe_reading(self.recording, self.schema)
                raise
            return None
        finally:
            advance(1)

    def fitted(self, scorers: dict[str, Scorer | None], known_normal: bool) -> Fitted:
        pool = self._pool(known_normal) if self.has_pool else None
        if pool is None and not any(scorers.values()):
            raise TooFewRowsError("Every group or block has too few rows to learn from. Use fewer, or give more.")
        for group, scorer in scorers.items():
            if scorer is not None:
                scorer.training_rows = self.population.get(group, scorer.training_rows)
        if pool is not None and self.population:
            pool.scorer.training_rows = sum(self.population.values())
        rate = self.settings.rate(known_normal)
        return Fitted(
            self.schema, self.settings, scorers, rate, known_normal, self.recording.table.name, pool, self.inputs
        )
