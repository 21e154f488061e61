from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl


class Problem(NamedTuple):
    """Something wrong with the data that did not stop the job."""

    message: str
    line: int | None = None


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | int | None = None
    query: str | None = None
    encoding: str | None = None
    learned: Mapping[str, str] = field(default_factory=dict)
    """The type of each column when a model was fitted; a later file is read the same way."""

    @classmethod
    def taken_from(cls, keywords: dict[str, Any]) -> Self:
        """Removes the reading keywords from `keywords`."""
        return cls(**{entry.name: keywords.pop(entry.name) for entry in fields(cls) if entry.name in keywords})


@dataclass
class Table:
    content: pl.DataFrame | np.ndarray
    """A numeric array stays one: it is not copied, and polars (unsafe after a fork) stays out of it."""
    name: str = "the table"
    lines: np.ndarray | None = None
    """Each row's line in its file, or its row in its sheet, from 1."""
    first_rows: tuple[int, ...] = (0,)
    """Where each recording starts, when several were given."""
    notes: list[str] = field(default_factory=list)
    """How it was read, where that is not the obvious way."""
    problems: list[Problem] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.content)

    @property
    def names(self) -> list[str]:
        if isinstance(self.content, pl.DataFrame):
            return self.content.columns
        return default_names(self.content.shape[1])

    def frame(self, rows: np.ndarray | None = None) -> pl.DataFrame:
        content = self.content if rows is None else self.content[rows]
        if isinstance(content, pl.DataFrame):
            return content
        return pl.DataFrame(dict(zip(self.names, np.ascontiguousarray(content.T), strict=True)))


def default_names(count: int) -> list[str]:
    return [f"x{number}" for number in range(count)]
