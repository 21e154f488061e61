"""A file is written as a draft beside its place, and takes that place only when it is whole."""

import glob
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from amiss.errors import AmissError

_TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_drafts: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is completely written."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    try:
        with draft_of(target) as draft:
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


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A hidden name beside `target`. The file or folder of that name is removed afterwards, even on SIGTERM."""
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(6)}.part")
    # Only the main thread may set a handler, and a program that has its own decides for itself how to end.
    is_main = threading.current_thread() is threading.main_thread()
    caught = [number for number in _TERMINATING if is_main and signal.getsignal(number) == signal.SIG_DFL]
    _drafts.add(draft)
    for number in caught:
        signal.signal(number, _terminate)
    try:
        yield draft
    finally:
        _remove(draft)
        _drafts.discard(draft)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _terminate(number: int, frame: object) -> None:
    for draft in list(_drafts):
        _remove(draft)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)


def remove_drafts(path: str | os.PathLike[str]) -> None:
    """Those that killed processes left. Only for a caller that is the one writer of `path`."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}*.part"):
        _remove(draft)


def _draft_prefix(target: Path) -> str:
    return f".{target.name[:50]}.amiss-"


def check_writable(path: str | os.PathLike[str]) -> None:
    try:
        target = Path(os.path.realpath(path))
        has_folder, is_special = target.parent.is_dir(), target.exists() and not target.is_file()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise AmissError(f"Cannot write {str(path)!r}: {cause}. Choose another name.") from error
    if not has_folder:
        raise AmissError(f"There is no folder for {str(path)!r}. Create it or choose another place.")
    if is_special:
        raise AmissError(f"{str(path)!r} is not an ordinary file. Choose another name.")
