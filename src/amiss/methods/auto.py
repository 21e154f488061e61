"""The defaults. Each is a list of checks, and each check is a method that also works alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from amiss.errors import AmissError
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.registry import new_method
from amiss.numerics.block import Block
from amiss.runtime.saveable import learned, saved


@dataclass(eq=False, repr=False)
class Auto(Method):
    """One score from several checks. A lone check's score is kept as it is.

    Each check's score is measured from its median in units of its normal spread, as u. The row's score is the sum
    of log(1 + u)², which lets one overwhelming check decide.
    """

    name = "auto"
    usual_checks: ClassVar[tuple[str, ...]]

    checks: Sequence[str] | str | None = None
    seed: int = 0

    checks_: list[Method] = learned()
    scales_: list[list[float]] = learned()
    """The median and the spread of each check's scores, where there are several."""
    _whole: "Auto | None" = learned(None)
    """In a calibration fold, the fit on all rows."""

    @property
    def memory(self) -> int:
        return max(check.memory for check in self.checks_)

    @property
    def warm_up(self) -> int:
        return max(check.warm_up for check in self.checks_)

    def learn(self, block: Block, known_normal: bool) -> None:
        checks = [check.for_refit(len(block)) for check in self._whole.checks_] if self._whole else self._new_checks()
        self.checks_ = [check.fit(block, known_normal=known_normal) for check in checks]
        self.scales_ = []
        if len(checks) > 1:
            middle, high, highest = np.quantile([c.anomaly_score(block) for c in checks], [0.5, 0.9, 0.99], axis=1)
            self.scales_ = np.c_[middle, np.maximum((highest - middle) / 2 + high - middle, 1e-9)].tolist()

    def _new_checks(self) -> list[Method]:
        names = self.checks.split(",") if isinstance(self.checks, str) else self.checks or self.usual_checks
        checks = [new_method(name, {}, series=self.for_series, seed=self.seed) for name in names]
        if not self.for_series and (unfit := [check.name for check in checks if check.for_series]):
            raise AmissError(f"The check {unfit[0]!r} needs a series. Give --time or --ordered, or leave it out.")
        return checks

    def for_refit(self, rows: int) -> Self:
        refit = self.unfitted()
        refit._whole = self
        return refit

    def score_block(self, block: Block, state: State) -> Scored:
        scored = [check.score_block(block, state.get(check.name, {})) for check in self.checks_]
        state = {check.name: own.state for check, own in zip(self.checks_, scored, strict=True) if own.state}
        return Scored(scored[0].scores if len(scored) == 1 else self._terms(scored).sum(axis=0), state)

    def _terms(self, scored: list[Scored]) -> np.ndarray:
        """Checks × rows."""
        excesses = [(own.scores - middle) / spread for own, (middle, spread) in zip(scored, self.scales_, strict=True)]
        return np.log1p(np.maximum(excesses, 0)) ** 2

    def explain_block(self, block: Block) -> Explained:
        """Each row's account is that of the check that weighed most."""
        accounts = [check.explain_block(block) for check in self.checks_]
        if len(accounts) == 1:
            return accounts[0]
        leading = self._terms([check.score_block(block, {}) for check in self.checks_]).argmax(axis=0)
        contributions, expected = np.full((2, *block.values.shape), np.nan)
        for number, account in enumerate(accounts):
            own = leading == number
            contributions[own] = account.contributions[own]
            expected[own] = np.nan if account.expected is None else account.expected[own]
        return Explained(contributions, expected)

    def describe(self) -> dict[str, Any]:
        return {name: fact for check in self.checks_ for name, fact in check.describe().items() if name != "centres"}


@saved("table-auto")
class TableAuto(Auto):
    """The default for a table. `Auto` says how its checks are combined.

    Args:
        checks: The names of the methods to combine. By default "distance".
        seed: Covers every random choice.

    >>> from amiss import TableAuto, fit, samples
    >>> model = fit(samples.normal_orders(), method=TableAuto(["distance", "pca"]))
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    usual_checks = ("distance",)
    scaling = "robust"
    most_rows = 20_000


@saved("series-auto")
class SeriesAuto(Auto):
    """The default for a series. `Auto` says how its checks are combined.

    Args:
        checks: The names of the methods to combine. By default "forecast".
        seed: Covers every random choice.

    >>> from amiss import SeriesAuto, samples, scan
    >>> scan(samples.correlation_break(series=8, broken=3), method=SeriesAuto(["forecast", "var"])).verdict
    'unusual'
    """

    usual_checks = ("forecast",)
    for_series = True
