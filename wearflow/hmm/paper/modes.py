"""A bank of PSHMCOs on one grid of wear states: their parameters, and what follows from these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearflow.hmm.arrays import check_array
from wearflow.hmm.paper.kernels import Flags, Floats, Ints, log_gaussians

MAX_Z_SCORE = 1e4
"""Features are clipped here, which keeps every log density finite."""


@dataclass(frozen=True, eq=False)
class Modes:
    """Shapes: M modes, S states, F features, Q training tools. Features are z-scores."""

    edges_um: Floats
    """The states' borders, (S + 1,)."""
    stay: Floats
    """The chance of staying in each state for another cut, (M, S). The top state's is 1."""
    means: Floats
    """(M, S, F)"""
    covariances: Floats
    """(M, S, F, F), or only their diagonals, (M, S, F)."""
    members: Flags
    """Which tools each mode learned from, (M, Q)."""
    exemplars: Floats
    """The training cuts, (rows, F). Only the semi-nonparametric hindsight keeps any."""
    bounds: Ints
    """Each tool's first row of `exemplars` in each state, then its end, (Q, S + 1)."""

    def __post_init__(self) -> None:
        """Raises ValueError for anything that would take a kernel out of bounds or give no number."""
        count, states, features = check_array("means", self.means, (None, None, None))
        tools, _ = check_array("bounds", self.bounds, (None, states + 1), low=0, dtype=np.int64)
        rows, _ = check_array("exemplars", self.exemplars, (None, features))
        check_array("edges_um", self.edges_um, (states + 1,))
        check_array("stay", self.stay, (count, states))
        check_array("members", self.members, (count, tools), dtype=np.bool_)
        full = self.covariances.ndim > 3
        check_array("covariances", self.covariances, (*self.means.shape, *[features] * full))
        if not count or not states or (np.diff(self.edges_um) <= 0).any():
            raise ValueError("there are no rising wear states")
        if not ((self.stay > 0) & (self.stay <= 1)).all() or (self.stay[:, -1] != 1).any():
            raise ValueError("stay does not hold the probabilities of a chain that ends in its top state")
        if (np.diff(self.bounds, prepend=0, append=rows) < 0).any():
            raise ValueError("bounds points outside exemplars")
        if ((np.linalg.eigvalsh(self.covariances) if full else self.covariances) < 1e-12).any():
            raise ValueError("covariances are not positive definite")

    @cached_property
    def levels_um(self) -> Floats:
        return (self.edges_um[:-1] + self.edges_um[1:]) / 2

    @cached_property
    def log_transitions(self) -> tuple[Floats, Floats]:
        """Of staying, and of advancing."""
        with np.errstate(divide="ignore"):
            return np.log(self.stay), np.log1p(-self.stay)

    def log_emissions(self, rows: Floats) -> Floats:
        """The log density of each cut in each mode and state, (T, M, S). A NaN is marginalised out."""
        known = rows == rows
        if self.covariances.ndim == 3:
            return np.array([self._independent(z[has], has) for z, has in zip(rows, known, strict=True)])
        if known.all():
            return log_gaussians(rows, *self._gaussians).reshape(len(rows), *self.stay.shape)
        densities = np.zeros((len(rows), self.stay.size))
        for has in np.unique(known[known.any(axis=1)], axis=0):
            alike = (known == has).all(axis=1)
            marginals = self._gaussians if has.all() else self._marginals(has)
            densities[alike] = log_gaussians(np.ascontiguousarray(rows[alike][:, has]), *marginals)
        return densities.reshape(len(rows), *self.stay.shape)

    def _independent(self, z: Floats, has: Flags) -> Floats:
        variances = self.covariances[..., has]
        return -0.5 * ((z - self.means[..., has]) ** 2 / variances + np.log(2 * np.pi * variances)).sum(
            axis=-1
        )

    def _marginals(self, has: Flags) -> tuple[Floats, Floats, Floats]:
        return _pack(self.means[..., has], self.covariances[..., has, :][..., has])

    @cached_property
    def _gaussians(self) -> tuple[Floats, Floats, Floats]:
        return _pack(self.means, self.covariances)


def _pack(means: Floats, covariances: Floats) -> tuple[Floats, Floats, Floats]:
    """Gaussians in the layout of `log_gaussians`."""
    count, features = means.shape[0] * means.shape[1], means.shape[2]
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances.reshape(count, features, features)))
    log_peaks = np.log(np.diagonal(whiteners, axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1)
    rows, columns = np.tril_indices(features)
    return means.reshape(count, features).T.copy(), whiteners[:, rows, columns].T.copy(), log_peaks
