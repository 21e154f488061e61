"""The correlation graph at its worst event: who left, from whom, and when."""

from typing import Any

import numpy as np

from amiss.methods.series.graph.graph import CorrelationGraph
from amiss.methods.series.graph.relations import correlations_in
from amiss.report.views.points import places, run_size
from amiss.scoring.scanner import Scan

_MOST_PARTNERS = 4
_WINDOWS = 400


def parting(scan: Scan, row: int) -> dict[str, Any] | None:
    """The window that ends at `row` beside a typical one, and the worst series' correlations in windows all along."""
    stretch = scan.stretches[scan.stretch_of[row]]
    scorer = stretch.scorer
    if scorer is None or not isinstance(graph := scorer.method, CorrelationGraph) or not graph.series_groups_:
        return None
    whole = np.flatnonzero(np.minimum(stretch.timeline.ages, np.arange(len(stretch.rows))) >= graph.warm_up)
    if not len(whole):
        return None

    def rows_up_to(position: int) -> Any:
        rows = stretch.rows[position - graph.warm_up : position + 1]
        return scorer.encoder.encode(scan.recording.cells(rows)).block

    worst = whole[min(whole.searchsorted(stretch.rows.searchsorted(row)), len(whole) - 1)]
    spaced = np.union1d(whole[:: run_size(len(whole), _WINDOWS)], [worst])
    calm = spaced[np.argsort(scan.scores[stretch.rows[spaced]])[len(spaced) // 10]]
    parts = graph.explain_block(rows_up_to(worst)).contributions[-1]
    leaver = int(np.where(graph.groups_ >= 0, parts, -1).argmax())
    followed = [leaver, *graph.partners(leaver)[:_MOST_PARTNERS]]
    correlations = [correlations_in(rows_up_to(at).values[:, followed])[0, 1:] for at in spaced]
    return {
        "graph": graph,
        "names": [scan.schema.features[source].name for source in scorer.encoder.sources],
        "leaver": leaver,
        "windows": [graph.window_at(rows_up_to(position)) for position in (calm, worst)],
        "partners": followed[1:],
        "places": places(scan, stretch.rows[spaced]),
        "correlations": np.array(correlations),
    }
