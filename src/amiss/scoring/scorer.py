from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from amiss.calibration.p_values import Calibration
from amiss.columns.encoder import Encoder
from amiss.methods.contract import Method, Scored, State
from amiss.methods.series.windowed import Windowed
from amiss.numerics.windows import GAP_STEPS
from amiss.runtime.saveable import saved
from amiss.scoring.novelty import NoveltyRules
from amiss.scoring.profile import TrainingProfile
from amiss.scoring.schedule import Schedule

# The p-value of an outage just longer than allowed. It falls with this power of its length, to the least.
_OUTAGE, _STEEPNESS, _LONGEST_OUTAGE = 1e-4, 4, 1e-10


class Judged(NamedTuple):
    scores: np.ndarray
    p_values: np.ndarray
    extras: Mapping[str, np.ndarray]
    """The method's, with `warning` as a p-value."""
    state: State


@saved("scorer")
class Scorer:
    """All that was learned about one group of rows. Scans and streams both go through `judge`."""

    encoder: Encoder
    method: Method
    calibration: Calibration
    novelty_rules: NoveltyRules
    warning: Calibration | None
    profile: TrainingProfile
    step: int
    """A series' usual time step in microseconds; 0 without times."""
    training_rows: int
    fitted_rows: int
    """Fewer than `training_rows` where a sample was enough."""
    left_out: int = 0
    """How many of those clearly stood apart in a reference."""
    score_scale: float = 1.0
    """How many times further above the lowest normal score a row may go; more than 1 only after adapting."""
    gap_steps: int = GAP_STEPS
    """After a gap of more steps than this, a series starts afresh."""
    schedule: Schedule | None = None

    @property
    def own_method(self) -> Method:
        """The method that the user chose, without the wrapper that cuts a series into windows for it."""
        return self.method.method if isinstance(self.method, Windowed) else self.method

    @property
    def is_pooled(self) -> bool:
        return self.encoder._group is not None

    def sizes(self) -> dict[str, int]:
        return {"features": self.method.n_features_in_}

    def judge(
        self,
        cells: np.ndarray,
        times: np.ndarray | None,
        starts: np.ndarray | None,
        state: State,
        scores: np.ndarray | None = None,
    ) -> Judged:
        """Any `scores` are the method's, from hindsight."""
        block, novelties = self.encoder.encode(cells, times, starts)
        scores, state, extras = self.method.score_block(block, state) if scores is None else Scored(scores, state)
        if self.score_scale != 1:
            scores = self.calibration.knots[0] + (scores - self.calibration.knots[0]) / self.score_scale
        if novelties is not None:
            scores = self.novelty_rules.raised(scores, novelties)
        if self.warning is not None:
            extras = {**extras, "warning": self.warning.p_values(extras["warning"])}
        return Judged(scores, self.p_values(scores), extras, state)

    def outages(self, times: np.ndarray | None, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that follow an outage, and the least score of each."""
        if self.schedule is None or times is None:
            return gaps[:0], np.zeros(0)
        rows, lengths = self.schedule.outages(times, gaps)
        return rows, np.array(
            [self.calibration.limit(max(_OUTAGE / own**_STEEPNESS, _LONGEST_OUTAGE)) for own in lengths]
        )

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        return self.novelty_rules.adjusted(self.calibration.p_values(scores), scores)

    def limit(self, rate: float) -> float:
        """Scores above this are flagged."""
        lifted = np.r_[0, self.novelty_rules.p_added[self.novelty_rules.p_added < rate]]
        limits = np.r_[[self.calibration.limit(rate - added) for added in lifted], self.novelty_rules.steps]
        just_above = np.nextafter(limits, np.inf) + 1e-12 * np.abs(limits)
        return float(limits[self.p_values(just_above) <= rate * (1 + 1e-9)].min(initial=limits.max()))
