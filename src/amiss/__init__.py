"""Find what is unusual in a table or a sensor stream, without labels, and say why.

Names are imported on first use, so that `import amiss` and `amiss --help` are instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from amiss.errors import AmissError as AmissError
from amiss.methods.registry import METHOD_PATHS
from amiss.version import __version__ as __version__

if TYPE_CHECKING:
    from amiss.api import fit as fit
    from amiss.api import inspect as inspect
    from amiss.api import scan as scan
    from amiss.evaluation import evaluate as evaluate
    from amiss.findings import Findings as Findings
    from amiss.methods.auto import SeriesAuto as SeriesAuto
    from amiss.methods.auto import TableAuto as TableAuto
    from amiss.methods.neural.autoencoder import Autoencoder as Autoencoder
    from amiss.methods.neural.lstm import LSTMAutoencoder as LSTMAutoencoder
    from amiss.methods.series.forecast.forecast import Forecast as Forecast
    from amiss.methods.series.graph.graph import CorrelationGraph as CorrelationGraph
    from amiss.methods.series.panel.panel import Baseline as Baseline
    from amiss.methods.series.panel.panel import Shape as Shape
    from amiss.methods.series.var import VAR as VAR
    from amiss.methods.table.cblof import CBLOF as CBLOF
    from amiss.methods.table.cells.cells import Cells as Cells
    from amiss.methods.table.dbscan import DBSCAN as DBSCAN
    from amiss.methods.table.distance.distance import Distance as Distance
    from amiss.methods.table.gmm import GaussianMixture as GaussianMixture
    from amiss.methods.table.hierarchical import Hierarchical as Hierarchical
    from amiss.methods.table.kmeans import KMeans as KMeans
    from amiss.methods.table.pca import PCA as PCA
    from amiss.methods.table.regression import QuadraticRegression as QuadraticRegression
    from amiss.methods.table.som import SOM as SOM
    from amiss.model import Model as Model
    from amiss.model import load as load
    from amiss.reading.sources import read as read
    from amiss.scikit_learn import Detector as Detector

_PATHS = (
    "scikit_learn.Detector",
    "evaluation.evaluate",
    "findings.Findings",
    "api.fit",
    "api.inspect",
    "model.Model",
    "model.load",
    "reading.sources.read",
    "api.scan",
    *(f"methods.{path}" for path in METHOD_PATHS),
)
_MODULE_OF = {name: module for module, _, name in (path.rpartition(".") for path in _PATHS)}

__all__ = ["AmissError", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name == "spark":
        return import_module("amiss.spark")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'amiss' has no attribute {name!r}")
    return getattr(import_module(f"amiss.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
