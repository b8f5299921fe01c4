"""Scaling each value to 0–1, or areas would swamp ratios."""

import numpy as np

from wearflow.vision.interface import Matrix, Vector


def value_range(rows: Matrix) -> tuple[Vector, Vector]:
    """Each column's least value and span. A column that varies only by rounding gets a span of 1."""
    span = np.ptp(rows, axis=0)
    return rows.min(axis=0), np.where(span > 1e-9, span, 1.0)


def to_unit(rows: Matrix, low: Vector, span: Vector) -> Matrix:
    return np.clip((rows - low) / span, 0, 1)
