"""A GenICam buffer as a PNG, by the names of the Pixel Format Naming Convention."""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError

# Only OpenCV's four-letter Bayer names agree with GenICam's; the short ones start at the second row.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "Mono": (1, None),
    "BGR": (3, None),
    "RGB": (3, cv2.COLOR_RGB2BGR),
    "BGRa": (4, cv2.COLOR_BGRA2BGR),
    "RGBa": (4, cv2.COLOR_RGBA2BGR),
    "BayerRG": (1, cv2.COLOR_BayerRGGB2BGR),
    "BayerGR": (1, cv2.COLOR_BayerGRBG2BGR),
    "BayerGB": (1, cv2.COLOR_BayerGBRG2BGR),
    "BayerBG": (1, cv2.COLOR_BayerBGGR2BGR),
}
# Older GigE cameras call plain RGB8 and BGR8 "Packed".
_NAME = re.compile(rf"({'|'.join(_LAYOUTS)})(8|10|12|14|16)(?:(?<=RGB8|BGR8)Packed)?")


def parse_format(name: str) -> tuple[str, int]:
    """The layout and the bits of one value."""
    match = _NAME.fullmatch(name)
    if not match:
        raise InputError(
            f"the camera's pixel format {name} is not supported; in `nodes`, set PixelFormat to an unpacked "
            "Mono, RGB, BGR or Bayer format, such as Mono8 or Mono12"
        )
    return match[1], int(match[2])


def buffer_png(values: NDArray[Any], pixel_format: str, height: int, width: int) -> bytes:
    """More than 8 bits are shifted to the top of 16, so that white is white."""
    layout, bits = parse_format(pixel_format)
    channels, conversion = _LAYOUTS[layout]
    # harvesters leaves the padding at the end of each row.
    pixels = values.reshape(height, -1)[:, : width * channels].reshape(height, width, channels)
    if bits > 8:
        pixels = pixels << np.uint16(16 - bits)
    if conversion is not None:
        pixels = cv2.cvtColor(pixels, conversion)
    return cv2.imencode(".png", pixels)[1].tobytes()
