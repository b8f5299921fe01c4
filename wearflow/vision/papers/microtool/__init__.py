"""The micro-tool paper's method: an area of interest between two lines, then one of three segmenters."""

from wearflow.vision.papers.microtool.calibration import train
from wearflow.vision.papers.microtool.rig import METHODS
from wearflow.vision.papers.microtool.segmenter import RigSegmenter

__all__ = ["METHODS", "RigSegmenter", "train"]
