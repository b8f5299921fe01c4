"""Fits the modes by counting, with no EM: wear readings say which state each training cut was in.

The paper leaves training to another. We join the readings by straight lines from 0 µm at cut 0, take the
running maximum, and bin it evenly. Cuts after a tool's last reading are not used. All modes share one grid,
or they could not be mixed, and short lives get fewer states, since a chain climbs one a cut. One tool has too
few cuts in a state, so covariances are shrunk towards the pooled variances, and are diagonal where there are
many features. A mode borrows the states that its tools never reached. Beyond five tools the modes are each
tool, all but each, and all; beyond fifteen, tools form groups.
"""

import difflib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.errors import InputError
from wearflow.hmm.interface import ToolHistory
from wearflow.hmm.paper.kernels import Flags, Floats, Ints
from wearflow.hmm.paper.methods import Method, parse_method
from wearflow.hmm.paper.model import PaperModel
from wearflow.hmm.paper.modes import MAX_Z_SCORE, Modes

STATES = 14
MAX_FULL_COVARIANCE_FEATURES = 32
_MAX_TOOLS_FOR_ALL_SUBSETS = 5
_MAX_GROUPS = 15  # which gives 31 modes, as five tools do
_MIN_VARIANCE = 1e-3  # of a z-score


@dataclass(frozen=True)
class _Life:
    """A tool's cuts up to its last reading, and its wear as a line that never falls."""

    cuts: Ints
    features: Floats
    knot_cuts: Ints
    knots_um: Floats

    @property
    def wear_um(self) -> Floats:
        return np.interp(self.cuts, self.knot_cuts, self.knots_um)


def train(
    histories: Sequence[ToolHistory],
    method: str,
    features: Sequence[str],
    *,
    window: int = 13,
    delta: int | None = None,
    sigma: float | None = None,
    r: int | None = None,
) -> PaperModel:
    """Fits `method` on the columns `features`. Tools with no readings are left out."""
    settings = parse_method(method, window, delta, sigma, r)
    worst = _lives(histories, None)
    if not worst:
        raise InputError("no tool has a wear reading at or after one of its cuts; add readings to wear.csv")
    all_names = histories[0].feature_names
    columns = _columns(all_names, features)
    columns, centres, scales = _scaling(np.concatenate([life.features for life in worst]), columns)
    flutes = range(max(history.readings_um.shape[1] for history in histories))
    targets = [_lives(histories, flute) for flute in flutes] if settings.per_flute else [worst]
    banks = tuple(
        _fit(settings, lives, [(life.features[:, columns] - centres) / scales for life in lives])
        for lives in targets
        if lives
    )
    names = tuple(all_names[column] for column in columns)
    return PaperModel(settings, names, tuple(centres.tolist()), tuple(scales.tolist()), banks)


def _lives(histories: Sequence[ToolHistory], flute: int | None) -> list[_Life]:
    """The tools with readings of this flute, or of any for None."""
    lives = []
    for history in histories:
        if not len(history.reading_cuts) or (flute or 0) >= history.readings_um.shape[1]:
            continue
        wear_um = history.worst_um if flute is None else history.readings_um[:, flute]
        read = ~np.isnan(wear_um)
        knot_cuts, knots_um = history.reading_cuts[read], np.maximum.accumulate(wear_um[read])
        if not read.any() or not (known := history.cuts <= knot_cuts[-1]).any():
            continue
        if knot_cuts[0] > 0:  # a tool starts unworn
            knot_cuts, knots_um = np.insert(knot_cuts, 0, 0), np.insert(knots_um, 0, min(0.0, knots_um[0]))
        lives.append(_Life(history.cuts[known], history.features[known], knot_cuts, knots_um))
    return lives


def _columns(all_names: Sequence[str], features: Sequence[str]) -> Ints:
    places = {name: column for column, name in enumerate(all_names)}
    for name in features:
        if name not in places:
            nearest = ", ".join(difflib.get_close_matches(name, all_names, cutoff=0))
            raise InputError(f"the dataset has no feature {name!r}; the nearest names are {nearest}")
    return np.array([places[name] for name in dict.fromkeys(features)], np.int64)


def _scaling(rows: Floats, columns: Ints) -> tuple[Ints, Floats, Floats]:
    """The columns that vary, with their means and standard deviations."""
    columns = columns[np.fmax.reduce(rows[:, columns]) > np.fmin.reduce(rows[:, columns])]
    if not len(columns):
        raise InputError("none of the chosen features varies over the cuts with known wear; choose others")
    units = np.nanmax(np.abs(rows[:, columns]), axis=0)  # keeps the squares in range, whatever the unit
    scaled = rows[:, columns] / units
    return columns, np.nanmean(scaled, axis=0) * units, np.nanstd(scaled, axis=0) * units


