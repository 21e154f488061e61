from dataclasses import dataclass

import numpy as np

from amiss.neural.cell import hidden_states
from amiss.neural.network import Array, Weights, glorot

GAIN_SPREAD = 0.3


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
