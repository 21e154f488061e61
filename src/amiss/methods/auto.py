"""The defaults. Each is a list of checks, and each check is a method that also works alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np

from amiss.errors import AmissError
from amiss.methods.contract import Explained, Hindsight, Method, Scored, State
from amiss.methods.registry import new_method
from amiss.numerics.block import Block
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.surprises import APART
from amiss.numerics.score_tail import ScoreTail
from amiss.numerics.tails import CLEAR_SURPRISE
from amiss.runtime.saveable import learned, saved

_FULL_SURPRISE, _FADING = float(np.log(1000)), 2.0
_WORTH_TELLING = 3.0
_ROWS_FOR_A_TAIL = 20_000


@dataclass(eq=False, repr=False)
class Auto(Method):
    """One score from several checks. A lone check's score is kept as it is.

    Each check's score becomes a surprise, −ln p, by its own tail. The row's score is the logarithm of the sum of
    their exponentials, so that one overwhelming check decides.
    """

    name = "auto"
    usual_checks: ClassVar[tuple[str, ...]]

    checks: Sequence[str] | str | None = None
    seed: int = 0

    checks_: list[Method] = learned()
    tails_: list[ScoreTail | None] = learned()
    """Where there are several checks. None for one whose own surprises are taken."""
    full_surprise_: float = learned(_FULL_SURPRISE)
    fading_: float = learned(_FADING)
    _whole: "Auto | None" = learned(None)
    """In a calibration fold, the fit on all rows."""

    @property
    def memory(self) -> int:
        return max(check.memory for check in self.checks_)

    @property
    def warm_up(self) -> int:
        return max(check.warm_up for check in self.checks_)

    @property
    def gives_surprise(self) -> bool:
        return len(self.checks_) > 1 or self.checks_[0].gives_surprise

    def learn(self, block: Block, known_normal: bool) -> None:
        checks = [check.for_refit(len(block)) for check in self._whole.checks_] if self._whole else self._new_checks()
        self.checks_ = [check.fit(block, known_normal=known_normal) for check in checks]
        if self._whole:
            self.tails_ = self._whole.tails_
            return
        self.tails_ = [_tail_of(check, block, known_normal) for check in checks] if len(checks) > 1 else []

    def check(self) -> None:
        if not self.checks_ or len(self.tails_) != len(self.checks_) * (len(self.checks_) > 1):
            raise ValueError("the checks and their tails do not agree")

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
        return Scored(scored[0].scores if len(scored) == 1 else reduce(np.logaddexp, self._surprises(scored)), state)

    def _surprises(self, scored: list[Scored]) -> list[np.ndarray]:
        """A check's own surprises fade below the usual limit, for they rank the ordinary rows badly."""
        return [
            tail.surprises(scores) if tail else scores - self.fading_ * np.maximum(self.full_surprise_ - scores, 0)
            for (scores, *_), tail in zip(scored, self.tails_, strict=True)
        ]

    def explain_block(self, block: Block) -> Explained:
        """Each row's account is that of the check that weighed most, or of one that can point to a surprising cell."""
        if len(self.checks_) == 1:
            return self.checks_[0].explain_block(block)
        scored = [check.score_block(block, {}) for check in self.checks_]
        leading = np.argmax(self._surprises(scored), axis=0)
        for number, check in enumerate(self.checks_):
            leading[check.gives_surprise & (scored[number].scores > _WORTH_TELLING)] = number
        features, columns = block.values.shape, (len(block), block.columns)
        whole = Explained(np.zeros(features), np.full(features, np.nan), np.full(columns, np.nan), np.full(columns, -1))
        for number in np.unique(leading):
            check, own = self.checks_[number], leading == number
            account = check.explain_block(block if check.for_series else block[own])
            for into, part in zip(whole, account, strict=True):
                if into is not None and part is not None:
                    into[own] = part[own] if check.for_series else part
        return whole

    def describe(self) -> dict[str, Any]:
        return {name: fact for check in self.checks_ for name, fact in check.describe().items() if name != "centres"}


def _tail_of(check: Method, block: Block, known_normal: bool) -> ScoreTail | None:
    if check.gives_surprise and not known_normal:
        return None
    block = sample_of(block, _ROWS_FOR_A_TAIL, np.random.default_rng(check.seed)) if not check.for_series else block
    scores = check.anomaly_score(block.as_read())
    own = ScoreTail.of(scores, block, cautious=True)
    if check.gives_surprise:
        own.tail[APART] = min(own.tail[APART], max(CLEAR_SURPRISE, scores.max()) - own.median)
    return own


@saved("table-auto")
class TableAuto(Auto):
    """The default for a table. `Auto` says how its checks are combined.

    Args:
        checks: The names of the methods to combine. By default "distance" and "cells".
        seed: Covers every random choice.

    >>> from amiss import TableAuto, fit, samples
    >>> model = fit(samples.normal_orders(), method=TableAuto(["distance", "pca"]))
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    usual_checks = ("distance", "cells")
    scaling = "robust"
    most_rows = 100_000


@saved("series-auto")
class SeriesAuto(Auto):
    """The default for a series. docs/series-default.md says how its checks are combined.

    Args:
        checks: The names of the methods to combine. By default "baseline", "shape", "cells" and "forecast".
        seed: Covers every random choice.

    >>> from amiss import SeriesAuto, samples, scan
    >>> scan(samples.correlation_break(series=8, broken=3), method=SeriesAuto(["forecast", "var"])).verdict
    'unusual'
    """

    usual_checks = ("baseline", "cells", "shape", "forecast")
    for_series = True

    def _new_checks(self) -> list[Method]:
        from amiss.methods.series.panel.panel import Panel  # a table has no use for it

        checks = super()._new_checks()
        return [Panel(self.seed, [check.name for check in checks])] if len(checks) > 1 else checks

    @property
    def sets_own_limit(self) -> bool:
        return self._new_checks()[0].sets_own_limit

    @property
    def fitted_scores(self) -> np.ndarray | None:
        return self.checks_[0].fitted_scores

    @property
    def hindsight(self) -> Hindsight | None:
        return self.checks_[0].hindsight

    @property
    def alignment(self) -> int:
        return self.checks_[0].alignment
