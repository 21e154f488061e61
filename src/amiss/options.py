"""The options that shape a model, and their values. It imports little, so that `amiss --help` is instant."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from difflib import get_close_matches
from numbers import Real
from typing import Any

from amiss.errors import AmissError, require_choice, require_count
from amiss.runtime.devices import DEVICES
from amiss.runtime.saveable import saved

SCALES = ("auto", "robust", "standard", "min-max", "none")
CATEGORICAL_CODES = ("auto", "one-over-n-hot", "one-hot")
BINARY_CODES = ("zero-one", "one-over-n-hot", "quarters", "equal-interval")

RATE_WITH_REFERENCE = 0.01
RATE_WITHOUT_REFERENCE = 0.001

# Rows that a change must last before an adapting stream takes it as normal.
ACCEPT_AFTER = 300

READING_KEYWORDS = ("sheet", "query", "encoding", "date_order", "decimal")


@saved("settings")
class Settings:
    """The keywords of `fit` and `scan` that shape a model, checked once. docs/reference.md explains each."""

    false_alarm_rate: float | None = None
    time: str | bool = "auto"
    timezone: str | None = None
    by: str | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    ordinal: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    categorical: str = "auto"
    binary: str = "zero-one"
    scale: str = "auto"
    seed: int = 0
    window: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.false_alarm_rate is not None:
            self.false_alarm_rate = checked_rate(self.false_alarm_rate)
        require_choice("scale", self.scale, SCALES)
        require_choice("categorical encoding", self.categorical, CATEGORICAL_CODES)
        require_choice("binary encoding", self.binary, BINARY_CODES)
        require_choice("device", self.device, DEVICES)
        require_count("seed", self.seed, least=0)
        if self.window is not None:
            require_count("window", self.window)
        if not isinstance(self.time, str | bool):
            raise AmissError(f"time cannot be {self.time!r}. Give a column name, True, False or 'auto'.")
        if self.timezone is not None:
            self.timezone = _known_zone(str(self.timezone))
        if self.by is not None:
            self.by = _one_name(self.by)
        self.columns = None if self.columns is None else _names(self.columns)
        self.ignore = _names(self.ignore)
        self.ordinal = _orders(self.ordinal)

    def rate(self, known_normal: bool) -> float:
        return self.false_alarm_rate or (RATE_WITH_REFERENCE if known_normal else RATE_WITHOUT_REFERENCE)


def checked_rate(rate: Any) -> float:
    if not isinstance(rate, Real) or not 0 < float(rate) < 1:
        raise AmissError(f"The false-alarm rate cannot be {rate!r}. Give a share between 0 and 1, like 0.01.")
    return float(rate)


def _known_zone(name: str) -> str:
    from zoneinfo import available_timezones

    zones = available_timezones() - {"localtime", "Factory"}
    if name not in zones:
        cities = {zone.lower().rpartition("/")[2]: zone for zone in sorted(zones)}
        close = get_close_matches(name.lower().rpartition("/")[2], cities, 1, 0.8)
        remedy = f"Did you mean {cities[close[0]]!r}?" if close else "Give a name like 'Europe/Berlin' or 'UTC'."
        raise AmissError(f"There is no time zone {name!r}. {remedy}")
    return name


def _names(given: Any) -> list[str]:
    return [str(name) for name in ([given] if isinstance(given, str | int) else given)]


def _one_name(given: Any) -> str:
    names = _names(given)
    if len(names) != 1:
        raise AmissError(f"by cannot be {given!r}. Name one column.")
    return names[0]


def _orders(given: Any) -> dict[str, list[str]]:
    if not isinstance(given, Mapping):
        raise AmissError('ordinal maps a column to its levels, like {"size": ["small", "large"]}.')
    orders = {str(name): _names(levels) for name, levels in given.items()}
    for name, levels in orders.items():
        if len(set(levels)) != len(levels) or len(levels) < 2:
            raise AmissError(f"The order of {name!r} is {levels}. List two or more levels, each once.")
    return orders
