from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from amiss.cli import options
from amiss.cli.terminal import notify, show, showing_progress
from amiss.report.text.model import fit_text


@options.with_options(options.modelling, options.roles, options.reading)
def fit(
    keywords: options.Keywords,
    files: Annotated[list[str], Argument(metavar="NORMAL...", help="Data known to be normal.")],
    out: Annotated[Path, Option(metavar="M.amiss", help="Where to save the model.")],
    as_json: options.AsJson = False,
) -> None:
    """Learn what normal is, and save it as a model."""
    from amiss.explaining.reading import describe_reading
    from amiss.fitting import Training

    options.check_outputs([out], files)
    with showing_progress():
        training = Training.on(files, keywords.pop("method", "auto"), keywords.pop("parameters", None), keywords)
        model = training.model(known_normal=True)
        model.save(out)
    show(describe_reading(training.recording, model.schema) | model.summary(), as_json, fit_text)
    notify(f"saved {out}")
