"""One piece of work, done by amiss and by its peers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Race:
    """Each module of `benchmarks/speed` has `races()`, a generator of these."""

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    """Each imports its library when called, so that the race can go on without one that is absent."""
    target: float | None = None
    """How many times as fast as the fastest peer amiss should be."""
    agree: Callable[[Any, Any], bool] | None = None
    """Given our result and a peer's. A time counts only if they agree."""
    warm_up: bool = True
    """Run ours once before timing, so that loading compiled kernels is not counted."""
    warm_peers: bool = False
    """The same for peers that import their library or fit when first called."""
    rows: int | None = None
    """To report rows a second."""
