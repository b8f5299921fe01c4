"""The default wear model: an m2HMM over several readings of the signals, hedged with the work done.

There are five modes of evidence. The counter is the training tools' mean wear after this much work, and suits
tools that wear alike. The wear law is a power of the work, and suits lives that differ with the conditions.
The health index suits few training tools, and wear beyond theirs. Trees on the features' changes suit signals
that do not rise in step with wear, and trees on their levels a tool that is worn from the start.

The index and each kind of trees feed their own chains, which can only wear on. Half of the chains follow the
counter and half the law, each at its own rate. Those that foresaw the recent cuts best get the most weight,
and give the forecast behind the remaining life. A feature's name plays no part.

A missing feature widens the interval. Signals at a level unlike the training tools' are read only by their
change, and those very far off not at all, since a dead sensor would show no wear. The law is followed only a
little past the conditions of training. Estimates are not forced to rise.
"""

from wearflow.hmm.default.model import DefaultModel, DefaultState
from wearflow.hmm.default.training import reference_cuts, train
from wearflow.hmm.default.tuning import Tuning

__all__ = ["DefaultModel", "DefaultState", "Tuning", "reference_cuts", "train"]