def _fit(method: Method, lives: list[_Life], z_scores: list[Floats]) -> Modes:
    # The chain rises one state a cut at most, so a short life cannot cross 14.
    states = int(np.clip(np.median([life.cuts[-1] - life.cuts[0] + 1 for life in lives]), 2, STATES))
    wear_um = [life.wear_um for life in lives]
    low_um, high_um = min(wear[0] for wear in wear_um), max(wear[-1] for wear in wear_um)
    edges_um = np.linspace(low_um, max(high_um, low_um + 1.0), states + 1)
    labels = [np.searchsorted(edges_um[1:-1], wear, side="right") for wear in wear_um]

    seen = [~np.isnan(z).all(axis=1) for z in z_scores]
    rows = np.concatenate([z[kept] for z, kept in zip(z_scores, seen, strict=True)])
    # A cell is one tool's cuts in one state. Wear never falls, so the rows are in the order of their cells.
    cells = np.concatenate([tool * states + labels[tool][kept] for tool, kept in enumerate(seen)])
    bounds = np.searchsorted(cells, states * np.arange(len(lives))[:, None] + np.arange(states + 1))
    members = mode_members(len(lives)) if method.multimodal else np.ones((1, len(lives)), bool)
    filled, means, covariances = _gaussians(
        rows.clip(-MAX_Z_SCORE, MAX_Z_SCORE), cells % states, bounds, members
    )
    if method.hindsight != "snph":
        filled, bounds = np.empty((0, rows.shape[1])), np.zeros_like(bounds)
    stay = _stay_probabilities(lives, edges_um, members)
    return Modes(edges_um, stay, means, covariances, members, np.ascontiguousarray(filled), bounds)


def mode_members(tools: int) -> Flags:
    """Which tools each mode has, (modes, tools), from the smallest modes to the one with all."""
    if tools <= _MAX_TOOLS_FOR_ALL_SUBSETS:
        return np.array(sorted(itertools.product((True, False), repeat=tools), key=sum)[1:])
    groups = min(tools, _MAX_GROUPS)
    singles = np.arange(tools) % groups == np.arange(groups)[:, None]
    return np.vstack((singles, ~singles, np.ones(tools, bool)))


def _stay_probabilities(lives: list[_Life], edges_um: Floats, members: Flags) -> Floats:
    """From the cuts spent in each state. The wear line gives them even where cut numbers skip."""
    stays, exits = np.zeros((2, len(lives), len(edges_um) - 1))
    for tool, life in enumerate(lives):
        first, last = life.cuts[[0, -1]]
        first_um, last_um = life.wear_um[[0, -1]]
        crossings = np.interp(edges_um[1:-1], life.knots_um, life.knot_cuts).clip(first, last)
        exits[tool, :-1] = (first_um < edges_um[1:-1]) & (edges_um[1:-1] <= last_um)
        stays[tool] = np.maximum(np.diff(crossings, prepend=first, append=last) - exits[tool], 0)
    stays, exits = members @ stays, members @ exits
    stay = (stays + 1) / (stays + exits + 2)
    stay = np.where(stays + exits > 0, stay, stay[-1])  # the last mode has every tool
    stay[:, -1] = 1.0
    return stay


def _gaussians(rows: Floats, labels: Ints, bounds: Ints, members: Flags) -> tuple[Floats, Floats, Floats]:
    """The rows with their gaps filled, and each mode's means and covariances by state."""
    (tools, states), features = bounds[:, 1:].shape, rows.shape[1]
    known = ~np.isnan(rows)
    state_means = _state_means(rows, known, labels, states)
    residuals = np.where(known, rows - state_means[labels], 0.0)
    pooled = np.maximum((residuals**2).sum(axis=0) / np.maximum(known.sum(axis=0), 1), _MIN_VARIANCE)

    full = features <= MAX_FULL_COVARIANCE_FEATURES
    diagonal = np.eye(features) if full else np.ones(features)
    sums = np.zeros((tools, states, features))
    squares = np.zeros((tools, states, *diagonal.shape))
    for tool, state in np.argwhere(np.diff(bounds)):
        cell = slice(bounds[tool, state], bounds[tool, state + 1])
        block = residuals[cell]
        sums[tool, state] = block.sum(axis=0)
        # A gap sits at the mean, but must not make the state look tighter.
        gaps = diagonal * pooled * (~known[cell]).sum(axis=0)
        squares[tool, state] = (block.T @ block if full else (block**2).sum(axis=0)) + gaps

    counts, sums, squares = (
        np.tensordot(members.astype(float), x, 1) for x in (np.diff(bounds), sums, squares)
    )
    shifts = sums / np.maximum(counts, 1)[..., None]
    scatter = squares - (sums[..., :, None] * shifts[..., None, :] if full else sums * shifts)
    # One tool has too few cuts in a state to fix a covariance: add a pooled cut for each feature.
    divisors = (counts + features).reshape(counts.shape + (1,) * diagonal.ndim)
    covariances = (scatter + features * diagonal * pooled) / divisors + _MIN_VARIANCE * diagonal
    mode, state = np.nonzero(counts == 0)
    covariances[mode, state] = covariances[-1, state]
    return state_means[labels] + residuals, state_means + shifts, covariances


def _state_means(rows: Floats, known: Flags, labels: Ints, states: int) -> Floats:
    """Each feature's mean over all tools, (states, features), interpolated across states that lack it."""
    means = np.zeros((states, rows.shape[1]))
    for feature in np.flatnonzero(known.any(axis=0)):
        has = known[:, feature]
        counts = np.bincount(labels[has], minlength=states)
        sums = np.bincount(labels[has], rows[has, feature], states)
        visited = np.flatnonzero(counts)
        means[:, feature] = np.interp(np.arange(states), visited, sums[visited] / counts[visited])
    return means
