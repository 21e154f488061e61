"""Does a model still suit this data?"""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from amiss.columns.description import describe_reading, merged_reading
from amiss.columns.schema import Schema
from amiss.drift.shifts import Shift, Tally, shifts
from amiss.errors import AmissError
from amiss.report.terminal import drift_text
from amiss.scoring.scanner import Scan
from amiss.storage.outputs import check_outputs

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# A shift counts when chance would give it this seldom, over all that were looked for...
_LEVEL = 0.01
# ...and it is at least what Cohen calls a small effect: from 50% of rows to 60%, say, or from none to 1%.
SMALLEST_EFFECT = 0.2
_OVERFITTED = 1.5


@dataclass(repr=False)
class Drift:
    """What `Model.drift` found. Its `summary`, `plot` and `report` show examples."""

    drifted: bool
    p_value: float
    """The chance of the clearest shift, if nothing had changed; allowing for all that were looked for."""
    effect_size: float
    """Cohen's h of the largest shift that is beyond chance, or else of the clearest."""
    error_ratio: float
    """The error on the new data over that on held-out normal rows."""
    errors: dict[str, float | None]
    """On `training`, `held_out` and `new` rows: the RMSE where the method reconstructs, else the mean score."""
    columns: list[str]
    """Those that moved, most first."""
    _summary: dict[str, Any]
    commands: list[str] = field(default_factory=list)
    """The command lines that repeat it."""
    _inputs: tuple[Path, ...] = ()

    @property
    def changes(self) -> pl.DataFrame:
        """For each column that moved: how, in words, and by how much."""
        schema = {"column": pl.String, "change": pl.String, "effect_size": pl.Float64, "p_value": pl.Float64}
        return pl.DataFrame([[moved[key] for key in schema] for moved in self._summary["moved"]], schema, orient="row")

    def summary(self) -> dict[str, Any]:
        """What `amiss drift --json` prints.

        >>> from amiss import fit, samples
        >>> drift = fit(samples.normal_orders()).drift(samples.normal_orders().sort("amount")[:500])
        >>> drift.summary()["drifted"]
        True
        """
        return self._summary

    def plot(self, column: str | None = None) -> "Figure":
        """Before and after, for a `column` that moved; by default the one that moved most.

        >>> from amiss import fit, samples
        >>> drift = fit(samples.normal_orders()).drift(samples.normal_orders().sort("amount")[:500])
        >>> figure = drift.plot("amount")
        """
        from amiss.report.charts.chart import chosen_figure
        from amiss.report.charts.comparisons import drift_charts

        return chosen_figure(drift_charts(self._summary), column)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that opens offline to `path`.

        >>> from amiss import fit, samples
        >>> drift = fit(samples.normal_orders()).drift(samples.normal_orders().sort("amount")[:500])
        >>> drift.report("drift.html")
        """
        from amiss.report.page import drift_page, write_page

        check_outputs([path], self._inputs)
        write_page(drift_page(self._summary, self.commands), path)

    def __repr__(self) -> str:
        return drift_text(self._summary)


def measure_drift(batches: Iterable[Scan], schema: Schema) -> Drift:
    tallies: dict[str, Tally] = {}
    pooled: dict[str, Tally] = {}
    unknown: set[str] = set()
    reading: dict[str, Any] = {}
    for scan in batches:
        reading = merged_reading(reading, describe_reading(scan.recording, schema))
        for stretch in scan.stretches:
            if stretch.unknown:
                unknown.add(stretch.group)
            elif stretch.scorer is not None:
                among, group = (pooled, "") if stretch.scorer.is_pooled else (tallies, stretch.group)
                if group not in among:
                    among[group] = Tally(stretch.scorer, schema.features)
                among[group].add(scan, stretch)
    # The pool knows only the whole table, which some of its groups need not resemble.
    tallies = tallies or pooled
    every = [shift for group, tally in tallies.items() for shift in shifts(group, tally)]
    looked_for = sum(tally.tests for tally in tallies.values())
    every = [shift._replace(p_value=min(1.0, shift.p_value * looked_for)) for shift in every]
    if unknown:
        every.append(Shift(schema.by, "", f"{len(unknown)} new, such as {min(unknown)!r}", math.pi, 0.0, {}))
    if not every:
        raise AmissError("The model has no rows to compare these groups with. Fit it on more rows of each.")
    clear = sorted((shift for shift in every if shift.p_value < _LEVEL), key=lambda shift: -shift.effect)
    counted = [shift for shift in clear if shift.effect >= SMALLEST_EFFECT]
    moved = {shift.column: shift for shift in reversed(counted) if shift.column is not None}
    errors, ratio, overfitted = _errors(list(tallies.values()))
    clearest = min(every, key=lambda shift: shift.p_value)
    result: dict[str, Any] = {
        "drifted": bool(counted),
        "p_value": clearest.p_value,
        "effect_size": (clear or [clearest])[0].effect,
        "error_ratio": ratio,
        "errors": errors,
    }
    summary = reading | result
    summary |= {
        "error_kind": "RMSE" if any(t.scorer.profile.reconstructs for t in tallies.values()) else "mean score",
        "error_rose": any(shift.column is None for shift in counted),
        "overfitted": overfitted,
        "moved": [_plain(shift, schema) for shift in sorted(moved.values(), key=lambda shift: -shift.effect)],
    }
    return Drift(**result, columns=[entry["column"] for entry in summary["moved"]], _summary=summary)


def _errors(tallies: list[Tally]) -> tuple[dict[str, float | None], float, bool]:
    """Groups count by their share of the new rows."""
    tallies = [tally for tally in tallies if tally.judged]
    if not tallies:
        return dict.fromkeys(("training", "held_out", "new")), 1.0, False
    profiles, weights = [tally.scorer.profile for tally in tallies], [tally.judged for tally in tallies]
    table = [
        (b.training_error, b.training_error if b.held_out_error is None else b.held_out_error, t.error_sum / t.judged)
        for b, t in zip(profiles, tallies, strict=True)
    ]
    means = np.average(table, axis=0, weights=weights)
    training, held_out, new = (np.sqrt(means) if profiles[0].reconstructs else means).tolist()
    # Some scores, such as log-likelihoods, can be negative; a ratio needs them counted from their lowest.
    zero = 0.0 if profiles[0].reconstructs else min(0.0, *(float(t.scorer.calibration.knots[0]) for t in tallies))
    floor = 1e-9 * max(abs(new - zero), 1e-3)
    ratio = max(new - zero, floor) / max(held_out - zero, floor)
    overfitted = held_out - zero > _OVERFITTED * max(training - zero, floor)
    measured = held_out if profiles[0].held_out_error is not None else None
    return {"training": training, "held_out": measured, "new": new}, ratio, overfitted


def _plain(shift: Shift, schema: Schema) -> dict[str, Any]:
    where = f" ({schema.by} {shift.group})" if shift.group else ""
    described = {"column": shift.column, "change": shift.change + where}
    return described | {"effect_size": shift.effect, "p_value": shift.p_value, **shift.picture}
