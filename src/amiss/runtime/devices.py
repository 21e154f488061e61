"""Which device JAX works on. Every use of JAX starts here."""

import os
from typing import Any

from amiss.errors import AmissError, require_choice

DEVICES = ("auto", "cpu", "gpu")
_started_in: int | None = None


def forked_after_start() -> bool:
    """A forked child inherits JAX's locks but not its threads, so any use of JAX there may hang."""
    return _started_in not in (None, os.getpid())


def jax_device(name: str) -> Any:
    """The device for "cpu" or "gpu"; "auto" takes a GPU if JAX has one."""
    global _started_in
    require_choice("device", name, DEVICES)
    if forked_after_start():
        raise AmissError('JAX cannot work in a process forked after it started. Start workers with "spawn".')
    _started_in = os.getpid()
    # Otherwise JAX takes three quarters of a GPU's memory at once.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    try:
        return jax.devices("cpu" if name == "cpu" else "gpu")[0]
    except RuntimeError as error:
        if name != "auto":
            raise AmissError(
                f"JAX finds no {name.upper()}. Use device='auto', or install amiss[cuda] on a machine with a GPU."
            ) from error
        return jax.devices("cpu")[0]
