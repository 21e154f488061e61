"""The functions that users call: `fit`, `scan` and `inspect`."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from amiss.columns.description import describe_reading, merged_reading
from amiss.columns.roles import infer_schema
from amiss.errors import AmissError, suggesting_keywords
from amiss.findings import Findings
from amiss.fitting.sampling import sample_table
from amiss.fitting.training import FitOptions, Training
from amiss.methods.contract import Method
from amiss.model import Model, load
from amiss.options import READING_KEYWORDS
from amiss.reading.batches import is_large, read_batches
from amiss.reading.sources import read_table
from amiss.storage.archive import is_archive


@suggesting_keywords
def fit(
    data: Any,
    *,
    method: str | Method = "auto",
    parameters: Mapping[str, Any] | None = None,
    false_alarm_rate: float | None = None,
    time: str | bool = "auto",
    timezone: str | None = None,
    by: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    ordinal: Mapping[str, Sequence[Any]] | None = None,
    scale: str = "auto",
    categorical: str = "auto",
    binary: str = "zero-one",
    window: int | None = None,
    seed: int = 0,
    device: str = "auto",
    sheet: str | int | None = None,
    query: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> Model:
    """Learn what is normal from data known to be normal.

    Args:
        data: A path, an array, a pandas, polars or Arrow table, or a list of them.
        method: A method's name, or an instance such as `amiss.KMeans(3)`.
        parameters: The method's own, by name.
        false_alarm_rate: The share of normal rows that may be flagged. By default 0.01.
        time: A series' time column; True for a series in row order; False for a plain table.
        timezone: Where a series was recorded, like "Europe/Berlin". Its cycles follow that clock.
        by: A column, with one model for each of its values.
        columns: Score these columns and no others.
        ignore: Do not score these columns.
        ordinal: The levels of ordered categories, like `{"size": ["S", "M", "L"]}`.
        scale: "robust", "standard", "min-max" or "none". By default what suits the method.
        categorical: "one-hot" or "one-over-n-hot". By default what suits the scale.
        binary: "zero-one", "one-over-n-hot", "quarters" or "equal-interval".
        window: Judge a series by windows of this many rows.
        seed: Covers every random choice.
        device: "auto", "cpu" or "gpu".
        sheet, query, encoding, date_order, decimal: As in `amiss.read`.

    >>> from amiss import fit, samples
    >>> model = fit(samples.normal_orders(), ignore=["region"])
    >>> model.scan(samples.faulty_orders()).top(1)["row"].item()
    211
    """
    return Model.of(Training.on(data, FitOptions.among(locals())).fit(known_normal=True))


@suggesting_keywords
def scan(
    data: Any,
    *,
    reference: Any = None,
    walk_forward: int | None = None,
    sliding: int | None = None,
    method: str | Method = "auto",
    parameters: Mapping[str, Any] | None = None,
    false_alarm_rate: float | None = None,
    time: str | bool = "auto",
    timezone: str | None = None,
    by: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    ordinal: Mapping[str, Sequence[Any]] | None = None,
    scale: str = "auto",
    categorical: str = "auto",
    binary: str = "zero-one",
    window: int | None = None,
    seed: int = 0,
    device: str = "auto",
    sheet: str | int | None = None,
    query: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> Findings[Model]:
    """What is unusual in `data`: against a reference, or else within itself.

    Args:
        data: A path, an array, a pandas, polars or Arrow table, or a list of them.
        reference: Data known to be normal.
        walk_forward: Judge each of this many blocks of a series by a model of the rows before it.
        sliding: Walking forward, learn from only this many of the latest blocks.
        false_alarm_rate: The share of normal rows that may be flagged: 0.01 with a reference, else 0.001.
        method, parameters, time, timezone, by, columns, ignore, ordinal: As in `amiss.fit`.
        scale, categorical, binary, window, seed, device: As in `amiss.fit`.
        sheet, query, encoding, date_order, decimal: As in `amiss.read`.

    >>> from amiss import samples, scan
    >>> found = scan(samples.faulty_orders())
    >>> found.verdict, found.top(1)["row"].item()
    ('unusual', 211)
    """
    options = FitOptions.among(locals())
    reading = {name: getattr(options.reading, name) for name in READING_KEYWORDS}
    if walk_forward is not None:
        if reference is not None or time is False:
            raise AmissError("A walk forward learns from a series' own past. Leave out --reference and --no-time.")
        training = Training.on(data, options, walking=True)
        stretches = training.walk_forward(walk_forward, sliding)
        latest = Model.of(training.fitted({stretch.group: stretch.scorer for stretch in stretches}, known_normal=True))
        whole = latest.scanner().scan(training.recording, stretches)
        return Findings(latest, [whole], reading | {"walk_forward": walk_forward, "sliding": sliding}, ())
    if sliding is not None:
        raise AmissError("--sliding belongs to a walk forward. Add --walk-forward, or leave it out.")
    if reference is not None:
        return Model.of(Training.on(reference, options).fit(known_normal=True)).scan(data, **reading)
    training = Training.on(data, options)
    model = Model.of(training.fit(known_normal=False))
    if training.population:
        return model.scan(data, **reading)
    return Findings(model, [replace(model.scanner(), has_hindsight=True).scan(training.recording)], reading, ())


def inspect(data: Any, **keywords: Any) -> dict[str, Any]:
    """How `data` is read and what a scan would do with each column, or what a model file holds.

    The `keywords` are those of `amiss.fit`.

    >>> from amiss import inspect, samples
    >>> inspect(samples.normal_orders())["columns"][0]["role"]
    'id'
    """
    if isinstance(data, str | os.PathLike) and (is_archive(data) or os.fspath(data).endswith(".amiss")):
        return load(data).summary()
    _, _, settings, reading = FitOptions.of(keywords)
    if not is_large(data):
        table = read_table(data, reading)
        schema = infer_schema(table, settings)
        return describe_reading(schema.recording(table), schema)
    schema = sample_table(read_batches(data, reading), settings, needs_series=False).schema
    described: dict[str, Any] = {}
    missing = Counter[str]()
    for table in read_batches(data, reading):
        recording = schema.recording(table)
        counts = {cells.name: cells.null_count() for cells in table.frame()}
        for column, cells in zip(schema.features, recording.columns, strict=True):
            counts[column.name] = int(np.isnan(cells[:]).sum())
        missing.update(counts)
        described = merged_reading(described, describe_reading(recording, schema))
    return described | {"columns": [column | {"missing": missing[column["name"]]} for column in described["columns"]]}
