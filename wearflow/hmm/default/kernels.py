"""The default model's array-only loops. They check no bounds: the types that call them have done so.

Shapes: T cuts, R readings, M regimes, S states, F features.
"""

import math

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.arrays import Floats
from wearflow.kernels import kernel

Indices = NDArray[np.int32]


@kernel
def advance(beliefs: Floats, mean_states: Floats, burstiness: float) -> Floats:
    """Moves each of `beliefs` (R, M, S) up by a negative binomial number of states; the top state absorbs.

    `mean_states` (M,) is each regime's mean. Such steps add up, so one jump equals the steps that it skips.
    """
    readings, regimes, states = beliefs.shape
    moved = np.zeros_like(beliefs)
    for m in range(regimes):
        size = min(max(mean_states[m], 0.0), 4.0 * states) / burstiness
        chance = (1.0 + burstiness) ** -size
        for step in range(states - 1):
            for r in range(readings):
                source, target = beliefs[r, m], moved[r, m, step:]
                for s in range(states - 1 - step):
                    target[s] += chance * source[s]
            chance *= (size + step) / (step + 1.0) * burstiness / (1.0 + burstiness)
        for r in range(readings):
            moved[r, m, -1] = max(1.0 - sum(moved[r, m]), 0.0)
    return moved


@kernel
def forward(
    beliefs: Floats,
    scores: Floats,
    log_prior: Floats,
    mean_states: Floats,
    misses: Floats,
    looks: Floats,
    memory: Floats,
    burstiness: float,
    tail: float,
) -> tuple[Floats, Floats, Floats]:
    """Filters T cuts through a bank of chains for each reading, with soft switching between the regimes.

    `beliefs` (R, M, S) and the regimes' log evidence `scores` (R, M) are those before the first cut.
    At each cut, the chains advance by `mean_states` (T, M) and the scores fade by `memory` (T,). Then a
    Student t likelihood of `misses` (T, R, S), in units of the noise, counts `looks` (T, R) times.
    Returns the beliefs and scores after the last cut, and each bank's mean state at each cut, (T, R).
    """
    readings, regimes, states = beliefs.shape
    means, scores = np.zeros(looks.shape), scores.copy()
    for t in range(len(looks)):
        beliefs = advance(beliefs, mean_states[t], burstiness)
        for r in range(readings):
            power = -0.5 * (tail + 1.0) * looks[t, r]
            likelihood = np.maximum((1.0 + misses[t, r] ** 2 / tail) ** power, 1e-200)
            expected = np.zeros(regimes)
            for m in range(regimes):
                belief, evidence = beliefs[r, m], 0.0
                for s in range(states):
                    belief[s] *= likelihood[s]
                    evidence += belief[s]
                for s in range(states):
                    belief[s] /= evidence
                    expected[m] += s * belief[s]
                scores[r, m] = memory[t] * scores[r, m] + math.log(evidence)
            weights = np.exp(scores[r] + log_prior - max(scores[r] + log_prior))
            means[t, r] = sum(weights * expected) / sum(weights)
    return beliefs, scores, means


@kernel
def interpolate(knots: Floats, table: Floats, below: NDArray[np.intp], at: Floats) -> Floats:
    """A row of `table` for each of `at`, on the straight line from the knot `below` it to the next."""
    rows = np.empty((len(at), table.shape[1]))
    for t, k in enumerate(below):
        share = (at[t] - knots[k]) / (knots[k + 1] - knots[k])
        for column in range(table.shape[1]):
            rows[t, column] = table[k, column] + share * (table[k + 1, column] - table[k, column])
    return rows


@kernel
def smooth(mean: Floats, rows: Floats, gain: float) -> tuple[Floats, Floats]:
    """An exponential mean down `rows` (T, F) that passes over NaN. Gives the last mean, and all of them."""
    mean, smoothed = mean.copy(), rows.copy()
    for t in range(len(rows)):
        for f in range(len(mean)):
            x = rows[t, f]
            if x == x:
                mean[f] = smoothed[t, f] = mean[f] + gain * (x - mean[f]) if mean[f] == mean[f] else x
    return mean, smoothed


@kernel
def walk_trees(
    rows: Floats, roots: Indices, children: Indices, column: Indices, threshold: Floats, value: Floats
) -> Floats:
    """The trees' mean for each of `rows`. At a NaN, a walk goes both ways, as the training cuts did.

    A leaf's `column` is -1 and its `value` is its answer. A split's `value` is the share that went left.
    """
    totals = np.zeros(len(rows))
    nodes, shares = np.empty(len(column), np.int32), np.empty(len(column))
    for t in range(len(rows)):
        waiting = len(roots)
        nodes[:waiting], shares[:waiting] = roots, 1.0
        while waiting:
            waiting -= 1
            node, share = nodes[waiting], shares[waiting]
            while column[node] >= 0:
                x = rows[t, column[node]]
                if x != x:
                    nodes[waiting], shares[waiting] = children[node, 1], share * (1.0 - value[node])
                    waiting += 1
                    share *= value[node]
                node = children[node, 1 if x > threshold[node] else 0]
            totals[t] += share * value[node]
    return totals / max(len(roots), 1)
