"""Wear classes from a photo and its worn region: the insert paper's methods, and our default."""

from wearflow.vision.classify.classifier import WearClassifier, train
from wearflow.vision.classify.descriptors import METHODS, Descriptors

__all__ = ["METHODS", "Descriptors", "WearClassifier", "train"]
