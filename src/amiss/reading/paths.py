"""The files that a path stands for: itself, those in a folder, or those that match a pattern."""

import glob
import os
import re
from pathlib import Path

from amiss.errors import AmissError, quoted

STANDARD_INPUT = "-"

_PASSWORD, _HIDDEN = re.compile(r"(:)(?![/\\]).*(?=@)|(password\s*=).*", re.I | re.S), r"\1\2***"
_TABLES = re.compile(r"[^.~].*\.(csv|tsv|txt|dat|tab|parquet|pq|jsonl|ndjson|xlsx|xlsm|xls|ods|npy)(\.gz)?", re.I)
_NOT_DATA = re.compile("readme|licen[cs]e|_", re.I)


def files_at(path: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """The files, and the names of those in a folder that are left out. A name that exists is never a pattern.

    They come in natural order, so that run2 is before run10.
    """
    given = os.path.expanduser(path)  # noqa: PTH111 (Path raises for an unknown user)
    if os.path.isdir(given):  # noqa: PTH112 (Path raises for a name that is too long)
        return _in_folders([Path(given)], given)
    if given == STANDARD_INPUT or os.path.lexists(given):
        return [given], []
    matches = [] if "\0" in given else glob.glob(given, recursive=True)  # noqa: PTH207
    matches = [match for match in matches if not _is_bookkeeping(Path(match), Path(given).parts)]
    if found := [file for file in matches if Path(file).is_file()]:
        return sorted(found, key=_natural), []
    if not matches:
        # It may be a database's address, mistyped.
        raise AmissError(f"There is no file {_PASSWORD.sub(_HIDDEN, given)!r}. Check the path.")
    return _in_folders(list(map(Path, matches)), given)


def _in_folders(folders: list[Path], given: str) -> tuple[list[str], list[str]]:
    inside = {file for folder in folders for file in folder.rglob("*") if not _is_bookkeeping(file, folder.parts)}
    tables = {
        file for file in inside if _TABLES.fullmatch(file.name) and not _NOT_DATA.match(file.name) and file.is_file()
    }
    others = sorted(file.name for file in inside - tables if file.is_symlink() or not file.is_dir())
    if not tables:
        remedy = f"To read {quoted(others, 3)}, give a file or a pattern." if others else "Give a file."
        raise AmissError(f"The folder {given!r} has no CSV, Parquet or other tables. {remedy}")
    return sorted(map(str, tables), key=_natural), others


def _is_bookkeeping(file: Path, asked_for: tuple[str, ...]) -> bool:
    """Like Spark's _SUCCESS, its checksums and its _temporary folder."""
    parts = file.parts[:-1] if _TABLES.fullmatch(file.name) else file.parts
    return any(part.startswith((".", "_")) and "=" not in part and part not in asked_for for part in parts)


def _natural(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)
