"""How a window fails to be rebuilt, in a few numbers for each channel."""

from typing import NamedTuple

import numpy as np

from amiss.neural.network import Array, Weights
from amiss.neural.recurrent import Recurrent


class Misfit(NamedTuple):
    """Each is windows × channels, except the codes."""

    rebuilt: np.ndarray
    """The last row, as the network rebuilt it."""
    level: np.ndarray
    offset: np.ndarray
    """The mean residual."""
    error: np.ndarray
    """The mean squared residual, with the forgiven share of its offset taken out."""
    log_error: np.ndarray
    """The mean logarithm of the same squares. A misfit in every cell raises it; one large burst hardly does."""
    codes: np.ndarray

    @classmethod
    def unpacked(cls, measured: np.ndarray, channels: int) -> "Misfit":
        return cls(*np.split(measured, channels * np.arange(1, len(cls._fields)), axis=1))


def measure(network: Recurrent, arrays: Weights, windows: Array) -> Array:
    """The parts of a `Misfit`, side by side.

    `windows` are batch × steps × channels. `arrays` are the weights, then the range that the network's inputs
    are held to, the share of each channel's offset to forgive, and the squared error that is negligible.
    """
    xp = windows.__array_namespace__()
    *weights, (low, high), forgiven, negligible = arrays
    windows = windows.transpose(1, 0, 2)
    codes = network.encode(weights, windows.clip(low, high))
    rebuilt = network.decode(weights, codes)
    residuals = windows - rebuilt
    offset = residuals.mean(axis=0)
    squares = (residuals - forgiven * offset) ** 2
    log_error = xp.log(squares + negligible).mean(axis=0)
    return xp.concat([rebuilt[-1], windows.mean(axis=0), offset, squares.mean(axis=0), log_error, codes], axis=1)


def foresee(network: Recurrent, arrays: Weights, windows: Array) -> Array:
    """Batch × horizon × channels."""
    *weights, (low, high), _, _ = arrays
    codes = network.encode(weights, windows.transpose(1, 0, 2).clip(low, high))
    return network.forecast(weights, codes).transpose(1, 0, 2)


def measure_foreseen(network: Recurrent, arrays: Weights, windows: Array) -> Array:
    """`measure` of the window as it will be after `horizon` more rows, if they come as forecast."""
    extended = windows.__array_namespace__().concat([windows, foresee(network, arrays, windows)], axis=1)
    return measure(network, arrays, extended[:, -network.window :])
