"""The default classifier: a wear class from a photo and its worn region.

Classes are ordered by the median size of their regions. A missed worn insert costs more than a false alarm,
so the most worn class is called from a lower probability, at some cost in accuracy. It learns from the
regions that the segmenter found while each photo was held out.
"""

from wearflow.vision.classify.classifier import WearClassifier, train

__all__ = ["WearClassifier", "train"]
