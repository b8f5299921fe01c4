"""The micro-tool paper's method: an area of interest between two lines, then one of three segmenters."""

from wearflow.vision.microtool.calibration import train
from wearflow.vision.microtool.rig import METHODS
from wearflow.vision.microtool.segmenter import RigSegmenter

__all__ = ["METHODS", "RigSegmenter", "train"]
