"""Values that stand until the next one."""

import numpy as np
from numpy.typing import NDArray


def held(values: NDArray[np.float64], known: NDArray[np.bool_], before: float) -> NDArray[np.float64]:
    """At each place, the last value that was `known`, or `before` until there is one."""
    last = np.maximum.accumulate(np.where(known, np.arange(len(values)), -1))
    return np.where(last < 0, before, values[last])
