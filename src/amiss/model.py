"""A fitted model, and all that can be done with one."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from amiss.columns.description import describe_columns
from amiss.drift.measuring import Drift, measure_drift
from amiss.errors import AmissError
from amiss.explaining.summary import describe_method
from amiss.findings import Findings
from amiss.methods.contract import Method
from amiss.options import ACCEPT_AFTER
from amiss.report.repeating import model_commands
from amiss.report.terminal import model_text
from amiss.runtime.saveable import saved
from amiss.scoring.fitted import Fitted
from amiss.storage import archive
from amiss.storage.outputs import input_files
from amiss.streaming.stream import Stream

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@saved("model")
class Model(Fitted):
    """What normal looks like: the columns, the fitted method and its calibration. `amiss.fit` makes one.

    >>> from amiss import fit, samples
    >>> fit(samples.normal_orders(), method="pca").method
    PCA()
    """

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        return cls(**vars(fitted))

    @property
    def methods(self) -> dict[str, Method]:
        """The fitted method of each group."""
        pooled = self.pool and self.pool.scorer
        return {group: scorer.own_method for group, own in self.scorers.items() if (scorer := own or pooled)}

    @property
    def method(self) -> Method:
        """The fitted method. It works on scaled features, not on the user's columns."""
        if len(self.methods) > 1:
            raise AmissError(f"This model has a method for each {self.schema.by}. Use .methods[name].")
        return next(iter(self.methods.values()))

    def scan(self, data: Any, *, false_alarm_rate: float | None = None, **reading: Any) -> Findings[Self]:
        """What is unusual in `data`, against this model.

        Args:
            data: Anything that `amiss.read` takes, with the model's columns.
            false_alarm_rate: In place of the model's.
            reading: The keywords of `amiss.read`.

        >>> from amiss import fit, samples
        >>> fit(samples.normal_orders()).scan(samples.faulty_orders()).verdict
        'unusual'
        """
        return Findings(self, self.scans(data, reading, false_alarm_rate), reading, input_files(data))

    def drift(self, data: Any, **reading: Any) -> Drift:
        """Does this model still suit `data`? `reading` are the keywords of `amiss.read`.

        >>> from amiss import fit, samples
        >>> fit(samples.normal_orders()).drift(samples.normal_orders(seed=3)).drifted
        False
        """
        drift = measure_drift(self.scans(data, reading), self.schema)
        repeat = model_commands(self, "drift", drift.summary()["source"], reading)
        return replace(drift, commands=repeat, _inputs=self._inputs + input_files(data))

    def stream(
        self, adapt: bool = False, *, accept_after: int = ACCEPT_AFTER, false_alarm_rate: float | None = None
    ) -> Stream[Self]:
        """For rows as they arrive, with the scores that a scan would give them.

        Args:
            adapt: Let normal follow slow change.
            accept_after: When adapting, accept any change that lasts this many rows.
            false_alarm_rate: In place of the model's.

        >>> from amiss import fit, samples
        >>> fit(samples.normal_orders()).stream().push(samples.faulty_orders().row(211, named=True)).is_anomaly
        True
        """
        return Stream(self, adapt, accept_after, false_alarm_rate)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, for `amiss.load`. It may replace another model, but no other file.

        >>> from amiss import fit, samples
        >>> fit(samples.normal_orders()).save("orders.amiss")
        """
        archive.save(self, path)

    def summary(self) -> dict[str, Any]:
        """What `amiss inspect MODEL --json` prints.

        >>> from amiss import fit, samples
        >>> fit(samples.normal_orders()).summary()["method"]["training_rows"]
        2000
        """
        return {
            "method": describe_method(self.every_scorer, self.schema),
            "false_alarm_rate": self.false_alarm_rate,
            "reference": self.known_normal,
            "series": self.schema.series,
            "by": self.schema.by,
            "groups": list(self.scorers) if self.schema.by else [],
            "columns": describe_columns(self.schema),
        }

    def plot(self, name: str | None = None) -> "Figure":
        """What the method learned, as a Plotly figure. `name` chooses one where there are several.

        >>> from amiss import fit, samples
        >>> figure = fit(samples.normal_orders(), method="kmeans").plot("centres")
        """
        from amiss.report.charts.chart import chosen_figure
        from amiss.report.charts.method_charts import learned_charts

        return chosen_figure(learned_charts(self.every_scorer, self.schema), name)

    def _repr_html_(self) -> str:
        from amiss.report.page import notebook_view

        return notebook_view(self.summary())

    def __repr__(self) -> str:
        return model_text(self.summary())


def load(path: str | os.PathLike[str]) -> Model:
    """Open the model saved at `path`, by this or any earlier version. Nothing in the file is run as code.

    >>> from amiss import fit, load, samples
    >>> fit(samples.normal_orders()).save("orders.amiss")
    >>> load("orders.amiss").false_alarm_rate
    0.01
    """
    return replace(archive.load_archive(path, Model), _inputs=input_files(path), _loaded_as=Path(path).name)
