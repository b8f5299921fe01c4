"""A DAQ of your own. Put your driver's calls where this one makes up a signal."""

import time

import numpy as np


class MyDaq:
    channels = ("vibration_g",)

    def __init__(self, rate_hz: float = 10_000) -> None:  # connect here; the arguments come from `options`
        self.rate_hz = rate_hz  # the device's true rate
        self._random = np.random.default_rng()

    def read(self) -> np.ndarray:  # a row a channel; raise to be connected again
        time.sleep(0.1)
        cutting = time.time() % 3 < 2
        return self._random.normal(0, 1.0 if cutting else 0.02, (1, round(self.rate_hz / 10)))

    def close(self) -> None:
        pass
