"""The one-page report. It holds all that it needs, and its policy forbids it to fetch anything."""

import os
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from amiss.columns.description import plain_time
from amiss.explaining.summary import NOTHING_UNUSUAL
from amiss.report import phrases
from amiss.report.charts.chart import Chart
from amiss.report.charts.comparisons import drift_charts, evaluation_charts
from amiss.report.charts.scan_charts import scan_charts
from amiss.report.terminal import best_first, drift_verdict
from amiss.report.views.gathering import MOST_FINDINGS, ScanView
from amiss.report.words import Summary, counted, percent, printable, short
from amiss.storage.atomic import replacing
from amiss.version import __version__

_MOST_EVENTS_LISTED = 200


def scan_page(view: ScanView, command: list[str]) -> str:
    summary, charts = view.summary, scan_charts(view)
    events = view.events.head(_MOST_EVENTS_LISTED).to_dicts()
    return _page(
        "scan.html",
        charts,
        learned=[name for name in charts if name.split()[0] not in ("scores", "columns", "map", "event")],
        summary=summary,
        command=command,
        calm=summary["verdict"] == NOTHING_UNUSUAL,
        findings=_flagged_findings(view),
        listed=view.listed,
        shown_events=view.shown,
        events=[event | {edge: plain_time(event[edge]) for edge in ("start", "end")} for event in events],
    )


def _flagged_findings(view: ScanView) -> list[Summary]:
    """With their cells. One stands for all that have its reason, and names them as `alike`."""
    cells = {row["row"]: row["cells"] for row in view.listed}
    by_reason: dict[tuple[str, ...], Summary] = {}
    for finding in view.summary["findings"][:MOST_FINDINGS]:
        key = (finding["reason"], finding.get("group"), finding.get("cluster"))
        if finding["is_anomaly"] and key in by_reason:
            by_reason[key]["alike"].append(finding["row"])
        elif finding["is_anomaly"]:
            by_reason[key] = finding | {"cells": cells.get(finding["row"], []), "alike": []}
    return list(by_reason.values())


def drift_page(summary: Summary, command: list[str]) -> str:
    charts = {f"moved {place}": chart for place, chart in enumerate(drift_charts(summary).values())}
    verdict = drift_verdict(summary).partition(": ")[2]
    return _page("drift.html", charts, summary=summary, command=command, calm=not summary["drifted"], verdict=verdict)


def evaluation_page(summary: Summary, command: list[str]) -> str:
    content = {"summary": summary, "command": command, "calm": True, "results": best_first(summary)}
    return _page("evaluation.html", evaluation_charts(summary), **content)


def notebook_view(summary: Summary) -> str:
    """Of a scan or a model: no script and no chart, so that it is small and any notebook shows it."""
    return _templates().get_template("notebook.html").render(summary=summary)


def write_page(page: str, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        file.write(page.encode())


def _page(template: str, charts: dict[str, Chart], **content: Any) -> str:
    scripts = [files("amiss.report").joinpath("templates/page.js").read_text("utf-8")]
    if charts:
        scripts.insert(0, files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"))
    hashes = " ".join(f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" for script in scripts)
    own = {"scripts": list(map(Markup, scripts)), "script_hashes": Markup(hashes), "version": __version__}
    return _templates().get_template(template).render(charts=charts, **own, **content)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("amiss.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals |= {"say": phrases, "counted": counted}
    environment.filters |= {"short": short, "percent": percent, "rounded": phrases.rounded, "number": "{:,}".format}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
