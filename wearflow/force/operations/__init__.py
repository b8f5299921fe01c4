"""A cut's operation, and what the cut is against that operation's reference. See docs/methods.md."""

from wearflow.force.operations.corrections import Correction, correct
from wearflow.force.operations.judging import Judgement, References, judge

__all__ = ["Correction", "Judgement", "References", "correct", "judge"]
