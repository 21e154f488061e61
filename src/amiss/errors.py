"""The one error that users see, and the checks of their arguments."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class AmissError(ValueError):
    """An error that the user can mend. Its message is one line: the cause, then the remedy.

    >>> import amiss
    >>> amiss.scan("absent.csv")
    Traceback (most recent call last):
    amiss.errors.AmissError: There is no file 'absent.csv'. Check the path.
    """


class TooFewRowsError(AmissError):
    reading: dict[str, Any] | None = None
    """How the table was read, which can be shown though nothing was scored."""


def quoted(names: Iterable[object], most: int = 8) -> str:
    shown = [repr(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(what: str, name: object, choices: Collection[str]) -> AmissError:
    close = get_close_matches(str(name), list(choices), n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from {quoted(choices, 16)}."
    return AmissError(f"There is no {what} {name!r}. {remedy}")


def suggesting_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A misspelt keyword gets an `AmissError` with the nearest known one, in place of Python's `TypeError`."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for keyword in keywords.keys() - known:
            raise unknown("option", keyword, known)
        return function(*arguments, **keywords)

    return checked


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise unknown(what, value, choices)


def require_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise AmissError(f"{name} cannot be {value!r}. Give a whole number of {least} or more.")


def require_number(name: str, value: object, least: float = 0, most: float = float("inf")) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= min(most, 1e150):
        span = f"from {least:g} to {most:g}" if most < float("inf") else f"of {least:g} or more"
        raise AmissError(f"{name} cannot be {value!r}. Give a number {span}.")
