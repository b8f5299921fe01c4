import cv2
import numpy as np
import pytest

from connectors.cameras.pixel_formats import buffer_png, parse_format
from wearflow.errors import InputError

ORDERS = {"Mono": "G", "RGB": "RGB", "BGR": "BGR", "RGBa": "RGBa", "BGRa": "BGRa"}
MOSAICS = {"BayerRG": "RGGB", "BayerGR": "GRBG", "BayerGB": "GBRG", "BayerBG": "BGGR"}


@pytest.mark.parametrize("padding", [0, 2])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("layout", [*ORDERS, *MOSAICS])
def test_colours_and_every_bit_survive(layout, bits, padding):
    level = {"R": 2**bits - 1, "G": 2 ** (bits - 1) + 1, "B": 3, "a": 0}
    if layout in ORDERS:
        rows = np.tile([level[colour] for colour in ORDERS[layout]], (16, 20))
    else:
        rows = np.tile(np.reshape([level[colour] for colour in MOSAICS[layout]], (2, 2)), (8, 10))
    values = np.pad(rows, ((0, 0), (0, padding))).astype(np.uint8 if bits == 8 else np.uint16).ravel()
    png = buffer_png(values, f"{layout}{bits}", 16, 20)
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    scale = 1 if bits == 8 else 2 ** (16 - bits)
    assert pixels.shape[:2] == (16, 20)
    assert (pixels == [level[colour] * scale for colour in ("G" if layout == "Mono" else "BGR")]).all()


@pytest.mark.parametrize("name", ["Mono12p", "Mono12Packed", "Mono8s", "YUV422_8", "RGB8_Planar"])
def test_other_formats_are_refused(name):
    with pytest.raises(InputError, match=f"{name} .* set PixelFormat"):
        parse_format(name)
