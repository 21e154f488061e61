from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from amiss.errors import AmissError, require_count
from amiss.methods.contract import Explained, Scored, State
from amiss.methods.neural.base import NeuralMethod
from amiss.methods.neural.misfit import (
    ErrorLimits,
    Misfit,
    drift_of,
    foresee,
    forgiven_share,
    measure,
    measure_foreseen,
    trailing_mean,
)
from amiss.methods.neural.networks import Recurrent
from amiss.methods.neural.running import run_network
from amiss.methods.series.windowed import History
from amiss.numerics.block import Block
from amiss.numerics.windows import rows_since_start, window_rows
from amiss.runtime.devices import jax_device
from amiss.runtime.saveable import learned, saved

_MOST_UNROLLED = 32
_ROWS_FOR_LIMITS = 8192


@saved("lstm")
class LSTMAutoencoder(NeuralMethod):
    """An LSTM encoder and decoder that rebuild the window ending at each row (Malhotra and others, 2016).

    The score is the largest of three kinds of misfit, which `ErrorLimits` describes.

    Args:
        window: Rows in each window.
        hidden: The size of the LSTMs' state.
        epochs: The most passes over the data.
        batch_size: Examples in each step of Adam.
        patience: Stop once the held-out error has not fallen for this many epochs, and keep the best weights.
        folds: Stop by the mean held-out error over this many folds, and train the kept network on every row.
        learning_rate: The first; it falls evenly towards 0. None chooses it by the number of steps.
        horizon: Also forecast this many rows. The window that is foreseen gives a second score, the early warning.
        device: "auto", "cpu" or "gpu".
        seed: Covers every random choice.

    >>> import amiss, numpy
    >>> wave = numpy.sin(numpy.arange(500))
    >>> model = amiss.fit(wave, method=amiss.LSTMAutoencoder(window=8, epochs=3))
    >>> model.scan(10 * wave).verdict
    'unusual'
    """

    name = "lstm"
    for_series = True
    most_per_epoch = 4096

    window: int = 20
    hidden: int = 32
    epochs: int = 30
    batch_size: int = 32
    patience: int | None = 10
    horizon: int | None = None
    folds: int | None = None
    learning_rate: float | None = 0.01
    device: str = "auto"
    seed: int = 0

    forgiven_: Annotated[np.ndarray, "features"] = learned()
    """The share of each channel's offset that is not held against it, as its level drifted in training."""
    usual_: ErrorLimits = learned()
    foreseen_: ErrorLimits | None = learned(None)
    # The lasting misfit is averaged over this many windows' lengths.
    alarm_span_: int = learned(4)
    warning_span_: int = learned(8)
    negligible_error_: float = learned(5e-4)
    """Squared errors below that of about 2% of the signal's spread are all as good as none."""

    @property
    def memory(self) -> int:
        return self.warm_up + self.window * (self.warning_span_ if self.horizon else self.alarm_span_) - 1

    @property
    def warm_up(self) -> int:
        return self.window - 1

    def learn(self, block: Block, known_normal: bool) -> None:
        require_count("window", self.window, least=2)
        require_count("hidden", self.hidden)
        require_count("horizon", 0 if self.horizon is None else self.horizon, least=0)
        device, ages = jax_device(self.device), rows_since_start(block.starts_given({}))
        # On a GPU each turn of a loop costs a round trip to the processor, which is more than the work in it.
        network = self._network(unroll=min(self.window, _MOST_UNROLLED) if device.platform == "gpu" else 1)
        ends = np.flatnonzero(ages >= network.steps - 1)
        if len(ends) < 2:
            raise AmissError(
                f"The series is too short to learn from windows of {network.steps} rows. Lower the window."
            )
        inputs = self._learn_inputs(block, known_normal)
        self._train(network, inputs, ends, device, known_normal=known_normal)
        drift = drift_of(inputs, known_normal=known_normal)
        self.forgiven_ = forgiven_share(drift)
        ends = ends[_some_stretches(len(ends), 2 * self.memory)]

        def usual(function: Callable, span: int, unbroken: bool) -> ErrorLimits:
            misfit = self._misfit(function, inputs, ends, ages[ends])
            return ErrorLimits.of(misfit, drift, span * self.window, unbroken=unbroken, known_normal=known_normal)

        self.usual_ = usual(measure, self.alarm_span_, unbroken=False)
        self.foreseen_ = usual(measure_foreseen, self.warning_span_, unbroken=True) if self.horizon else None

    def _network(self, unroll: int = 1) -> Recurrent:
        return Recurrent(self.n_features_in_, self.window, self.hidden, self.horizon or 0, unroll)

    def _run(self, function: Callable, inputs: np.ndarray, ends: np.ndarray, ages: np.ndarray) -> np.ndarray:
        def cut(at: slice) -> np.ndarray:
            return inputs[window_rows(ends[at], ages[at], self.window)]

        arrays = [*self.weights_, self.range_, self.forgiven_, np.array(self.negligible_error_, np.float32)]
        return run_network(function, self._network(), arrays, len(ends), cut, self.device)

    def _misfit(self, function: Callable, inputs: np.ndarray, ends: np.ndarray, ages: np.ndarray) -> Misfit:
        return Misfit.unpacked(self._run(function, inputs, ends, ages), self.n_features_in_)

    def _history(self, block: Block, state: State) -> History:
        return History.of(self._inputs(block.values), block.starts_given(state), state, self.warm_up)

    def score_block(self, block: Block, state: State) -> Scored:
        inputs, ends, ages, after = self._history(block, state)
        full, extras = ages >= self.warm_up, {}

        def lasting(name: str, usual: ErrorLimits, misfit: Misfit) -> np.ndarray:
            excess = np.concatenate([state.get(name, []), usual.excess(misfit).mean(axis=1) * full])
            after[name] = excess[-usual.span :].copy()
            return usual.lasting(excess, ages)

        misfit = self._misfit(measure, inputs, ends, ages)
        scores = np.maximum(lasting("alarm", self.usual_, misfit), self.usual_.sudden(misfit).max(axis=(0, 2)) * full)
        if self.foreseen_:
            extras["warning"] = lasting("warning", self.foreseen_, self._misfit(measure_foreseen, inputs, ends, ages))
        return Scored(scores, after, extras)

    def explain_block(self, block: Block) -> Explained:
        inputs, ends, ages, _ = self._history(block, {})
        usual, misfit = self.usual_, self._misfit(measure, inputs, ends, ages)
        full = ages[:, None] >= self.warm_up
        excess = usual.excess(misfit) * full
        lasting, shares = usual.lasting(excess.mean(axis=1), ages), np.exp(trailing_mean(excess, ages, usual.span))
        level, error = usual.sudden(misfit) * full
        parts = np.array([level**2, error**2, shares * (lasting**2 / shares.sum(axis=1))[:, None]])
        leading = np.argmax([level.max(axis=1), error.max(axis=1), lasting], axis=0)
        expected = np.where(leading[:, None] == 0, usual.level, misfit.rebuilt)
        return Explained(parts[leading, np.arange(len(block))], self._outputs(expected))

    def column_errors(self, X: Any) -> np.ndarray:
        block = self.fitted_input(X)
        misfit = self._misfit(measure, *self._history(block, {})[:3])
        forgiven = misfit.offset.astype(np.float64) ** 2 * (1 - (1 - self.forgiven_) ** 2)
        return (misfit.error + forgiven) * self.spread_**2

    def forecast(self, X: Any) -> np.ndarray:
        """Rows × horizon × columns: the rows that should follow each row of the array `X`.

        >>> import amiss, numpy
        >>> wave = numpy.sin(numpy.arange(200))
        >>> amiss.LSTMAutoencoder(window=4, epochs=1, horizon=3).fit(wave).forecast(wave).shape
        (200, 3, 1)
        """
        block = self.fitted_input(X)
        if not self.horizon:
            raise AmissError("This network does not forecast. Fit it with a horizon, like horizon=10.")
        return self._outputs(self._run(foresee, *self._history(block, {})[:3]))

    def describe(self) -> dict[str, Any]:
        ahead = {"horizon": self.horizon} if self.horizon else {}
        return {"window": self.window, "hidden": self.hidden, **ahead, **super().describe()}


def _some_stretches(count: int, length: int) -> np.ndarray:
    """About `_ROWS_FOR_LIMITS` positions, in evenly spaced runs of this length."""
    return np.flatnonzero(np.arange(count) // length % -(-count // _ROWS_FOR_LIMITS) == 0)
