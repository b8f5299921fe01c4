"""Closes the gaps of an edge map, so that a fill cannot run through them."""

import cv2
import numpy as np
import scipy  # which loads scipy.spatial only when it is used

from wearflow.recordings.photo import Mask
from wearflow.vision.papers.microtool.lines import points_of

RING = np.array([[1, 2, 4], [128, 0, 8], [64, 32, 16]], np.float32)
ENDS = [1 << bit for bit in range(8)] + [1 << bit | 1 << (bit + 1) % 8 for bit in range(8)]
"""An edge ends where a pixel has one neighbour, or two that touch."""
GROWTH = (1.0, 1.5, 2.0)
"""Small gaps go first, as with the paper's 21, 31 and 41 pixels, so that the edges keep their shape."""
CANDIDATES = 6


def close_gaps(edges: Mask, gap_px: float) -> Mask:
    """Joins each loose end to the nearest end of another edge, or else to the main line above row 0."""
    closed = edges.astype(np.uint8)
    ends = points_of(edges)
    ring = cv2.filter2D(closed, -1, RING, borderType=cv2.BORDER_CONSTANT)
    ends = ends[np.isin(ring[ends[:, 1], ends[:, 0]], ENDS)]
    pieces = cv2.connectedComponents(closed)[1][ends[:, 1], ends[:, 0]]
    for growth in GROWTH:
        if len(ends) < 2:
            break
        distances, others = scipy.spatial.KDTree(ends).query(ends, k=range(1, min(CANDIDATES, len(ends)) + 1))
        allowed = (distances <= growth * gap_px) & (pieces[others] != pieces[:, None])
        joined = allowed.any(axis=1)
        partners = others[joined, allowed[joined].argmax(axis=1)]
        cv2.polylines(
            closed, list(np.stack([ends[joined], ends[partners]], axis=1).astype(np.int32)), False, (1,)
        )
        ends, pieces = ends[~joined], pieces[~joined]
    for column, row in ends[ends[:, 1] <= GROWTH[-1] * gap_px]:
        closed[:row, column] = 1
    return closed.view(bool)
