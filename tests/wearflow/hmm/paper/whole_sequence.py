"""The paper's equations, written plainly: every cut starts again from the whole sequence, or the window."""

import numpy as np
from scipy.special import log_softmax, logsumexp
from scipy.stats import multivariate_normal


def log_matrices(stay):
    with np.errstate(divide="ignore"):
        return np.log([np.diag(p) + np.diag(1 - p[:-1], 1) for p in stay])


def log_emissions(modes, z):
    """(T, M, S); a row of NaN is an unseen cut."""
    result = np.zeros((len(z), *modes.stay.shape))
    for known in np.unique(~np.isnan(z), axis=0):
        rows = (~np.isnan(z) == known).all(axis=1)
        for m, s in np.ndindex(modes.stay.shape) if known.any() else ():
            covariance = modes.covariances[m, s]
            covariance = (covariance if covariance.ndim == 2 else np.diag(covariance))[np.ix_(known, known)]
            result[rows, m, s] = multivariate_normal(modes.means[m, s, known], covariance).logpdf(
                z[rows][:, known]
            )
    return result


def infer(log_prior, log_a, log_b):
    """Eqs 1, 7 and 8: the log forward vectors and smoothed posteriors (T, M, S), and Viterbi paths (T, M)."""
    alpha, beta, delta, pointers = (
        [log_prior + log_b[0]],
        [np.zeros_like(log_prior)],
        log_prior + log_b[0],
        [],
    )
    for t in range(1, len(log_b)):
        alpha.append(np.logaddexp.reduce(alpha[-1][:, :, None] + log_a, axis=1) + log_b[t])
        beta.insert(0, np.logaddexp.reduce(log_a + (log_b[-t] + beta[0])[:, None, :], axis=2))
        pointers.append((delta[:, :, None] + log_a).argmax(axis=1))
        delta = (delta[:, :, None] + log_a).max(axis=1) + log_b[t]
    path = [delta.argmax(axis=1)]
    for pointer in reversed(pointers):
        path.insert(0, pointer[np.arange(len(log_a)), path[0]])
    return np.array(alpha), log_softmax(np.add(alpha, beta), axis=2), np.array(path)


def aligned_distance(a, b):
    """Eq 14."""
    short, long = sorted((a, b), key=len)
    offsets = range(len(long) - len(short) + 1)
    return min(np.sqrt(np.nansum((long[i : i + len(short)] - short) ** 2)) for i in offsets)


def alignment_score(exemplars, bounds, z, path):
    """Eq 15, for the one training tool that has these `bounds`."""
    pairs = [(exemplars[bounds[h] : bounds[h + 1]], z[path == h]) for h in set(path)]
    pairs = [(a, b) for a, b in pairs if len(a)]
    return (
        sum(min(map(len, pair)) for pair in pairs) / sum(aligned_distance(*p) for p in pairs) if pairs else 0
    )


def weights(method, modes, z, gamma, paths):
    on_path = np.take_along_axis(gamma, paths[..., None], axis=2)[..., 0]
    w = np.zeros(len(modes.stay))
    if method.hindsight == "bh":
        w = on_path[-method.delta :].sum(axis=0)
    elif method.hindsight == "dh":
        w = np.exp(-((np.arange(len(z))[::-1] / method.sigma) ** 2) / 2) @ on_path
    elif method.hindsight == "snph":
        last = [t for t in range(len(z))[-method.r :] if not np.isnan(z[t]).all()]
        for m, members in enumerate(modes.members):
            w[m] = max(
                alignment_score(modes.exemplars, b, z[last], paths[last, m]) for b in modes.bounds[members]
            )
    return w / w.sum() if w.any() else np.full(len(w), 1 / len(w))


def estimates_um(method, modes, z, at):
    """The estimate at each of the rows `at` of `z`, which has a row for every cut number."""
    log_a, log_b = log_matrices(modes.stay), log_emissions(modes, z)
    uniform = log_prior = np.zeros(modes.stay.shape)
    alpha = infer(uniform, log_a, log_b)[0]
    results = []
    for t in at:
        first = max(t + 1 - method.window, 0) if method.windowed else 0
        if first and not method.printed:
            log_prior = logsumexp(alpha[first - 1][:, :, None] + log_a, axis=1)
        _, log_gamma, paths = infer(log_prior, log_a, log_b[first : t + 1])
        gamma = np.exp(log_gamma)
        w = weights(method, modes, z[first : t + 1], gamma, paths)
        outputs_um = gamma[-1] @ modes.levels_um
        results.append(outputs_um[w > w.max() - 1e-9][-1] if method.hard else w @ outputs_um)
        if method.printed and t + 1 >= method.window:
            log_prior = uniform + logsumexp(log_gamma[0][w > 0], axis=0, b=w[w > 0, None])
    return results
