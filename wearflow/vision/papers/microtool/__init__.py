"""The micro-tool paper's method: an area of interest between two lines, then one of three segmenters.

A Hough transform finds the cutting edge and the flank's far border. The flank is smoothed along its grinding
marks, and Canny edges, k-means or Otsu's thresholds pick the wear, from a strip just inside the edge.

We depart from the paper as follows. Angles are calibrated, so that any direction works. The edge is the
outermost strong peak, as the wear's inner border is often the stronger line. The area is a convex hull, which
cannot leak through a gap as a fill can. The reference is a strip, as one pixel is fragile, and several
classes may be worn, as wide wear spans several. A mask may be empty, for new tools. Calibration may level the
light, or work on the departure from the unworn flank, against reflections.

Only one region is found, reliably within the first three quarters of the flank's depth. Wear much thinner
than any that was marked can pass for none, and a reflection that comes and goes is taken for wear.
"""

from wearflow.vision.papers.microtool.calibration import train
from wearflow.vision.papers.microtool.rig import METHODS
from wearflow.vision.papers.microtool.segmenter import RigSegmenter

__all__ = ["METHODS", "RigSegmenter", "train"]
