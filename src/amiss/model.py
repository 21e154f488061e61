import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from amiss import progress
from amiss.choices import ACCEPT_AFTER, READING_KEYWORDS
from amiss.columns.schema import Schema
from amiss.drift import Drift, measure_drift
from amiss.errors import AmissError, unknown
from amiss.explaining.learned import describe_method
from amiss.explaining.reading import describe_columns
from amiss.findings import Findings
from amiss.large.scanning import ScannedBlocks
from amiss.large.source import is_large
from amiss.methods.contract import Method
from amiss.methods.windowed import Windowed
from amiss.reading import read_table
from amiss.reading.table import ReadOptions
from amiss.report.repeating import commands, model_options
from amiss.report.text.model import model_text
from amiss.saveable import Saveable
from amiss.scoring.blocks import BlockScanner
from amiss.scoring.scan import Scan
from amiss.scoring.scorer import Scorer
from amiss.settings import Settings, checked_rate
from amiss.storage import archive
from amiss.storage.outputs import input_files
from amiss.streaming.stream import Stream

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(repr=False, eq=False)
class Model(Saveable):
    """What normal looks like: the columns, the fitted method and its calibration. `amiss.fit` makes one."""

    schema: Schema
    settings: Settings
    scorers: dict[str, Scorer | None]
    """One for each group (None if it had too few rows); without `by`, one under the name ""."""
    false_alarm_rate: float
    known_normal: bool
    source: str
    """The name of the data that it was fitted on."""
    _inputs: tuple[Path, ...] = ()
    """The files that it was fitted on or loaded from, which no output may replace."""
    _loaded_as: str = ""

    @property
    def methods(self) -> dict[str, Method]:
        """The fitted method of each group."""
        fitted = {group: scorer.method for group, scorer in self.scorers.items() if scorer is not None}
        return {group: m.method if isinstance(m, Windowed) else m for group, m in fitted.items()}

    @property
    def method(self) -> Method:
        """The fitted method. It works on scaled features, not on the user's columns."""
        if len(self.methods) > 1:
            raise AmissError(f"This model has a method for each {self.schema.by}. Use .methods[name].")
        return next(iter(self.methods.values()))

    def scan(self, data: Any, *, false_alarm_rate: float | None = None, **reading: Any) -> Findings:
        """What is unusual in `data`, against this model. `sheet`, `query` and `encoding` are for reading."""
        return Findings(self, self._blocks(data, reading, false_alarm_rate), reading, self._inputs + input_files(data))

    def drift(self, data: Any, **reading: Any) -> Drift:
        """Does this model still suit `data`?"""
        drift = measure_drift(self._blocks(data, reading, None), self.schema)
        repeat = self.commands("drift", drift.summary()["source"], reading)
        return replace(drift, commands=repeat, _inputs=self._inputs + input_files(data))

    def stream(
        self, adapt: bool = False, *, accept_after: int = ACCEPT_AFTER, false_alarm_rate: float | None = None
    ) -> Stream:
        """For rows as they arrive. With `adapt`, normal follows slow change, and any that lasts `accept_after` rows."""
        return Stream(self, adapt, accept_after, false_alarm_rate)

    def scanner(self, false_alarm_rate: float | None = None) -> BlockScanner:
        rate = self.false_alarm_rate if false_alarm_rate is None else checked_rate(false_alarm_rate)
        return BlockScanner(self.schema, dict(self.scorers), rate, self.known_normal)

    def read_options(self, reading: dict[str, Any]) -> ReadOptions:
        for keyword in reading.keys() - READING_KEYWORDS:
            raise unknown("option for a fitted model", keyword, ["false_alarm_rate", *READING_KEYWORDS])
        return ReadOptions(**reading, learned=self.schema.learned_types)

    def _blocks(self, data: Any, reading: dict[str, Any], false_alarm_rate: float | None) -> Iterable[Scan]:
        options, scanner = self.read_options(reading), self.scanner(false_alarm_rate)
        if is_large(data):
            return ScannedBlocks(data, options, partial(self.scanner, false_alarm_rate))
        with progress.task("Reading"):
            recording = self.schema.recording(read_table(data, options))
        return [scanner.scan(recording)]

    def save(self, path: str | os.PathLike[str]) -> None:
        archive.save(self, "model", path)

    def summary(self) -> dict[str, Any]:
        """What `amiss inspect MODEL --json` prints."""
        return {
            "method": describe_method([scorer for scorer in self.scorers.values() if scorer], self.schema),
            "false_alarm_rate": self.false_alarm_rate,
            "reference": self.known_normal,
            "series": self.schema.series,
            "by": self.schema.by,
            "groups": list(self.scorers) if self.schema.by else [],
            "columns": describe_columns(self.schema),
        }

    def plot(self, name: str | None = None) -> "Figure":
        """What the method learned, as a Plotly figure."""
        from amiss.report.charts.chart import chosen_figure
        from amiss.report.charts.learned import learned_charts

        return chosen_figure(learned_charts(list(filter(None, self.scorers.values())), self.schema), name)

    def commands(self, job: str, source: str, asked: Mapping[str, Any]) -> list[str]:
        """The command lines that repeat a use of this model."""
        reference = {"reference": self.source} if self.known_normal and "walk_forward" not in asked else {}
        options = model_options(self.settings, next(iter(self.methods.values())))
        saved = {"model": self._loaded_as} if self._loaded_as else {}
        return commands(job, source, {**reference, **asked, **saved}, options)

    def _repr_html_(self) -> str:
        from amiss.report.page import notebook_view

        return notebook_view(self.summary())

    def __repr__(self) -> str:
        return model_text(self.summary())


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model. Nothing in the file is run as code."""
    model = archive.load(path, "model")
    try:
        _try_out(model)
    except Exception as error:  # parts that do not belong together can fail in any way
        raise archive.damaged(path, "model") from error
    return replace(model, _inputs=input_files(path), _loaded_as=Path(path).name)


def _try_out(model: Model) -> None:
    checked_rate(model.false_alarm_rate)
    blank = np.full((len(model.schema.features), 1), np.nan)
    for scorer in filter(None, model.scorers.values()):
        scorer.encoder.encode(blank)
        scorer.surprises.floors_of(np.zeros(blank.shape, np.int8))
        if scorer.method.n_features_in_ != len(scorer.encoder.kinds):
            raise ValueError("the method was fitted on other features")
