"""The default wear model: an m2HMM over several readings of the signals, hedged with the work done."""

from wearflow.hmm.default.model import DefaultModel, DefaultState
from wearflow.hmm.default.training import reference_cuts, train
from wearflow.hmm.default.tuning import Tuning

__all__ = ["DefaultModel", "DefaultState", "Tuning", "reference_cuts", "train"]
