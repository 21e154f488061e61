"""Every chart of a scan, by name."""

from amiss.explaining.views.gathering import ScanView
from amiss.report.charts.chart import Chart
from amiss.report.charts.graph import parting_charts
from amiss.report.charts.learned import learned_charts
from amiss.report.charts.scores import score_chart
from amiss.report.charts.signals import event_chart, heat_chart
from amiss.report.charts.table_map import map_chart


def scan_charts(view: ScanView) -> dict[str, Chart]:
    charts = {"scores": score_chart(view)}
    if not view.schema.series:
        charts |= {"map": flat} if (flat := map_chart(view)) else {}
    elif len(view.schema.features) > 1:
        charts["columns"] = heat_chart(view)
    charts |= {f"event {at + 1}": event_chart(view, at) for at, event in enumerate(view.shown) if view.close_up(event)}
    if view.parting is not None:
        charts |= parting_charts(view, view.parting)
    scores = view.points.filter("spaced", "judged")["score"].to_numpy()
    return charts | learned_charts(view.scorers, view.schema, scores)
