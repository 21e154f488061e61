"""The files that a path stands for: itself, those in a folder, or those that match a pattern."""

import glob
import os
import re
from pathlib import Path

from amiss.errors import AmissError

STANDARD_INPUT = "-"

_PASSWORD = re.compile(r"(:)(?![/\\]).*(?=@)|(password\s*=).*", re.I | re.S)
_TABLES = re.compile(r"[^._~].*\.(csv|tsv|txt|dat|tab|parquet|pq|jsonl|ndjson|xlsx|xlsm|xls|ods|npy)(\.gz)?", re.I)
_READ_ME = re.compile("readme|licen[cs]e", re.I)


def files_at(path: str | os.PathLike[str]) -> list[str]:
    """In natural order, so that run2 comes before run10. A name that exists is never a pattern."""
    given = os.path.expanduser(path)  # noqa: PTH111 (Path raises for an unknown user)
    if os.path.isdir(given):  # noqa: PTH112 (Path raises for a name that is too long)
        found = [str(file) for file in Path(given).rglob("*") if _is_table(file, Path(given))]
        if not found:
            raise AmissError(f"The folder {given!r} has no CSV, Parquet or other tables. Give a file.")
    elif given == STANDARD_INPUT or os.path.lexists(given):
        return [given]
    else:
        matches = [] if "\0" in given else glob.glob(given, recursive=True)  # noqa: PTH207
        if not (found := [file for file in matches if Path(file).is_file()]):
            # It may be a database's address, mistyped.
            shown = _PASSWORD.sub(r"\1\2***", given)
            raise AmissError(f"There is no file {shown!r}. Check the path.")
    return sorted(found, key=_natural)


def _is_table(file: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    return bool(_TABLES.fullmatch(file.name)) and not _READ_ME.match(file.name) and not is_hidden and file.is_file()


def _natural(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)
