"""One LSTM layer, run through time."""

import numpy as np

from amiss.neural.network import Array


def cell_step(inputs: Array, recurrent: Array, hidden: Array, cell: Array) -> tuple[Array, Array, Array]:
    """The next hidden and cell states, and the gates.

    A sigmoid is (1 + tanh(x / 2)) / 2, so with the halving left to the weights one tanh serves all four gates.
    """
    xp = inputs.__array_namespace__()
    gates = xp.tanh(inputs + hidden @ recurrent)
    admit, keep, candidate, show = split_gates(gates)
    cell = 0.5 * ((1 + keep) * cell + (1 + admit) * candidate)
    return 0.5 * (1 + show) * xp.tanh(cell), cell, gates


def split_gates(gates: Array) -> list[Array]:
    size = gates.shape[-1] // 4
    return [gates[..., k * size : (k + 1) * size] for k in range(4)]


def hidden_states(inputs: Array, recurrent: Array, steps: int, unroll: int) -> Array:
    """Steps × batch × hidden. `inputs` are already weighted: one set for each step, or one for them all."""
    if not isinstance(inputs, np.ndarray):
        from amiss.neural.backward import compiled_hidden_states

        return compiled_hidden_states(inputs, recurrent, steps, unroll)
    states = np.empty((steps, inputs.shape[-2], len(recurrent)), inputs.dtype)
    hidden = cell = np.zeros_like(states[0])
    for step in range(steps):
        hidden, cell, _ = cell_step(inputs[step] if inputs.ndim == 3 else inputs, recurrent, hidden, cell)
        states[step] = hidden
    return states
