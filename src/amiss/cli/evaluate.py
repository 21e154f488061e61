from typing import Annotated

import typer
from typer import Argument, Option

from amiss.cli import options
from amiss.cli.terminal import show, showing_progress
from amiss.report.text.evaluation import evaluation_text


@options.with_options(options.modelling, options.roles, options.reading)
def evaluate(
    keywords: options.Keywords,
    context: typer.Context,
    file: Annotated[str, Argument(metavar="FILE", help="The labelled data.")],
    label: Annotated[str, Option(metavar="COLUMN", help="The column that says which rows are anomalies.")],
    normal: Annotated[list[str] | None, Option(metavar="VALUE", help="The normal label; may be repeated.")] = None,
    method: Annotated[
        list[str] | None,
        Option("--method", "--methods", metavar="A,B", help="The methods to compare; by default all that suit."),
    ] = None,
    reference: options.Reference = None,
    report: options.Report = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare methods on labelled data. The labels only judge the results."""
    from amiss.evaluation import compare

    files = options.references(context, reference)
    options.check_outputs([report], [file, *files])
    keywords |= {"normal": normal, "reference": files or None, "methods": ",".join(method or ()) or None}
    with showing_progress():
        summary = compare(file, label, report=report, **keywords)
    show(summary, as_json, evaluation_text)
