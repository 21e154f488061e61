from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np

from amiss.errors import require_count
from amiss.methods.contract import Method
from amiss.methods.neural.networks import Network
from amiss.methods.neural.trainer import Trainer
from amiss.numerics import columnwise
from amiss.numerics.block import Block

_ROWS_FOR_A_GPU = 1 << 18
_SUSPECT_SHARE = 0.01


class NeuralMethod(Method):
    """What the two autoencoders share.

    The network's inputs are the values centred and divided by one number. That leaves the weight of each
    column in the error as it was, and lets one learning rate suit any units.

    For a score, inputs are also held to `range_`. Beyond it a network may rebuild a gross outlier faithfully,
    or smear it over the other columns; this way the excess stays as error, in its own column.
    """

    refits = False
    most_per_epoch: ClassVar[int]
    rare_share: ClassVar[float] = 0
    """The share of a reference's values that lies beyond each end of `range_`."""

    epochs: int
    batch_size: int
    patience: int | None
    folds: int | None
    learning_rate: float | None
    device: str

    mean_: Annotated[np.ndarray, "features"]
    spread_: float
    range_: Annotated[np.ndarray, "2 × features"]
    weights_: list[np.ndarray]
    best_epoch_: int
    history_: dict[str, np.ndarray]
    largest_input_: float = 1e12
    """Squares of this, and their sums, stay finite in float32."""

    @property
    def rows_per_piece(self) -> int:
        return max(super().rows_per_piece, _ROWS_FOR_A_GPU * (self.device == "gpu"))

    def _learn_inputs(self, block: Block, known_normal: bool) -> np.ndarray:
        self.mean_ = columnwise.means(block.values)
        self.spread_ = float(np.sqrt(columnwise.variances(block.values).mean())) or 1.0
        inputs = self._inputs(block.values)
        outside = self.rare_share if known_normal else _SUSPECT_SHARE
        self.range_ = columnwise.quantiles(inputs, [outside, 1 - outside]).astype(np.float32)
        return inputs

    def _inputs(self, values: np.ndarray) -> np.ndarray:
        reach = self.largest_input_ * self.spread_
        return ((values - self.mean_).clip(-reach, reach) / self.spread_).astype(np.float32)

    def _outputs(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float64) * self.spread_ + self.mean_

    def _train(
        self, network: Network, inputs: np.ndarray, rows: np.ndarray, device: Any, *, known_normal: bool
    ) -> None:
        require_count("seed", self.seed, least=0)
        trainer = Trainer(
            self.epochs, self.batch_size, self.patience, self.folds, self.learning_rate, self.most_per_epoch
        )
        trained = trainer.train(network, inputs if known_normal else inputs.clip(*self.range_), rows, self.seed, device)
        self.weights_, self.best_epoch_ = trained.weights, trained.best_epoch
        self.history_ = {
            "loss": np.array(trained.losses) * self.spread_**2,
            "held_out_loss": np.array(trained.held_out_losses) * self.spread_**2,
        }

    def check(self) -> None:
        wanted = self._network().initial_weights(np.random.default_rng(0))
        if [array.shape for array in self.weights_] != [array.shape for array in wanted]:
            raise ValueError("the weights are those of another network")

    @abstractmethod
    def _network(self) -> Network: ...

    @abstractmethod
    def column_errors(self, X: Any) -> np.ndarray:
        """Rows × columns: the squared reconstruction errors of the array `X`; for a series, the mean over each window.

        >>> import amiss, numpy
        >>> amiss.Autoencoder(epochs=1).fit(numpy.eye(4)).column_errors(numpy.ones((2, 4))).shape
        (2, 4)
        """

    def reconstruction_errors(self, block: Any) -> np.ndarray:
        return self.column_errors(block).mean(axis=1)

    def describe(self) -> dict[str, Any]:
        at_best = {name: float(losses[self.best_epoch_ - 1]) for name, losses in self.history_.items() if len(losses)}
        return {"epochs": len(self.history_["loss"]), "best_epoch": self.best_epoch_, **at_best}
