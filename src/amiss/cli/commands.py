"""The commands that do one job and end. Each parses its flags, calls the library and prints."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import amiss
from amiss.cli import flags
from amiss.cli.console import describing_short_files, notify, show, showing_progress
from amiss.errors import AmissError
from amiss.options import READING_KEYWORDS
from amiss.report.terminal import (
    drift_text,
    evaluation_text,
    fit_text,
    inspection_text,
    model_inspection_text,
    scan_text,
)


@flags.with_options(flags.modelling, flags.roles, flags.reading)
def scan(
    keywords: flags.Keywords,
    files: flags.Files,
    reference: flags.Reference = None,
    model: flags.ModelFile = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many findings to list.")] = 10,
    top_per_cluster: Annotated[int | None, Option(metavar="N", min=1, help="List so many of each cluster.")] = None,
    walk_forward: Annotated[int | None, Option(metavar="N", help="Judge N blocks, each by the rows before it.")] = None,
    sliding: Annotated[int | None, Option(metavar="N", help="Walking forward, learn from the last N blocks.")] = None,
    out: Annotated[Path | None, Option(metavar="F", help="Write each row's result: .csv, .parquet, .jsonl.")] = None,
    events: Annotated[Path | None, Option(metavar="F", help="Write a series' events, in the same formats.")] = None,
    report: flags.Report = None,
    as_json: flags.AsJson = False,
    fail_on_anomaly: Annotated[
        bool, Option("--fail-on-anomaly", help='Exit 1 unless the verdict is "nothing unusual".')
    ] = False,
) -> int:
    """Find what is unusual in a file: within itself, or against normal data or a saved model."""
    from amiss.explaining.summary import NOTHING_UNUSUAL
    from amiss.storage.outputs import check_outputs, check_table_path, input_files, write_tables

    check_outputs([out, events, report], input_files(*files, model, *reference or ()))
    for path in filter(None, (out, events)):
        check_table_path(path)
    asked = {"reference": reference or None, "walk_forward": walk_forward, "sliding": sliding}
    keywords |= {name: value for name, value in asked.items() if value is not None}
    with describing_short_files(as_json), showing_progress():
        if model:
            saved = amiss.load(model)
            found = saved.scan(files, **flags.for_saved_model(saved, keywords))
        else:
            found = amiss.scan(files, **keywords)
        if events and not found.model.schema.series:
            raise AmissError("A plain table has no events. Leave out --events, or give --time or --ordered.")
        summary = found.summary(top_per_cluster or top, top_per_cluster is not None, write_to=out, report_to=report)
        if events:
            write_tables([found.events], events)
    show(summary, as_json, scan_text)
    return int(fail_on_anomaly and summary["verdict"] != NOTHING_UNUSUAL)


@flags.with_options(flags.modelling, flags.roles, flags.reading)
def fit(
    keywords: flags.Keywords,
    files: Annotated[list[str], Argument(metavar="NORMAL...", help="Data known to be normal.")],
    out: Annotated[Path, Option(metavar="M.amiss", help="Where to save the model.")],
    as_json: flags.AsJson = False,
) -> None:
    """Learn what normal is, and save it as a model."""
    from amiss.columns.description import describe_reading
    from amiss.fitting.training import FitOptions, Training
    from amiss.storage.archive import check_replaceable
    from amiss.storage.outputs import check_outputs, input_files

    check_outputs([out], input_files(*files))
    check_replaceable(out, "model")
    with showing_progress():
        training = Training.on(files, FitOptions.of(keywords))
        model = amiss.Model.of(training.fit(known_normal=True))
        model.save(out)
    show(describe_reading(training.recording, model.schema) | model.summary(), as_json, fit_text)
    notify(f"saved {out}")


@flags.with_options(flags.modelling, flags.roles, flags.reading)
def drift(
    keywords: flags.Keywords,
    files: flags.Files,
    reference: flags.Reference = None,
    model: flags.ModelFile = None,
    report: flags.Report = None,
    as_json: flags.AsJson = False,
    fail_on_drift: Annotated[bool, Option("--fail-on-drift", help="Exit 1 if the data has drifted.")] = False,
) -> int:
    """Say whether a model still suits this data, and which columns moved."""
    from amiss.storage.outputs import check_outputs, input_files

    if bool(reference) == bool(model):
        raise AmissError("Drift is measured against one thing. Give either --model or --reference.")
    check_outputs([report], input_files(*files, model, *reference or ()))
    with showing_progress():
        fitted = amiss.load(model) if model else amiss.fit(reference, **keywords)
        keywords = flags.for_saved_model(fitted, keywords) if model else keywords
        result = fitted.drift(files, **{name: keywords[name] for name in READING_KEYWORDS if name in keywords})
        if report:
            result.report(report)
    show(result.summary(), as_json, drift_text)
    return int(fail_on_drift and result.drifted)


@flags.with_options(flags.modelling, flags.roles, flags.reading)
def evaluate(
    keywords: flags.Keywords,
    files: flags.Files,
    label: Annotated[str, Option(metavar="COLUMN", help="The column that says which rows are anomalies.")],
    normal: Annotated[list[str] | None, Option(metavar="VALUE", help="The normal label; may be repeated.")] = None,
    method: Annotated[
        list[str] | None,
        Option("--method", "--methods", metavar="A,B", help="The methods to compare; by default all that suit."),
    ] = None,
    reference: flags.Reference = None,
    report: flags.Report = None,
    as_json: flags.AsJson = False,
) -> None:
    """Compare methods on labelled data. The labels only judge the results."""
    from amiss.evaluation import compare

    keywords |= {"normal": normal, "reference": reference or None, "methods": ",".join(method or ()) or None}
    with showing_progress():
        summary = compare(files, label, report=report, **keywords)
    show(summary, as_json, evaluation_text)


@flags.with_options(flags.roles, flags.reading)
def inspect(
    keywords: flags.Keywords,
    file: Annotated[str, Argument(metavar="FILE", help="A data file or a saved model.")],
    as_json: flags.AsJson = False,
) -> None:
    """Show how a data file is read, or what a model file holds."""
    summary = amiss.inspect(file, **keywords)
    show(summary, as_json, model_inspection_text if "method" in summary else inspection_text)
