"""The default segmenter: boosted trees find the worn region, and with a small U-Net redraw it in close-up."""

from wearflow.vision.learned.segmenter import LearnedSegmenter
from wearflow.vision.learned.training import train, train_and_try

__all__ = ["LearnedSegmenter", "train", "train_and_try"]
