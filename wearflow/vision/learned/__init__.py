"""The default segmenter: boosted trees find the worn region, and with a small U-Net redraw it in close-up.

Two stages look at the whole photo, and two at close-ups laid along each likely region. Each averages boosted
trees and a small perceptron, on brightness relative to the photo's own, slopes and grain. Only the U-Net sees
colour, so wear that differs from the coating in hue alone is not found. The working size, the close-ups'
angle and zoom, the threshold and the rule for an empty mask all come from the user's photos. It uses no
pretrained weights, and the same photos give the same model on one machine.
"""

from wearflow.vision.learned.segmenter import LearnedSegmenter
from wearflow.vision.learned.training import train, train_and_try

__all__ = ["LearnedSegmenter", "train", "train_and_try"]
