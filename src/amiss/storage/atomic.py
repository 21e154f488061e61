import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from amiss.errors import AmissError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is completely written."""
    target = Path(os.path.realpath(path))
    check_writable(path)
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        cause = error.strerror or error
        raise AmissError(f"Cannot write {str(path)!r}: {cause}. Free some space or choose another place.") from error
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: str | os.PathLike[str]) -> None:
    """Those that killed processes left. Only for a caller that is the one writer of `path`."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}*.part"):
        draft.unlink()


def _draft_prefix(target: Path) -> str:
    return f".{target.name[:50]}.amiss-"


def check_writable(path: str | os.PathLike[str]) -> None:
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise AmissError(f"There is no folder for {str(path)!r}. Create it or choose another place.")
    if target.exists() and not target.is_file():
        raise AmissError(f"{str(path)!r} is not an ordinary file. Choose another name.")
