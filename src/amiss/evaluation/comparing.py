import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from amiss.api import scan
from amiss.columns.description import describe_reading
from amiss.columns.recording import Recording
from amiss.columns.roles import infer_schema
from amiss.errors import AmissError, unknown
from amiss.evaluation.inputs import named_as, read_inputs
from amiss.evaluation.labels import Truth, truth_of
from amiss.evaluation.measures import event_measures, flag_measures, labelled_events, ranking_measures
from amiss.findings import Findings
from amiss.fitting.training import FitOptions
from amiss.methods.contract import Method
from amiss.methods.registry import METHOD_NAMES, TABLE_METHODS, needs_series, new_method
from amiss.report.repeating import commands
from amiss.runtime import progress
from amiss.storage.outputs import check_outputs, input_files

Methods = str | Method | Sequence[str | Method] | None

_SHARES = ("roc_auc", "average_precision", "precision", "recall", "false_alarm_rate")
_MEASURES = {**dict.fromkeys(_SHARES, pl.Float64), "flagged": pl.Int64, "seconds": pl.Float64}
_EVENT_MEASURES = {"events": pl.Int64, "events_caught": pl.Int64, "delay": pl.Float64}


def evaluate(data: Any, label: Any, **keywords: Any) -> pl.DataFrame:
    """How well each method finds the rows that `label` calls anomalous: a table with a row for each method.

    Args:
        data: Anything that `amiss.read` takes.
        label: A column's name, or an array. It only judges the results.
        normal: The normal label, where no convention tells.
        methods: Names or instances; by default all that suit the data. One that cannot run has nulls and a `problem`.
        report: Where to write an HTML page.
        keywords: Those of `amiss.scan`.

    >>> from amiss import evaluate, samples
    >>> labels = [row in samples.ORDER_FAULTS for row in range(2000)]
    >>> evaluate(samples.faulty_orders(), labels, methods=["auto", "pca"])["method"].to_list()
    ['auto', 'pca']
    """
    summary = compare(data, label, **keywords)
    measures = _MEASURES | (_EVENT_MEASURES if summary["series"] else {})
    return pl.DataFrame(summary["methods"], {"method": pl.String, **measures, "problem": pl.String})


def compare(
    data: Any,
    label: Any,
    *,
    normal: Any = None,
    reference: Any = None,
    methods: Methods = None,
    method: Methods = None,
    parameters: Mapping[str, Any] | None = None,
    walk_forward: int | None = None,
    sliding: int | None = None,
    report: str | os.PathLike[str] | None = None,
    **keywords: Any,
) -> dict[str, Any]:
    """`evaluate` as plain data, with precision-recall curves: what `amiss evaluate --json` prints.

    >>> from amiss import evaluation, samples
    >>> evaluation.compare(samples.normal_orders(), "express", normal="no", method="pca")["normal"]
    ['no']
    """
    check_outputs([report], input_files(data, reference))
    chosen = [*_listed(methods), *_listed(method)]
    asked = {"normal": normal, "methods": list(map(str, chosen)), "parameters": parameters, **keywords}
    options = FitOptions.of(keywords)
    with progress.task("Reading"):
        table, reference, labels, hidden = read_inputs(data, label, reference, options.reading)
    truth = truth_of(labels, normal)
    settings = replace(options.settings, ignore=[*options.settings.ignore, *hidden])
    in_order = walk_forward is not None or (bool(chosen) and all(map(needs_series, chosen)))
    schema = infer_schema(
        table if reference is None else reference, settings, needs_series=in_order or options.needs_series
    )
    for column in schema.columns:
        if column.name in hidden and column.role != "ignored":
            raise AmissError(f"{column.name!r} cannot be both the label and the {column.role}. Name two columns.")
        if column.name in hidden:
            column.role, column.reason = "label", "as asked"
    chosen = chosen or list(METHOD_NAMES if schema.series else TABLE_METHODS)
    table = named_as(table, schema.learned_types)
    recording = schema.recording(table)
    events = labelled_events(truth.anomalous, _labelled_runs(recording, truth.labelled)) if schema.series else None
    keywords |= {"ignore": settings.ignore, "reference": reference, "walk_forward": walk_forward, "sliding": sliding}
    results, rate = [], None
    with progress.task("Comparing methods", len(chosen)) as advance:
        for each, own in zip(chosen, _shared_out(parameters or {}, chosen, schema.series), strict=True):
            result: dict[str, Any] = {"method": str(each), "problem": None}
            start = time.perf_counter()
            try:
                found = scan(table, method=each, parameters=own, **keywords)
                result |= _measured(found, truth, events, pooled=bool(schema.by or walk_forward))
                result["seconds"], rate = time.perf_counter() - start, found.model.false_alarm_rate
            except (AmissError, MemoryError) as error:
                result["problem"] = str(error) if isinstance(error, AmissError) else "It does not fit in memory."
            results.append(result)
            advance(1)
    if rate is None:
        raise AmissError(results[0]["problem"])
    summary: dict[str, Any] = describe_reading(recording, schema) | {
        "label": labels.name if isinstance(label, str | int) else None,
        "normal": truth.normal,
        "labelled": int(truth.labelled.sum()),
        "anomalies": int(truth.anomalous.sum()),
        "reference": reference is not None or walk_forward is not None,
        "false_alarm_rate": rate,
        "methods": results,
    }
    if report is not None:
        from amiss.report.page import evaluation_page, write_page

        asked |= {"label": summary["label"] or "LABEL", "walk_forward": walk_forward, "sliding": sliding}
        asked["reference"] = None if reference is None else reference.name
        write_page(evaluation_page(summary, commands("evaluate", summary["source"], asked)), report)
    return summary


def _listed(methods: Methods) -> list[str | Method]:
    if isinstance(methods, str):
        return [name.strip() for name in methods.split(",")]
    return [methods] if isinstance(methods, Method) else list(methods or ())


def _shared_out(parameters: Mapping[str, Any], methods: list[str | Method], series: bool) -> list[dict[str, Any]]:
    """Each parameter goes to the methods that have it."""
    taken = [new_method(method, {}, series=series, seed=0).get_params() for method in methods]
    known = {name for names in taken for name in names}
    for name in parameters.keys() - known:
        raise unknown("parameter", name, sorted(known))
    return [{name: value for name, value in parameters.items() if name in names} for names in taken]


def _labelled_runs(recording: Recording, labelled: np.ndarray) -> list[np.ndarray]:
    """The labelled rows of each group in each recording."""
    groups = [rows[labelled[rows]] for rows in recording.rows_by_group().values()]
    return [run for rows in groups for run in np.split(rows, rows.searchsorted(recording.table.first_rows))]


def _measured(found: Findings, truth: Truth, events: list[np.ndarray] | None, pooled: bool) -> dict[str, Any]:
    """`pooled`: several models gave the scores, each on its own scale, so p-values lead the ranking."""
    rows, anomalous = found.rows, truth.anomalous[truth.labelled]
    order = pl.struct(-pl.col("p_value"), "score").rank("dense").cast(pl.Float64) if pooled else pl.col("score")
    scores, flags = rows.select(order).to_series().to_numpy(), rows["is_anomaly"].to_numpy()
    measures = ranking_measures(scores[truth.labelled], anomalous) | flag_measures(flags[truth.labelled], anomalous)
    return measures if events is None else measures | event_measures(flags, events)
