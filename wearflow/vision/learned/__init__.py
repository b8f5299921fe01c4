"""The default segmenter: boosted trees that find the worn region, then redraw it in close-up."""

from wearflow.vision.learned.segmenter import LearnedSegmenter
from wearflow.vision.learned.training import train

__all__ = ["LearnedSegmenter", "train"]
