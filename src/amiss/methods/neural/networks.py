"""The dense and the recurrent network. The same code runs on NumPy's arrays and, compiled, on JAX's."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from amiss.methods.neural.lstm_layer import Array, cell_step

Weights = list[Array]
Epoch = tuple[np.ndarray, np.ndarray, float]
"""Rows as batches × batch size, a random draw for each, and the learning rate."""
GAIN_SPREAD = 0.3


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


@dataclass(frozen=True)
class Recurrent:
    """An LSTM reads a window into a code. Another, fed the code at each step, writes the window back, last row first.

    A linear layer on the code forecasts `horizon` more rows. Windows are steps × batch × features.
    """

    features: int
    window: int
    hidden: int
    horizon: int
    unroll: int = 1
    """How many steps are compiled as one. It changes no result."""

    @property
    def steps(self) -> int:
        return self.window + self.horizon

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        def lstm(inputs: int) -> Weights:
            remembering = np.repeat(np.array([0, 0.5, 0, 0], np.float32), self.hidden)
            return [glorot(inputs, 4 * self.hidden, rng), remembering, glorot(self.hidden, 4 * self.hidden, rng)]

        def linear(outputs: int) -> Weights:
            return [glorot(self.hidden, outputs, rng), np.zeros(outputs, np.float32)]

        return lstm(self.features) + lstm(self.hidden) + linear(self.features) + linear(self.horizon * self.features)

    def encode(self, weights: Weights, windows: Array) -> Array:
        matrix, bias, recurrent = weights[:3]
        return hidden_states(windows @ matrix + bias, recurrent, self.window, self.unroll)[-1]

    def decode(self, weights: Weights, codes: Array) -> Array:
        matrix, bias, recurrent, output, output_bias = weights[3:8]
        states = hidden_states(codes @ matrix + bias, recurrent, self.window, self.unroll)
        return (states @ output + output_bias)[::-1]

    def forecast(self, weights: Weights, codes: Array) -> Array:
        matrix, bias = weights[8:]
        return (codes @ matrix + bias).reshape(len(codes), self.horizon, self.features).transpose(1, 0, 2)

    def losses(self, weights: Weights, values: Array, rows: Array, draws: Array) -> Array:
        """Each window is shown too loud or too quiet, and must be rebuilt at its true size.

        A network that simply copied its input would rebuild a signal quieter than normal better than a normal one.
        """
        stretch = values[rows + np.arange(1 - self.steps, 1)[:, None]]
        windows, following = stretch[: self.window], stretch[self.window :]
        codes = self.encode(weights, windows * values.__array_namespace__().exp(GAIN_SPREAD * draws)[:, None])
        squares = ((self.decode(weights, codes) - windows) ** 2).sum(axis=(0, 2))
        if self.horizon:
            squares += ((self.forecast(weights, codes) - following) ** 2).sum(axis=(0, 2))
        return squares / (self.steps * self.features)


def hidden_states(inputs: Array, recurrent: Array, steps: int, unroll: int) -> Array:
    """Steps × batch × hidden. `inputs` are already weighted: one set for each step, or one for them all."""
    if not isinstance(inputs, np.ndarray):
        from amiss.methods.neural.backward import compiled_hidden_states

        return compiled_hidden_states(inputs, recurrent, steps, unroll)
    states = np.empty((steps, inputs.shape[-2], len(recurrent)), inputs.dtype)
    hidden = cell = np.zeros_like(states[0])
    for step in range(steps):
        hidden, cell, _ = cell_step(inputs[step] if inputs.ndim == 3 else inputs, recurrent, hidden, cell)
        states[step] = hidden
    return states
