import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

import amiss
from amiss.cli.console import say, show, showing_progress
from amiss.report.terminal import scan_text
from amiss.report.words import printable


def demo(folder: Annotated[Path, Argument(metavar="[FOLDER]")] = Path("amiss-demo")) -> None:
    """Write sample data with planted faults, scan it, and say what to try next."""
    from amiss.samples import write_samples

    paths = {name: shlex.quote(str(path)) for name, path in write_samples(folder).items()}
    for name, story in [
        ("orders.csv", "A shop's orders, with five faults planted and no labels."),
        (
            "sensors.csv",
            "Fifty related sensors. For 400 steps, sensor_17 looks normal but ignores the others.",
        ),
    ]:
        page = (folder / name).with_suffix(".html")
        command = f"$ amiss scan {paths[name]} --top 6 --report {shlex.quote(str(page))}"
        say(f"{story}\n{printable(command)}\n")
        with showing_progress():
            found = amiss.scan(folder / name)
            summary = found.summary(6, report_to=page)
        show(summary, False, scan_text)
        say(printable(f"Open {page} in a browser for the report.") + "\n")
    model = shlex.quote(str(folder / "orders.amiss"))
    say("Try next:")
    for command in [
        f"inspect {paths['orders.csv']}",
        f"fit {paths['normal-orders.csv']} --out {model}",
        f"scan {paths['orders.csv']} --model {model} --out {shlex.quote(str(folder / 'rows.csv'))}",
        f"scan {paths['orders.csv']} --method kmeans --top-per-cluster 2",
    ]:
        say(printable(f"  amiss {command}"))
