from typing import Annotated, Self

import numpy as np

from amiss.methods.series.forecast.forecaster import reach
from amiss.methods.series.forecast.stationarity import slow_share
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.forecast_scores import PLANES
from amiss.numerics.kernels.prototype_distances import (
    BOUND,
    GAIN,
    SHIFT_GAIN,
    USUAL_DISTANCE,
    choose_states,
    measure_distances,
)
from amiss.runtime.saveable import saved

_CENTRES = 32
_STATES_SAMPLED = 1000
_LEAST_DISTANCE = 0.02
_NO_STATES = np.zeros((0, 3, 0), np.float32)


@saved("state-prototypes")
class StatePrototypes:
    """For each number alone, some of the states it has been in: its value, recent level and recent activity.

    This sees what a linear forecast cannot, such as a machine that is neither quite on nor quite off.
    """

    centres: Annotated[np.ndarray, "centres × 3 × width", np.float32]
    traits: Annotated[np.ndarray, "4 × width", np.float32]
    level_weight: float = 2 / (16 + 1)
    short_weight: float = 2 / (8 + 1)
    """The latest row's weight in the running level; and in the running activity and distance."""
    activity_gain: float = 3.0
    start_shrinkage: float = 0.5
    """Centres favour far states, so at a start the level of a fast feature is drawn this far toward its mean."""

    @classmethod
    def learn(cls, rows: np.ndarray, starts: np.ndarray, numbers: np.ndarray, rng: np.random.Generator) -> Self:
        features, width = len(numbers), rows.shape[1]
        traits = np.zeros((4, width), np.float32)
        traits[BOUND] = reach(rows)
        states = np.empty((len(rows), 3, width), np.float32)
        unused = np.empty((PLANES, *rows.shape), np.float32)
        some = rows[:: -(-len(rows) // _CENTRES)]
        first_guesses = np.stack([some, some, np.zeros_like(some)], axis=1)
        cls(first_guesses, traits).weigh(rows, starts, np.zeros((4, width), np.float32), unused, states)
        sample = sample_of(states, _STATES_SAMPLED, rng)
        centres = np.empty((max(1, min(_CENTRES, len(sample) // 4)), 3, width), np.float32)
        squared = np.empty((len(sample), width), np.float32)
        # Far states are favoured, as in k-means++, but not always the very farthest.
        choose_states(sample, rng.random((len(centres), len(sample))) ** 4, centres, squared)
        squared = squared[:, :features].astype(np.float64)
        gains = numbers / (np.sqrt(squared.mean(axis=0)) + _LEAST_DISTANCE)
        traits[GAIN, :features], traits[USUAL_DISTANCE, :features] = (
            gains,
            np.log1p(np.sqrt(squared) * gains).mean(axis=0),
        )
        # The slower a feature moves, the less these rows say of how far its level can go.
        traits[SHIFT_GAIN, :features] = numbers * np.sqrt(1 - slow_share(rows[:, :features]))
        return cls(centres, traits)

    def weigh(
        self,
        rows: np.ndarray,
        starts: np.ndarray,
        recent: np.ndarray,
        evidence: np.ndarray,
        states: np.ndarray = _NO_STATES,
    ) -> None:
        constants = (self.level_weight, self.short_weight, self.activity_gain, self.start_shrinkage)
        measure_distances(rows, starts, self.centres, self.traits, constants, recent, evidence, states)
