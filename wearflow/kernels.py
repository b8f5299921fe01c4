"""How the project's numba kernels are compiled and loaded."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, less its import of the whole compiler and of scipy.linalg before the first load.

    That is a fifth of a short command, and code that is already compiled needs only numba's runtime.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, cached on disk and free of the GIL. Write `@kernel`, or `@kernel(fastmath=...)`.

    A kernel may not use dicts or sets: the symbols for hashing are defined only by the compiler's import.
    Loading one that uses an array's `sum`, `max` and the like imports scipy.linalg, so use `sum` and `max`.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = njit(function, nogil=True, **options)
    compiled._cache = _QuickCache(function)
    return compiled
