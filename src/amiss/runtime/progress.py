"""The library announces long work here; whoever runs it (the command line) may show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda steps: None


_display: Display = _silent


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    global _display
    before, _display = _display, display
    try:
        yield
    finally:
        _display = before


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Use as `with task("Scoring", rows) as advance:`, and call `advance(done)` from any thread."""
    return _display(description, total)
