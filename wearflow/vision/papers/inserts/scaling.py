"""Scaling each value to 0–1, or areas would swamp ratios, and weighing it by what it says of the class."""

import numpy as np

from wearflow.vision.interface import Labels, Matrix, Vector


def value_range(rows: Matrix) -> tuple[Vector, Vector]:
    """Each column's least value and span. A column that varies only by rounding gets a span of 1."""
    span = np.ptp(rows, axis=0)
    return rows.min(axis=0), np.where(span > 1e-9, span, 1.0)


def to_unit(rows: Matrix, low: Vector, span: Vector) -> Matrix:
    return np.clip((rows - low) / span, 0, 1)


def emphasis_of(unit: Matrix, labels: Labels) -> Vector:
    """Each column's squared correlation with the class, with a mean of 1. Most contour values are noise."""
    columns, wear = unit - unit.mean(axis=0), labels - labels.mean()
    explained = (wear @ columns) ** 2 / ((columns**2).sum(axis=0) * (wear @ wear) + 1e-12) + 1e-3
    return explained / explained.mean()
