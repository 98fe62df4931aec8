"""How kernels are compiled and cached, and for which processor."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import get_host_cpu_features

from senmon.files import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's own setting comes first, so that NUMBA_CPU_FEATURES selects another processor's code on this one.
_config: Any = numba.config  # its settings are made at run time
_listed = get_host_cpu_features() if _config.CPU_FEATURES is None else _config.CPU_FEATURES
FEATURES = frozenset(feature[1:] for feature in _listed.split(",") if feature.startswith("+"))

# Numba notices a change only in a kernel's own file, not in the files whose functions it inlines.
_sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_CACHE = cache_folder() / "kernels" / hashlib.sha256(_sources).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is kept on disk for the next process."""
    usual, _config.CACHE_DIR = _config.CACHE_DIR, str(_CACHE)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        _config.CACHE_DIR = usual


def inline(function: Function) -> Function:
    """Compile a part of a kernel. It is always inlined, so that constant arguments remove its branches."""
    # Without the runtime (_nrt) it cannot allocate, and so it counts no references to its arrays.
    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
