"""Declares the parts that a model or state file may hold. Nothing else is ever built from one."""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Literal, TypeVar, dataclass_transform, get_origin, get_type_hints

Class = TypeVar("Class", bound=type)

PARTS: dict[str, type] = {}
"""By tag."""


def learned(default: Any = dataclasses.MISSING, *, init: Literal[False] = False) -> Any:
    """A field that fitting sets, and so is no parameter. One with a default is a constant of the score."""
    return dataclasses.field(default=default, init=init, repr=False)


@dataclass_transform(eq_default=False, field_specifiers=(learned, dataclasses.field))
def saved(tag: str) -> Callable[[Class], Class]:
    """Makes a dataclass, which a file knows by `tag` whatever the class is called and wherever it lives.

    Its annotated fields are saved, except those that start with `_`, and are checked against their types on loading.
    An array is declared as `Annotated[np.ndarray, "rows × features"]`, with its type added unless it holds floats.
    Axes of one name must agree in length. A part may name lengths, for itself and the parts within it, by a method
    `sizes`, and may refuse other faults by raising `ValueError` in a method `check`.
    """

    def declare(cls: Class) -> Class:
        PARTS[tag] = dataclasses.dataclass(eq=False, repr=cls.__repr__ is object.__repr__)(cls)
        cls.tag = tag  # type: ignore[attr-defined]
        return cls

    return declare


@cache
def saved_fields(cls: type) -> dict[str, Any]:
    """Each one's declared type."""
    hints = get_type_hints(cls, include_extras=True)
    return {name: hint for name, hint in hints.items() if name[0] != "_" and get_origin(hint) is not ClassVar}
