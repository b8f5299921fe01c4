"""The m2HMM paper's methods. Equation numbers here are the paper's; docs/methods.md lists departures."""

from wearflow.hmm.paper.methods import METHODS
from wearflow.hmm.paper.model import PaperModel, PaperState
from wearflow.hmm.paper.training import train

__all__ = ["METHODS", "PaperModel", "PaperState", "train"]
