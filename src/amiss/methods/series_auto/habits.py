from dataclasses import dataclass
from typing import Self

import numpy as np

from amiss.folds import sample_of
from amiss.kernels.habits import BOUND, GAIN, SHIFT_GAIN, USUAL_STRAY, choose_states, stray
from amiss.kernels.series_scores import PLANES
from amiss.methods.series_auto.forecast import reach
from amiss.methods.series_auto.wandering import slow_share
from amiss.saveable import Saveable

_CENTRES = 32
_STATES_SAMPLED = 1000
_LEAST_DISTANCE = 0.02
_NO_STATES = np.zeros((0, 3, 0), np.float32)


@dataclass
class Habits(Saveable):
    """For each number alone, some of the states it has been in: its value, recent level and recent activity.

    This sees what a linear forecast cannot, such as a machine that is neither quite on nor quite off.
    """

    centres: np.ndarray
    """Centres × 3 × features."""
    traits: np.ndarray

    @classmethod
    def learn(cls, rows: np.ndarray, starts: np.ndarray, numbers: np.ndarray, rng: np.random.Generator) -> Self:
        features, width = len(numbers), rows.shape[1]
        traits = np.zeros((4, width), np.float32)
        traits[BOUND] = reach(rows)
        states = np.empty((len(rows), 3, width), np.float32)
        unused = np.empty((PLANES, *rows.shape), np.float32)
        some = rows[:: -(-len(rows) // _CENTRES)]
        first_guesses = np.stack([some, some, np.zeros_like(some)], axis=1)
        stray(rows, starts, first_guesses, traits, np.zeros((4, width), np.float32), unused, states)
        sample = sample_of(states, _STATES_SAMPLED, rng)
        centres = np.empty((max(1, min(_CENTRES, len(sample) // 4)), 3, width), np.float32)
        squared = np.empty((len(sample), width), np.float32)
        # Far states are favoured, as in k-means++, but not always the very farthest.
        choose_states(sample, rng.random((len(centres), len(sample))) ** 4, centres, squared)
        squared = squared[:, :features].astype(np.float64)
        gains = numbers / (np.sqrt(squared.mean(axis=0)) + _LEAST_DISTANCE)
        traits[GAIN, :features], traits[USUAL_STRAY, :features] = gains, np.log1p(np.sqrt(squared) * gains).mean(axis=0)
        # The slower a feature moves, the less these rows say of how far its level can go.
        traits[SHIFT_GAIN, :features] = numbers * np.sqrt(1 - slow_share(rows[:, :features]))
        return cls(centres, traits)

    def weigh(self, rows: np.ndarray, starts: np.ndarray, recent: np.ndarray, evidence: np.ndarray) -> None:
        stray(rows, starts, self.centres, self.traits, recent, evidence, _NO_STATES)

    def fits(self, width: int) -> bool:
        singles = self.centres.dtype == self.traits.dtype == np.float32
        return (
            singles
            and len(self.centres) > 0
            and (self.centres.shape[1:], self.traits.shape) == ((3, width), (4, width))
        )
