from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from amiss.errors import AmissError
from amiss.explaining.event_tracking import EventTracker
from amiss.runtime.saveable import saved
from amiss.storage import archive
from amiss.storage.atomic import remove_drafts
from amiss.streaming.stream import StreamState
from amiss.watching.following import Position


@saved("state")
class Checkpoint:
    """All that a watch needs to go on after a restart."""

    model_digest: str
    stream: StreamState = field(default_factory=StreamState)
    events: EventTracker = field(default_factory=EventTracker)
    position: Position | None = None
    parser: Any = None
    sinks: dict[str, Any] = field(default_factory=dict)
    """What each sink gave when it was settled."""

    @classmethod
    def open(cls, path: Path | None, model_path: Path) -> Self:
        digest = archive.checksum(model_path)
        if path is None or not path.exists():
            return cls(digest)
        checkpoint = archive.load_archive(path, cls)
        if checkpoint.model_digest != digest:
            raise AmissError(f"{str(path)!r} is the state of another model. Give that model, or a new state file.")
        return checkpoint

    def save(self, path: Path) -> None:
        archive.save(self, path)


@contextmanager
def held(path: Path | None) -> Iterator[None]:
    """Keeps a second watch off the same state, where it would write every alert again."""
    if path is None:
        yield
        return
    try:
        with FileLock(f"{path}.lock", blocking=False):
            remove_drafts(path)
            yield
    except Timeout as error:
        raise AmissError(f"Another watch is using {str(path)!r}. Stop it, or give another state file.") from error
