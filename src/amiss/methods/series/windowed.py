"""Windows of a series: the rows carried from one block to the next, and any table method run on them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from amiss.errors import AmissError
from amiss.methods.contract import Explained, Method, Scored, State, joined
from amiss.numerics.block import Block
from amiss.numerics.folds import sample_of
from amiss.numerics.windows import rows_since_start, window_rows
from amiss.runtime.saveable import learned, saved
from amiss.runtime.threads import pieces, rows_in_cache

_MOST_TRAINING_VALUES = 1 << 24


class History(NamedTuple):
    rows: np.ndarray
    """Those remembered, then the block's."""
    ends: np.ndarray
    """Where the block's are among them."""
    ages: np.ndarray
    """For each of the block's: how many rows lie between it and the last fresh start."""
    state: State

    @classmethod
    def of(cls, values: np.ndarray, starts: np.ndarray, state: State, memory: int) -> Self:
        rows = np.concatenate([state["rows"], values]) if state else values
        ages = rows_since_start(starts, state["age"][0] + 1 if state else 0)
        after = {"rows": rows[max(0, len(rows) - memory) :].copy(), "age": ages[-1:].copy()}
        return cls(rows, np.arange(len(rows) - len(values), len(rows)), ages, after)


@saved("windowed")
class Windowed(Method):
    """A table method on a series: each row is judged together with the `window` − 1 rows before it."""

    name = "windowed"
    for_series = True

    method: Method
    window: int
    seed: int = 0

    usual_score_: float = learned()

    @property
    def memory(self) -> int:
        return self.window - 1

    @property
    def warm_up(self) -> int:
        return self.window - 1

    @property
    def scaling(self) -> str:  # type: ignore[override]
        return self.method.scaling

    @property
    def refits(self) -> bool:  # type: ignore[override]
        return self.method.refits

    def learn(self, block: Block, known_normal: bool) -> None:
        ages = rows_since_start(block.starts_given({}))
        ends = np.flatnonzero(ages >= self.warm_up)
        if len(ends) < 2:
            raise AmissError(f"The series is too short for windows of {self.window} rows. Lower the window.")
        most = max(1000, _MOST_TRAINING_VALUES // (self.window * block.values.shape[1]))
        ends = sample_of(ends, most, np.random.default_rng(self.seed))
        windows = self._windows(block, block.values, ends, ages[ends])
        self.method = self.method.unfitted().fit(windows, known_normal=known_normal)
        self.usual_score_ = float(np.median(self.method.anomaly_score(windows[:: 1 + len(ends) // 1000])))

    def for_refit(self, rows: int) -> Self:
        return type(self)(self.method.for_refit(max(1, rows - self.memory)), self.window, self.seed)

    def _windows(self, block: Block, values: np.ndarray, ends: np.ndarray, ages: np.ndarray) -> Block:
        rows = window_rows(ends, ages, self.window)
        kinds, sources = np.tile(block.kinds, self.window), np.tile(block.sources, self.window)
        flat = values[rows].reshape(len(ends), -1)
        return replace(
            block, values=flat, kinds=kinds, sources=sources, missing=None, times=None, starts=None, cells=None
        )

    def _pieces(self, block: Block, state: State) -> tuple[Iterator[Block], History]:
        """The block's windows a piece at a time."""
        past = History.of(block.values, block.starts_given(state), state, self.memory)
        parts = pieces(len(block), rows_in_cache(self.window * self.n_features_in_))
        return (self._windows(block, past.rows, past.ends[at], past.ages[at]) for at in parts), past

    def score_block(self, block: Block, state: State) -> Scored:
        windows, past = self._pieces(block, state)
        scores, _, extras = joined([self.method.score_block(piece, {}) for piece in windows])
        # A padded window is unlike any real one, which must not raise an alarm at every start.
        return Scored(np.where(past.ages >= self.warm_up, scores, self.usual_score_), past.state, extras)

    def explain_block(self, block: Block) -> Explained:
        features = block.values.shape[1]
        contributions, expected = [], []
        for piece in self._pieces(block, {})[0]:
            explained = self.method.explain_block(piece)
            contributions.append(explained.contributions.reshape(len(piece), self.window, features).sum(axis=1))
            if explained.expected is not None:
                expected.append(explained.expected[:, -features:].copy())
        return Explained(np.concatenate(contributions), np.concatenate(expected) if expected else None)

    def describe(self) -> dict[str, Any]:
        facts = {name: fact for name, fact in self.method.describe().items() if name != "centres"}
        return {"window": self.window, **facts}
