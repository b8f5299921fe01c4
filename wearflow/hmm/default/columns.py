"""Statistics of each column of a table with gaps. `share` weights the rows and sums to one."""

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.arrays import Floats


def spread_rows(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def even(count: int) -> Floats:
    return np.full(count, 1 / count)


def median(rows: Floats) -> Floats:
    """Of each column's numbers, and NaN if it has none; far quicker on few rows than `np.nanmedian`."""
    ordered = np.sort(rows, axis=0)
    count = (rows == rows).sum(axis=0)
    columns = np.arange(rows.shape[1])
    return (ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2


def centred(x: Floats, share: Floats) -> Floats:
    """Each column less its mean, and zero where it has no number."""
    known = x == x
    mean = share @ np.where(known, x, 0.0) / np.maximum(share @ known, 1e-12)
    return np.where(known, x - mean, 0.0)


def correlation(x: Floats, y: Floats, share: Floats) -> Floats:
    """Gaps lower it, and a constant has none."""
    varies = (np.fmax.reduce(x) > np.fmin.reduce(x)) & (np.ptp(y) > 0)
    x, y = centred(x, share), y - share @ y
    scale = np.sqrt((share @ x**2) * (share @ y**2))
    return np.divide((share * y) @ x, scale, out=np.zeros(x.shape[1]), where=varies & (scale > 0))


def slope(x: Floats, y: Floats, share: Floats) -> Floats:
    """How much each column rises for one unit of `y`, over the rows where it has a number."""
    along = centred(np.where(x == x, y[:, None], np.nan), share)
    return share @ (centred(x, share) * along) / (share @ along**2 + 1e-9)
