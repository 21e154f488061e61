"""Saved parts to JSON and one buffer of array data, and back. No code is stored, and none is run."""

import math
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import numpy as np

from amiss.errors import AmissError
from amiss.methods.registry import METHOD_PATHS, SERIES_METHODS, TABLE_METHODS, method_class
from amiss.runtime.saveable import PARTS, saved_fields

_ARRAY_KINDS = "fiub"
_STANDING_FOR: dict[Any, Any] = {float: (int, float), Sequence: (list, tuple, np.ndarray), Mapping: dict}


class MismatchError(ValueError):
    """The content of a file is not what its parts declare."""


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
    if _is_part(value):
        fields = {name: to_plain(getattr(value, name), arrays) for name in saved_fields(PARTS[value.tag])}
        return {"part": value.tag, "fields": fields}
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
        case {"part": tag, "fields": fields}:
            cls = _class_of(tag)
            if odd := fields.keys() ^ saved_fields(cls).keys():
                raise MismatchError(f"{tag}.{min(odd)} is {'unknown' if min(odd) in fields else 'absent'}")
            part: Any = object.__new__(cls)
            vars(part).update(from_plain({"dict": fields}, arrays))
            return part
        case dict():
            raise MismatchError("an entry is of no known form")
    return plain


def _class_of(tag: str) -> type:
    """Methods are imported only when a file holds one. Most have their name for a tag."""
    for path in [(TABLE_METHODS | SERIES_METHODS).get(tag, METHOD_PATHS[0]), *METHOD_PATHS]:
        if tag not in PARTS:
            method_class(path)
    if tag not in PARTS:
        raise MismatchError(f"there is no part {tag!r}")
    return PARTS[tag]


def _is_part(value: Any) -> bool:
    return PARTS.get(getattr(value, "tag", "")) is type(value)


def check_part(part: Any, sizes: Mapping[str, int]) -> None:
    """Every field, all the way down, has its declared type. `sizes` are the lengths of axes that are known."""
    sizes = {**sizes, **getattr(part, "sizes", dict)()}
    axes = dict(sizes)
    for name, declared in saved_fields(PARTS[part.tag]).items():
        if not _conforms(getattr(part, name), declared, axes, sizes):
            raise MismatchError(f"{part.tag}.{name} has the wrong type or shape")
    if hasattr(part, "check"):
        part.check()


def _conforms(value: Any, declared: Any, axes: dict[str, int], sizes: Mapping[str, int]) -> bool:
    origin, arguments = get_origin(declared), get_args(declared)
    if declared is Any:
        return True
    if origin in (Union, UnionType):
        return any(_conforms(value, option, axes, sizes) for option in arguments)
    if origin is Annotated:
        return isinstance(value, np.ndarray) and _has_shape(value, axes, *arguments[1:])
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, _STANDING_FOR.get(origin or declared, origin or declared)):
        return False
    if _is_part(value):
        check_part(value, sizes)
    if not arguments:
        return True
    items, item_type = (value.values(), arguments[1]) if isinstance(value, dict) else (value, arguments[0])
    return all(_conforms(item, item_type, axes, sizes) for item in items)


def _has_shape(array: np.ndarray, axes: dict[str, int], shape: str, dtype: type = np.floating) -> bool:
    names = shape.split(" × ")
    wanted = [int(n) if n.isdigit() else axes.setdefault(n, size) for n, size in zip(names, array.shape, strict=False)]
    return np.issubdtype(array.dtype, dtype) and len(names) == array.ndim and tuple(wanted) == array.shape
