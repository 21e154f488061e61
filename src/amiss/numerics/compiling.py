"""Compiles kernels with numba, and keeps the result on disk."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# Full fastmath would let the compiler assume that NaN never occurs.
_SAFE_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"nogil": True, "fastmath": _SAFE_FASTMATH, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _fingerprint(file: Path) -> int:
    source = file.read_bytes()
    imported = re.findall(rb"^from amiss\.numerics\.(kernels|simd)\.(\w+) import", source, re.MULTILINE)
    callees = [
        _fingerprint(Path(__file__).parent / f"{folder.decode()}/{name.decode()}.py") for folder, name in imported
    ]
    return zlib.crc32(source + repr(callees).encode())


class _QuickCache(FunctionCache):
    """numba readies its whole compiler, SciPy included, before loading code that is compiled already.

    That takes a third of a second, and loading needs only its memory manager.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except OSError:  # another process is using the cache
            return super().load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, without the GIL, and keep the result on disk where a folder allows."""
    # numba names its cache after the function and would not notice a callee changing in another file.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename)):x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = _QuickCache(function)
    return compiled


def part(function: Callable[..., Any]) -> Any:
    """A piece that only kernels call, and that makes no arrays. It is compiled into them, and costs no call."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous view. numba would compile a kernel twice if it met both writable and read-only input."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
