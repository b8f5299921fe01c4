"""A cut's operation, and what the cut is against that operation's reference. See docs/methods.md.

An odd cut counts as work, and its signal is not used. A second cut that is as far off is a step, which is
measured and divided out, so that a changed gain is not wear. The wear during the few cuts that measure a step
or a new operation is not read, so the estimate can end some 10 to 20 µm low. Real wear that raises most
channels by over a fifth between two cuts is taken for a step, and a note names the cut.
"""

from wearflow.force.operations.corrections import Correction, correct
from wearflow.force.operations.judging import Judgement, References, judge

__all__ = ["Correction", "Judgement", "References", "correct", "judge"]
