from typing import Annotated

import typer
from typer import Argument, Option

import amiss
from amiss.choices import READING_KEYWORDS
from amiss.cli import options
from amiss.cli.terminal import show, showing_progress
from amiss.errors import AmissError
from amiss.report.text.drift import drift_text


@options.with_options(options.modelling, options.roles, options.reading)
def drift(
    keywords: options.Keywords,
    context: typer.Context,
    file: Annotated[str, Argument(metavar="FILE", help="The new data.")],
    reference: options.Reference = None,
    model: options.ModelFile = None,
    report: options.Report = None,
    as_json: options.AsJson = False,
    fail_on_drift: Annotated[bool, Option("--fail-on-drift", help="Exit 1 if the data has drifted.")] = False,
) -> int:
    """Say whether a model still suits this data, and which columns moved."""
    normal = options.references(context, reference)
    if bool(normal) == bool(model):
        raise AmissError("Drift is measured against one thing. Give either --model or --reference.")
    options.check_outputs([report], [file, model, *normal])
    with showing_progress():
        fitted = amiss.load(model) if model else amiss.fit(normal, **keywords)
        keywords = options.for_saved_model(fitted, keywords) if model else keywords
        reading = {name: keywords[name] for name in READING_KEYWORDS if name in keywords}
        result = fitted.drift(file, **reading)
        if model:
            result.commands = fitted.commands("drift", result.summary()["source"], reading | {"model": model})
        if report:
            result.report(report)
    show(result.summary(), as_json, drift_text)
    return int(fail_on_drift and result.drifted)
