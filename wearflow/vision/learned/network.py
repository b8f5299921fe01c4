"""A small perceptron on the same features as the trees. The two err differently, so their mean beats both."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearflow.vision.learned.trees import Floats

_UNITS = (64, 32)
_EPOCHS = 7


@dataclass(frozen=True)
class Network:
    """The last row of each layer is its bias."""

    median: Floats
    deviation: Floats
    first: Floats
    second: Floats
    last: Floats

    def log_odds(self, features: Floats) -> Floats:
        signal = _standardised(features.T, self.median, self.deviation)
        for layer in (self.first, self.second):
            signal = signal @ layer[:-1]
            signal += layer[-1]
            signal.clip(0, np.inf, out=signal)  # four times as fast as `maximum`
        return signal @ self.last[:-1, 0] + self.last[-1]

    def check(self, feature_count: int) -> None:
        layers = [(m + 1, n) for m, n in zip((feature_count, *_UNITS), (*_UNITS, 1), strict=True)]
        for array, shape in zip(vars(self).values(), [(feature_count,)] * 2 + layers, strict=True):
            if array.shape != shape or array.dtype != np.float32 or not np.isfinite(array).all():
                raise ValueError("the segmenter's network has the wrong shape or type, or is not finite")
        if self.deviation.min() <= 0:
            raise ValueError("the segmenter's network has a scale that is not positive")


def fit_network(rows: Floats, worn: NDArray[np.bool_], seed: int) -> Network:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    # Stopping early is meant: it keeps the network from learning single photos.
    warnings.filterwarnings("ignore", f".*Maximum iterations \\({_EPOCHS}\\)", ConvergenceWarning)
    low, median, high = np.quantile(rows[::11], (0.3, 0.5, 0.7), axis=0).astype(np.float32)
    deviation = high - low + 0.05 * rows.std(axis=0) + np.float32(1e-4)
    # Shuffled once, since scikit-learn takes nearly as long to pick out a batch as to learn from it.
    order = np.random.default_rng(seed).permutation(len(rows))
    fitted = MLPClassifier(
        _UNITS,
        alpha=0.05,
        batch_size=256,
        learning_rate_init=2e-3,
        max_iter=_EPOCHS,
        shuffle=False,
        random_state=seed,
    ).fit(_standardised(rows[order], median, deviation), worn[order])
    return Network(median, deviation, *map(np.vstack, zip(fitted.coefs_, fitted.intercepts_, strict=True)))


def _standardised(rows: Floats, median: Floats, deviation: Floats) -> Floats:
    """Compressed, or the tool's outline would drown the faint marks of wear."""
    scaled = rows - median
    scaled /= deviation
    return np.arcsinh(scaled, out=scaled)
