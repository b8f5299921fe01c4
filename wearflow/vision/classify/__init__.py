"""The default classifier: a wear class from a photo and its worn region."""

from wearflow.vision.classify.classifier import WearClassifier, train

__all__ = ["WearClassifier", "train"]
