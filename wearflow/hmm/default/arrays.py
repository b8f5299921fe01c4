"""The array type of the model's parts."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
