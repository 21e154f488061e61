import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

# Full fastmath would let the compiler assume that NaN never occurs.
_SAFE_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}


@cache
def _fingerprint(file: Path) -> int:
    source = file.read_bytes()
    imported = re.findall(rb"^from amiss\.kernels\.(\w+) import", source, re.MULTILINE)
    callees = [_fingerprint(Path(__file__).with_name(f"{name.decode()}.py")) for name in imported]
    return zlib.crc32(source + repr(callees).encode())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, without the GIL, and keep the result on disk where a folder allows."""
    # numba names its cache after the function and would not notice a callee changing in another file.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename)):x}"
    options: dict[str, Any] = {"nogil": True, "fastmath": _SAFE_FASTMATH, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)
