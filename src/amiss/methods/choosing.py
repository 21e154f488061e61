from collections.abc import Mapping
from importlib import import_module
from typing import Any

from amiss.errors import require_choice, require_count
from amiss.methods.contract import Method
from amiss.methods.names import METHOD_NAMES, SERIES_METHODS, TABLE_METHODS


def method_class(path: str) -> type[Method]:
    module, name = path.rsplit(".", 1)
    return getattr(import_module(f"amiss.methods.{module}"), name)


def needs_series(method: str | Method) -> bool:
    if isinstance(method, Method):
        return method.for_series
    require_choice("method", method, METHOD_NAMES)
    return method not in TABLE_METHODS


def new_method(method: str | Method, parameters: Mapping[str, Any], *, series: bool, seed: int) -> Method:
    """An unfitted method; an instance is copied, and keeps its own seed unless another is asked for."""
    if isinstance(method, Method):
        chosen = method.unfitted()
    else:
        require_choice("method", method, METHOD_NAMES)
        paths = TABLE_METHODS | SERIES_METHODS if series else SERIES_METHODS | TABLE_METHODS
        chosen = method_class(paths[method])()
    chosen.set_params(**{"seed": seed or chosen.seed, **parameters})
    require_count("seed", chosen.seed, least=0)
    return chosen
