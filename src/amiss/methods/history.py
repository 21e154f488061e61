"""The earlier rows that a method on windows carries from one block to the next."""

from typing import NamedTuple, Self

import numpy as np

from amiss.clock import rows_since_start
from amiss.methods.contract import State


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
