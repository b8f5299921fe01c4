"""The insert paper's classifiers: descriptors of the worn region's shape and contour, and their fusions.

They follow García-Ordás, Alegre, González-Castro and Alaiz-Rodríguez, "Combining shape and contour features
to improve tool wear monitoring in milling processes", and see only the region. ShapeFeat is in pixels, so the
camera's scale must stay fixed. Bag of contour fragments, a baseline that the paper beats, is left out.

The paper only outlines its contour descriptors, so ours are in their style. It gives no graph for
co-transduction; ours has a Gaussian affinity, and passes one neighbour a round. Separate patches count as one
region, and a photo has one class, which its complete and incomplete regions share. The SVM's cost and
probabilities are tuned on training tools left out.
"""

from wearflow.vision.papers.inserts.classifier import PaperClassifier, train
from wearflow.vision.papers.inserts.descriptors import METHODS

__all__ = ["METHODS", "PaperClassifier", "train"]
