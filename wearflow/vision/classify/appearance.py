"""What the default classifier sees. Nothing here depends on the photo's size, direction or exposure."""

import cv2
import numpy as np

from wearflow.vision.classify.regions import Vector
from wearflow.vision.interface import Mask, Photo


def appearance(photo: Photo, mask: Mask) -> Vector:
    side = max(mask.shape)
    depth = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)
    return np.sqrt([mask.sum() / side**2, depth.max() / side])
