from typing import Annotated

from typer import Argument

import amiss
from amiss.cli import options
from amiss.cli.terminal import show
from amiss.report.text.model import model_inspection_text
from amiss.report.text.reading import inspection_text


@options.with_options(options.roles, options.reading)
def inspect(
    keywords: options.Keywords,
    file: Annotated[str, Argument(metavar="FILE", help="A data file or a saved model.")],
    as_json: options.AsJson = False,
) -> None:
    """Show how a data file is read, or what a model file holds."""
    summary = amiss.inspect(file, **keywords)
    show(summary, as_json, model_inspection_text if "method" in summary else inspection_text)
