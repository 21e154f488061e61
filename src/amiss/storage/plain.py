"""Objects to JSON and one buffer of array data, and back. No code is stored, and none is run."""

import dataclasses
import math
from importlib import import_module
from typing import Any

import numpy as np

from amiss.errors import AmissError
from amiss.methods.names import METHOD_PATHS
from amiss.saveable import Saveable

_ARRAY_KINDS = "fiub"


def to_plain(value: Any, arrays: bytearray) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [to_plain(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": to_plain(list(value), arrays)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: to_plain(item, arrays) for key, item in value.items()}}
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        dtype, offset = value.dtype.newbyteorder("<"), len(arrays)
        arrays += value.astype(dtype, copy=False).tobytes()
        return {"array": dtype.str, "shape": list(value.shape), "offset": offset}
    if Saveable.classes.get(type(value).__name__) is type(value):
        return {
            "class": type(value).__name__,
            "attributes": to_plain(value.saved_attributes(), arrays)["dict"],
        }
    raise AmissError(f"A {type(value).__name__} cannot be saved. Use amiss's own methods, with plain parameters.")


def from_plain(plain: Any, arrays: bytes) -> Any:
    match plain:
        case list():
            return [from_plain(item, arrays) for item in plain]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(from_plain(items, arrays))
        case {"dict": items}:
            return {key: from_plain(item, arrays) for key, item in items.items()}
        case {"array": dtype, "shape": shape, "offset": offset} if np.dtype(dtype).kind in _ARRAY_KINDS:
            return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape).copy()
        case {"class": name, "attributes": attributes}:
            return _instance(name, from_plain({"dict": attributes}, arrays))
        case dict():
            raise ValueError("an entry is of no known form")
    return plain


def _instance(name: str, attributes: dict[str, Any]) -> Saveable:
    if name not in Saveable.classes:
        for path in sorted(METHOD_PATHS, key=lambda path: not path.endswith(f".{name}")):
            import_module(f"amiss.methods.{path.rpartition('.')[0]}")
            if name in Saveable.classes:
                break
    cls = Saveable.classes[name]
    if dataclasses.is_dataclass(cls):
        if set(attributes) != {entry.name for entry in dataclasses.fields(cls) if entry.name[0] != "_"}:
            raise ValueError(f"{name} has other attributes")
    elif any(key.startswith("_") or hasattr(cls, key) for key in attributes):
        raise ValueError(f"an attribute would hide part of {name}")
    instance = object.__new__(cls)
    vars(instance).update(attributes)
    return instance
