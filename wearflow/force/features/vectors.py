"""What lets the kernels' loops run in SIMD lanes."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from wearflow.kernels import kernel

VECTOR_MATH = {"reassoc", "contract", "nsz"}
"""Lets sums run in lanes. Their order then depends on a loop's length, which chunking never changes."""
inner_loop = kernel(fastmath=VECTOR_MATH, forceinline=True)
"""For such sums in a kernel that another calls. As a call, it would run its own code in the process that
compiled it and the caller's copy in those that load it, and the two add in different orders."""
_CACHE_LINE_BYTES = 64


def _extreme(name: str) -> Any:
    """Of two float32, neither NaN. Python's `min` and `max` must mind NaN, so their loops take no lanes."""

    @intrinsic
    def extreme(_typing: Any, _first: Any, _second: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, pair: Any) -> Any:
            return builder.select(builder.fcmp_ordered(name, *pair, flags=flags), *pair, flags=flags)

        flags = ("nnan", "nsz")
        return types.float32(types.float32, types.float32), emit

    return extreme


lesser, greater = _extreme("<"), _extreme(">")


def aligned(shape: tuple[int, ...], dtype: type[np.floating[Any]]) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no load of a whole vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE_BYTES)
