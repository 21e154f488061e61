from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import amiss
from amiss.cli import options
from amiss.cli.terminal import describing_short_files, show, showing_progress
from amiss.errors import AmissError
from amiss.report.text.scan import scan_text


@options.with_options(options.modelling, options.roles, options.reading)
def scan(
    keywords: options.Keywords,
    context: typer.Context,
    file: Annotated[str, Argument(metavar="FILE", help="The data; - reads standard input.")],
    reference: options.Reference = None,
    model: options.ModelFile = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many findings to list.")] = 10,
    top_per_cluster: Annotated[int | None, Option(metavar="N", min=1, help="List so many of each cluster.")] = None,
    walk_forward: Annotated[int | None, Option(metavar="N", help="Judge N blocks, each by the rows before it.")] = None,
    sliding: Annotated[int | None, Option(metavar="N", help="Walking forward, learn from the last N blocks.")] = None,
    out: Annotated[Path | None, Option(metavar="F", help="Write each row's result: .csv, .parquet, .jsonl.")] = None,
    events: Annotated[Path | None, Option(metavar="F", help="Write a series' events, in the same formats.")] = None,
    report: options.Report = None,
    as_json: options.AsJson = False,
    fail_on_anomaly: Annotated[
        bool, Option("--fail-on-anomaly", help='Exit 1 unless the verdict is "nothing unusual".')
    ] = False,
) -> int:
    """Find what is unusual in a file: within itself, or against normal data or a saved model."""
    from amiss.explaining.summary import NOTHING_UNUSUAL
    from amiss.storage.tables import check_table_path, write_tables

    normal = options.references(context, reference)
    options.check_outputs([out, events, report], [file, model, *normal])
    for path in filter(None, (out, events)):
        check_table_path(path)
    asked = {"reference": normal or None, "walk_forward": walk_forward, "sliding": sliding}
    keywords |= {name: value for name, value in asked.items() if value is not None}
    with describing_short_files(as_json), showing_progress():
        if model:
            saved = amiss.load(model)
            found = saved.scan(file, **options.for_saved_model(saved, keywords))
        else:
            found = amiss.scan(file, **keywords)
        if events and not found.model.schema.series:
            raise AmissError("A plain table has no events. Leave out --events, or give --time or --ordered.")
        found.asked |= {"model": model} if model else {}
        summary = found.summary(top_per_cluster or top, top_per_cluster is not None, write_to=out, report_to=report)
        if events:
            write_tables([found.events], events)
    show(summary, as_json, scan_text)
    return int(fail_on_anomaly and summary["verdict"] != NOTHING_UNUSUAL)
