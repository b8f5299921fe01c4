"""The m2HMM paper's methods, for research and comparison. Equation numbers here are the paper's.

Wear is divided into 14 states. At each cut a tool stays in its state or moves up one, and each state has a
Gaussian over the cut's features. One such chain is a PSHMCO (eq 5). An m2HMM runs a chain, called a mode, for
each subset of the training tools, and weights the modes by their last few cuts. No estimate exceeds the top
state, which ends at the highest wear in training; `saturated` marks that case.

The paper has no interval. Ours is the 5-95% range of the mixed posterior. It ignores the differences between
tools, and is much too narrow on real ones. Each module says where else it departs from the paper.
"""

from wearflow.hmm.paper.methods import METHODS
from wearflow.hmm.paper.model import PaperModel, PaperState
from wearflow.hmm.paper.training import train

__all__ = ["METHODS", "PaperModel", "PaperState", "train"]
