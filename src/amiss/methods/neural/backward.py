"""The LSTM's time loop in JAX, with its gradient written out.

JAX's own would keep a dozen arrays for each step and add up the weights' gradient step by step.
This keeps three, and takes that gradient as one large product after the loop.
"""

from functools import partial

import jax
import jax.numpy as jnp

from amiss.methods.neural.lstm_layer import Array, cell_step, split_gates


def _forward_in_time(inputs: Array, recurrent: Array, steps: int, unroll: int) -> tuple[Array, tuple]:
    def step(state: tuple, own: Array) -> tuple[tuple, tuple]:
        hidden, cell, gates = cell_step(inputs if own is None else own, recurrent, *state)
        return (hidden, cell), (hidden, cell, gates)

    zeros = jnp.zeros((inputs.shape[-2], len(recurrent)), inputs.dtype)
    each = inputs if inputs.ndim == 3 else None
    _, (hidden, cells, gates) = jax.lax.scan(step, (zeros, zeros), each, steps, unroll=unroll)
    return hidden, (inputs, recurrent, hidden, cells, gates)


def _backward(steps: int, unroll: int, kept: tuple, d_hidden: Array) -> tuple[Array, Array]:
    inputs, recurrent, hidden, cells, gates = kept
    transposed = recurrent.T

    def step(later: tuple, own: tuple) -> tuple[tuple, Array]:
        d_own, gates, cell, before = own
        admit, keep, candidate, show = split_gates(gates)
        d_shown, squashed = 0.5 * (later[0] + d_own), jnp.tanh(cell)
        d_cell = 0.5 * (later[1] + d_shown * (1 + show) * (1 - squashed**2))
        d_gates = jnp.concatenate([d_cell * candidate, d_cell * before, d_cell * (1 + admit), d_shown * squashed], -1)
        d_inputs = d_gates * (1 - gates**2)
        return (d_inputs @ transposed, d_cell * (1 + keep)), d_inputs

    zeros = jnp.zeros_like(cells[0])
    before = jnp.concatenate([zeros[None], cells[:-1]])
    _, d_inputs = jax.lax.scan(step, (zeros, zeros), (d_hidden, gates, cells, before), reverse=True, unroll=unroll)
    d_recurrent = jnp.einsum("tbh,tbg->hg", hidden[:-1], d_inputs[1:])
    return d_inputs if inputs.ndim == 3 else d_inputs.sum(axis=0), d_recurrent


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def compiled_hidden_states(inputs: Array, recurrent: Array, steps: int, unroll: int) -> Array:
    return _forward_in_time(inputs, recurrent, steps, unroll)[0]


compiled_hidden_states.defvjp(_forward_in_time, _backward)
