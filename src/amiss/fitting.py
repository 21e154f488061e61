from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from amiss import progress
from amiss.columns.recording import Recording
from amiss.columns.roles import survey
from amiss.columns.schema import Schema
from amiss.errors import AmissError, TooFewRowsError
from amiss.explaining.reading import describe_reading
from amiss.large.sampling import sample_table
from amiss.large.source import blocks_of, is_large
from amiss.methods.choosing import needs_series, new_method
from amiss.methods.contract import Method
from amiss.methods.windowed import Windowed
from amiss.model import Model
from amiss.neural.devices import jax_device
from amiss.reading import read_table
from amiss.reading.table import ReadOptions
from amiss.scoring.scorer import Scorer
from amiss.scoring.training import train
from amiss.settings import Settings
from amiss.storage.outputs import input_files
from amiss.threads import in_parallel


def fit(
    data: Any, *, method: str | Method = "auto", parameters: Mapping[str, Any] | None = None, **keywords: Any
) -> Model:
    """Learn what is normal from data known to be normal.

    `data` is a path, an array, a pandas, polars or Arrow table, or a list of them. `parameters` are the
    method's own. docs/reference.md lists the other keywords.
    """
    return replace(Training.on(data, method, parameters, keywords).model(known_normal=True), _inputs=input_files(data))


@dataclass
class Training:
    """Data that has been read, with all that is to be done to it decided and checked."""

    recording: Recording
    schema: Schema
    settings: Settings
    method: Method
    population: Mapping[str, int] = field(default_factory=dict)
    """Where the recording is a sample: how many rows each group has in all."""

    @classmethod
    def on(
        cls,
        data: Any,
        method: str | Method,
        parameters: Mapping[str, Any] | None,
        keywords: dict[str, Any],
        in_order: bool = False,
        may_sample: bool = True,
    ) -> Self:
        reading = ReadOptions.taken_from(keywords)
        settings = Settings.from_keywords(keywords)
        in_order = wants_series(method, settings) or in_order
        with progress.task("Reading"):
            if may_sample and is_large(data):
                table, schema, population = sample_table(blocks_of(data, reading), settings, in_order)
            else:
                table, population = read_table(data, reading), {}
                schema = survey(table, settings, needs_series=in_order)
        return replace(cls.of(schema.recording(table), schema, settings, method, parameters), population=population)

    @classmethod
    def of(
        cls,
        recording: Recording,
        schema: Schema,
        settings: Settings,
        method: str | Method,
        parameters: Mapping[str, Any] | None,
    ) -> Self:
        if not schema.features:
            raise AmissError(
                f"No column of {recording.table.name} can be scored. `amiss inspect` says why; --columns overrules it."
            )
        return cls(recording, schema, settings, _method(method, parameters, schema, settings))

    def model(self, *, known_normal: bool) -> Model:
        return self.model_of(self.scorers(known_normal), known_normal)

    def scorers(self, known_normal: bool) -> dict[str, Scorer | None]:
        groups = self.recording.rows_by_group()
        # What is too slow to fit twice is worth a thread however few its rows.
        size = len(self.recording) * len(self.schema.features) / len(groups) if self.method.refits else np.inf
        with progress.task("Fitting", len(groups) if len(groups) > 1 else None) as advance:
            scorers = in_parallel(self.trainer(known_normal, advance), groups.values(), size)
        return dict(zip(groups, scorers, strict=True))

    def trainer(self, known_normal: bool, advance: progress.Advance) -> Callable[[np.ndarray], Scorer | None]:
        def train_on(rows: np.ndarray) -> Scorer | None:
            try:
                return train(self.recording, rows, self.schema, self.settings, self.method, known_normal)
            except TooFewRowsError as error:
                if len(rows) == len(self.recording) and self.schema.by is None:
                    error.reading = describe_reading(self.recording, self.schema)
                    raise
                return None
            finally:
                advance(1)

        return train_on

    def model_of(self, scorers: dict[str, Scorer | None], known_normal: bool) -> Model:
        if not any(scorers.values()):
            raise TooFewRowsError("Every group or block has too few rows to learn from. Use fewer, or give more.")
        for group, scorer in scorers.items():
            if scorer is not None:
                scorer.training_rows = self.population.get(group, scorer.training_rows)
        rate = self.settings.rate(known_normal)
        return Model(self.schema, self.settings, scorers, rate, known_normal, self.recording.table.name)


def wants_series(method: str | Method, settings: Settings) -> bool:
    wanted = needs_series(method) or settings.window is not None
    if wanted and settings.time is False:
        raise AmissError("That method or window needs a series. Leave out --no-time (time=False).")
    return wanted


def _method(asked: str | Method, parameters: Mapping[str, Any] | None, schema: Schema, settings: Settings) -> Method:
    window = settings.window
    series = schema.series and (window is None or needs_series(asked))
    method = new_method(asked, parameters or {}, series=series, seed=settings.seed)
    if settings.device == "gpu":
        jax_device("gpu")  # refuses now if there is none, whether or not this method would use it
    if "device" in method.get_params() and settings.device != "auto":
        method.set_params(device=settings.device)
    if window is None:
        return method
    return method.set_params(window=window) if method.for_series else Windowed(method, window, method.seed)
