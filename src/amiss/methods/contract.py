"""What every method does. `tests/methods/test_contract.py` holds each one to it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from amiss.block import Block
from amiss.errors import AmissError, unknown
from amiss.saveable import Saveable
from amiss.threads import in_parallel, pieces, rows_in_cache

State = dict[str, np.ndarray]
"""What a series method remembers between blocks. Empty means a cold start. Never changed in place."""


class Scored(NamedTuple):
    scores: np.ndarray
    """Finite float64, one for each row; higher is more unusual."""
    state: State
    extras: Mapping[str, np.ndarray] = MappingProxyType({})
    """More for each row: `cluster` from a clustering method, `warning` (a second score) from a forecast."""


def joined(parts: list[Scored]) -> Scored:
    extras = {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras}
    return Scored(np.concatenate([part.scores for part in parts]), parts[-1].state, extras)


class Explained(NamedTuple):
    contributions: np.ndarray
    """Rows × features, never negative: each feature's part in the score."""
    expected: np.ndarray | None = None
    """Rows × features: what would have been normal, where the method knows; else NaN or None."""

    @classmethod
    def by_distance(cls, block: Block, expected: np.ndarray) -> "Explained":
        return cls((block.values - expected) ** 2, expected)


class Method(Saveable, ABC):
    """A lossy description of normal data.

    `__init__` only stores its keywords under their own names, `seed` among them; `learn` checks them.
    What is learned ends in `_`.
    """

    name: ClassVar[str]
    for_series: ClassVar[bool] = False
    scaling: ClassVar[str] = "standard"
    """What `scale="auto"` means for this method."""
    most_rows: ClassVar[int | None] = None
    """A table method that gains nothing from more rows than this is given a sample."""
    refits: ClassVar[bool] = True
    """Whether calibration may fit it several times. If not, one fit on part of the rows is kept."""

    seed: int
    n_features_in_: int

    @abstractmethod
    def learn(self, block: Block) -> None: ...

    @abstractmethod
    def score_block(self, block: Block, state: State) -> Scored:
        """Any split into blocks gives the same scores, and no score uses a later row."""

    @abstractmethod
    def explain_block(self, block: Block) -> Explained:
        """From a cold start: for a series, the caller puts `memory` earlier rows in front."""

    @property
    def memory(self) -> int:
        """How many earlier rows can noticeably change a score."""
        return 0

    @property
    def warm_up(self) -> int:
        """How many rows after a cold start have too little history to be judged."""
        return 0

    @property
    def alignment(self) -> int:
        """A cold start repeats a run's scores only at a multiple of this many rows into it, as with a stride."""
        return 1

    def partners(self, feature: int) -> list[int]:
        """For a method that judges relationships: the features that this one moves with, closest first."""
        return []

    def reconstruction_errors(self, block: Block) -> np.ndarray | None:
        """Each row's mean squared error, for a method that reconstructs its input."""
        return None

    @property
    def reconstructs(self) -> bool:
        return type(self).reconstruction_errors is not Method.reconstruction_errors

    def errors(self, block: Block) -> np.ndarray:
        """What drift compares: reconstruction errors where there are any, else scores."""
        errors = self.reconstruction_errors(block)
        return self.anomaly_score(block) if errors is None else errors

    def describe(self) -> dict[str, Any]:
        """A few learned facts for the summary, as plain data. `centres` are turned into the user's units."""
        return {}

    def fit(self, X: Any) -> Self:
        block = Block.of(X)
        for name in [name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)]:
            delattr(self, name)  # it came of an earlier fit
        self.n_features_in_ = block.values.shape[1]
        self.learn(block)
        return self

    def anomaly_score(self, X: Any) -> np.ndarray:
        return self.score_in_pieces(self.fitted_input(X)).scores

    def score_in_pieces(self, block: Block) -> Scored:
        """From a cold start. For a large block this is faster than `score_block`, and needs little memory."""
        parts = pieces(len(block), self.rows_per_piece)
        if not self.for_series:
            return joined(in_parallel(lambda at: self.score_block(block[at], {}), parts))
        scored = [self.score_block(block[parts[0]], {})]
        for at in parts[1:]:
            scored.append(self.score_block(block[at], scored[-1].state))
        return joined(scored)

    @property
    def rows_per_piece(self) -> int:
        return max(rows_in_cache(self.n_features_in_), 4 * self.memory)

    def fitted_input(self, X: Any) -> Block:
        if not hasattr(self, "n_features_in_"):
            raise AmissError(f"This {type(self).__name__} is not fitted. Call fit first.")
        block = Block.of(X)
        if block.values.shape[1] != self.n_features_in_:
            raise AmissError(
                f"The array has {block.values.shape[1]} columns. Give the {self.n_features_in_} that were fitted."
            )
        return block

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in self.get_params():
                raise unknown(f"{self.name} parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def unfitted(self) -> Self:
        return type(self)(**self.get_params())

    def for_refit(self, rows: int) -> Self:
        """An unfitted copy for a calibration fold of this many rows. It may keep what was chosen for the user."""
        return self.unfitted()

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = {k: v for k, v in self.get_params().items() if repr(v) != repr(defaults[k].default)}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in given.items())})"
