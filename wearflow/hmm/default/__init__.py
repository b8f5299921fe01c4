"""The default wear model: an m2HMM over a health index, hedged with the cut counter."""

from wearflow.hmm.default.model import DefaultModel, DefaultState
from wearflow.hmm.default.training import train

__all__ = ["DefaultModel", "DefaultState", "train"]
