"""What training and scoring need of a network. The same code runs on NumPy's arrays and, compiled, on JAX's."""

from typing import Any, Protocol

import numpy as np

Array = Any
"""NumPy's or JAX's."""
Weights = list[Array]
Epoch = tuple[np.ndarray, np.ndarray, float]
"""Rows as batches × batch size, a random draw for each, and the learning rate."""


class Network(Protocol):
    """Sizes only, and hashable: equal networks share their compiled code."""

    @property
    def steps(self) -> int:
        """How many rows of data one example spans."""

    def initial_weights(self, rng: np.random.Generator) -> Weights: ...

    def losses(self, weights: Weights, values: Array, rows: Array, draws: Array) -> Array:
        """The mean squared error of the example that ends at each of these `rows` of `values`.

        `draws` has a standard normal number for each, to disturb it with; outside training they are 0.
        """


def glorot(inputs: int, outputs: int, rng: np.random.Generator) -> np.ndarray:
    limit = np.sqrt(6 / (inputs + outputs))
    return rng.uniform(-limit, limit, (inputs, outputs)).astype(np.float32)
