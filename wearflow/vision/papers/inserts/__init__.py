"""The insert paper's classifiers: descriptors of the worn region's shape and contour, and their fusions."""

from wearflow.vision.papers.inserts.classifier import PaperClassifier, train
from wearflow.vision.papers.inserts.descriptors import METHODS

__all__ = ["METHODS", "PaperClassifier", "train"]
