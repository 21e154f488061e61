from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from amiss.neural.network import Array, Weights, glorot


@dataclass(frozen=True)
class Dense:
    """ReLU layers and a linear output. The narrowest layer is the code."""

    features: int
    layers: tuple[int, ...]
    steps = 1

    @property
    def _encoder_depth(self) -> int:
        return self.layers.index(min(self.layers)) + 1

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        weights = []
        for depth, (inputs, outputs) in enumerate(pairwise((self.features, *self.layers, self.features)), 1):
            # A unit of the code that starts below zero may never fire, and there are few to lose.
            weights += [glorot(inputs, outputs, rng), np.full(outputs, depth == self._encoder_depth, np.float32)]
        return weights

    def encode(self, weights: Weights, rows: Array) -> Array:
        return _relu_layers(weights[: 2 * self._encoder_depth], rows)

    def decode(self, weights: Weights, codes: Array) -> Array:
        return _relu_layers(weights[2 * self._encoder_depth : -2], codes) @ weights[-2] + weights[-1]

    def reconstruct(self, weights: Weights, rows: Array) -> Array:
        return self.decode(weights, self.encode(weights, rows))

    def losses(self, weights: Weights, values: Array, rows: Array, draws: Array) -> Array:
        batch = values[rows]
        return ((self.reconstruct(weights, batch) - batch) ** 2).mean(axis=1)


def _relu_layers(weights: Weights, signal: Array) -> Array:
    for matrix, bias in zip(weights[::2], weights[1::2], strict=True):
        signal = signal @ matrix + bias
        signal = signal * (signal > 0)
    return signal
