from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from amiss.errors import AmissError, require_count
from amiss.methods.contract import Explained, Reconstructing, Scored, State
from amiss.methods.neural.base import NeuralMethod
from amiss.methods.neural.networks import Dense
from amiss.methods.neural.running import run_network
from amiss.numerics.block import Block
from amiss.runtime.devices import jax_device
from amiss.runtime.saveable import learned, saved

_WIDEST_CODE = 16
_ROWS_FOR_STATISTICS = 20_000
# Of the mean column's error: a column that is rebuilt almost exactly must not outweigh all others.
_ERROR_FLOOR = 0.1
# Without a reference, the rows farthest from the centre are not learned.
_TRUSTED_SHARE = 0.9


@saved("autoencoder")
class Autoencoder(NeuralMethod, Reconstructing):
    """A dense network that rebuilds each row from a few numbers (Hawkins, He, Williams and Baxter, 2002).

    The score is the root of the mean squared error, each column's taken over its usual size.

    Args:
        layers: The sizes of the hidden ReLU layers; the narrowest is the code. By default chosen by PCA.
        epochs: The most passes over the data.
        batch_size: Examples in each step of Adam.
        patience: Stop once the held-out error has not fallen for this many epochs, and keep the best weights.
        folds: Stop by the mean held-out error over this many folds, and train the kept network on every row.
        learning_rate: The first; it falls evenly towards 0. None chooses it by the number of steps.
        device: "auto", "cpu" or "gpu".
        seed: Covers every random choice.

    >>> from amiss import Autoencoder, fit, samples
    >>> model = fit(samples.normal_orders(), method=Autoencoder(epochs=5))
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "autoencoder"
    most_rows = 200_000
    most_per_epoch = 16_384
    rare_share = 0.001

    layers: Sequence[int] | int | None = None
    epochs: int = 100
    batch_size: int = 32
    patience: int | None = 10
    folds: int | None = None
    learning_rate: float | None = None
    device: str = "auto"
    seed: int = 0

    layers_: tuple[int, ...] = learned()
    usual_errors_: Annotated[np.ndarray, "features"] = learned()

    def learn(self, block: Block, known_normal: bool) -> None:
        inputs = self._learn_inputs(block, known_normal)
        self.layers_ = _suitable_layers(inputs) if self.layers is None else _checked_layers(self.layers)
        rows = np.arange(len(inputs))
        if not known_normal:
            sizes = np.einsum("ij,ij->i", inputs, inputs)
            rows = rows[sizes <= np.quantile(sizes, _TRUSTED_SHARE)]
        self._train(self._network(), inputs, rows, jax_device(self.device), known_normal=known_normal)
        sample = inputs[rows[:: 1 + len(rows) // _ROWS_FOR_STATISTICS]]
        usual = ((sample - self._rebuilt(sample)) ** 2).mean(axis=0, dtype=np.float64)
        self.usual_errors_ = usual + _ERROR_FLOOR * (usual.mean() or 1)

    def _network(self) -> Dense:
        return Dense(self.n_features_in_, self.layers_)

    def _run(self, function: Callable, inputs: np.ndarray) -> np.ndarray:
        return run_network(function, self._network(), self.weights_, len(inputs), inputs.__getitem__, self.device)

    def _rebuilt(self, inputs: np.ndarray) -> np.ndarray:
        return self._run(Dense.reconstruct, inputs.clip(*self.range_))

    def encode(self, X: Any) -> np.ndarray:
        values = self.fitted_input(X).values
        return self._run(Dense.encode, self._inputs(values))

    def decode(self, codes: Any) -> np.ndarray:
        if not hasattr(self, "weights_"):
            raise AmissError("This Autoencoder is not fitted. Call fit first.")
        codes = Block.of(codes).values.astype(np.float32)
        if codes.shape[1] != min(self.layers_):
            raise AmissError(f"The codes have {codes.shape[1]} columns. Give the {min(self.layers_)} of encode.")
        return self._outputs(self._run(Dense.decode, codes))

    def column_errors(self, X: Any) -> np.ndarray:
        block = self.fitted_input(X)
        return (block.values - self.reconstruct(block)) ** 2

    def score_block(self, block: Block, state: State) -> Scored:
        inputs = self._inputs(block.values)
        return Scored(
            np.sqrt((inputs - self._rebuilt(inputs)) ** 2 @ (1 / self.usual_errors_) / inputs.shape[1]), state
        )

    def explain_block(self, block: Block) -> Explained:
        inputs = self._inputs(block.values)
        rebuilt = self._rebuilt(inputs)
        return Explained((inputs - rebuilt) ** 2 / self.usual_errors_, self._outputs(rebuilt))

    def describe(self) -> dict[str, Any]:
        return {"layers": list(self.layers_), **super().describe()}


def _checked_layers(layers: Any) -> tuple[int, ...]:
    sizes = list(layers) if isinstance(layers, list | tuple | np.ndarray) and len(layers) else [layers]
    for size in sizes:
        require_count("A size in layers", size)
    return tuple(map(int, sizes))


def _suitable_layers(inputs: np.ndarray) -> tuple[int, ...]:
    """A code as wide as the principal components that hold 90% of the variance, but no more than half the columns."""
    sample, features = inputs[:: 1 + len(inputs) // _ROWS_FOR_STATISTICS], inputs.shape[1]
    gram = sample.T @ sample if features <= len(sample) else sample @ sample.T
    held = np.linalg.eigvalsh(gram)[::-1].cumsum()
    code = max(1, min(int((held < 0.9 * held[-1]).sum()) + 1, features // 2, _WIDEST_CODE))
    outer = 32 if features <= 16 else 64
    return outer, code, outer
