"""No output may replace an input."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from amiss.errors import AmissError
from amiss.reading.databases import is_uri, sqlite_path
from amiss.reading.paths import STANDARD_INPUT
from amiss.reading.sources import sources_of
from amiss.storage.atomic import check_writable


def input_files(*inputs: Any) -> tuple[Path, ...]:
    """The files behind paths, folders, patterns, SQLite addresses, open files and standard input."""
    names: list[str] = []
    for data in inputs:
        with suppress(AmissError, OSError):  # reading it will say what is wrong
            names += [name for source in sources_of(data) for name in _names_of(source)]
    return tuple(Path(name).absolute() for name in names)


def _names_of(source: Any) -> list[str]:
    if is_uri(source):
        return [str(sqlite_path(source))] if source.lower().startswith("sqlite") else []
    name = getattr(source, "name", None) if hasattr(source, "readline") else source
    return ["/dev/stdin" if name == STANDARD_INPUT else name] if isinstance(name, str) else []


def check_outputs(outputs: Iterable[str | os.PathLike[str] | None], inputs: Iterable[Path]) -> None:
    """Every output can be written, and none would replace an input or another output."""
    named = list(filter(None, outputs))
    taken = set(map(_identity, inputs)) if named else set()
    for output in named:
        check_writable(output)
        if _identity(Path(output)) in taken:
            raise AmissError(f"{str(output)!r} would overwrite another file of this job. Choose another name.")
        taken.add(_identity(Path(output)))


def _identity(path: Path) -> object:
    """The same for one file under any name, link or letter case."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return os.path.realpath(str(path).replace("\0", ""))
    return found.st_dev, found.st_ino
