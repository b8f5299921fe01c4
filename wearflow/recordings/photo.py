"""Photos and masks from the bytes of PNG, JPEG, TIFF and BMP files.

Pillow decodes them: unlike OpenCV it gives the size before the pixels, and reports faults without printing.

EXIF rotation is applied, alpha is ignored, and a TIFF gives its first page. A 16-bit file does not say how
many bits the camera filled, so it is read at the least depth that holds its brightest pixel. A photo that
stays below a quarter of its range therefore comes out brighter than it was taken.
"""

import io
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from wearflow.errors import InputError

Photo = NDArray[np.uint8]
"""Upright, 8 bit: grey of shape (height, width), or BGR of shape (height, width, 3)."""

Mask = NDArray[np.bool_]
"""Of the photo's height and width; true where the tool is worn."""


PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
MAX_PHOTO_BYTES = 100_000_000
MAX_PHOTO_PIXELS = 64 * 2**20
MIN_SIDE_PX = 16

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP")
_PNG_DEPTH_AT = 24
_PNG_END = b"IEND\xaeB`\x82"
_TOO_MANY_PIXELS = f"the picture has more than {MAX_PHOTO_PIXELS >> 20} megapixels; crop it or scale it down"
_DAMAGED = "the picture is truncated or damaged; copy or save it again"

Pixels = TypeVar("Pixels")


@dataclass(frozen=True)
class MaskPixels:
    """A mask's picture, upright."""

    colours: NDArray[Any]
    """Grey or BGR, at the file's own depth."""
    indexes: NDArray[np.uint8] | None
    """Into its palette, if it has one."""
    painted: Mask | None
    """Where a transparent layer has paint."""


def decode_photo(data: bytes) -> Photo:
    """Upright and 8 bit. Alpha is ignored, and grey stored as colour comes back grey."""
    return _grey_if_colourless(_decode(data, lambda image, data: _eight_bits(_values(image, data))))


def photo_from_array(array: NDArray[Any]) -> Photo:
    """From grey, RGB or RGBA pixels: whole numbers of 8 or 16 bits, or fractions from 0 to 1."""
    values = np.asarray(array)
    if (
        values.ndim not in (2, 3)
        or values.shape[2:] not in ((), (3,), (4,))
        or values.dtype.kind not in "uif"
    ):
        raise InputError(
            f"a photo is an array of numbers with the shape (height, width) or (height, width, 3), "
            f"and this holds {values.dtype} with the shape {values.shape}"
        )
    _check_size(values.shape[1], values.shape[0])
    if values.dtype.kind == "f" and 0 <= values.min() <= values.max() <= 1:
        values = np.rint(values * 255).astype(np.uint8)
    return _grey_if_colourless(_eight_bits(values if values.ndim == 2 else values[..., 2::-1]))


def read_photo(path: Path) -> Photo:
    return _read(path, decode_photo)


def read_mask_pixels(path: Path) -> MaskPixels:
    return _read(path, lambda data: _decode(data, _mask_pixels))


def upright_size(path: Path) -> tuple[int, int]:
    """The height and width that `read_photo` would give, from the header alone."""
    return _read(path, lambda data: _decode(data, _upright_size))


def grey(photo: Photo) -> Photo:
    return photo if photo.ndim == 2 else np.asarray(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), np.uint8)


def encode_png(array: Photo | Mask) -> bytes:
    """A mask is written as 0 and 255."""
    pixels = array.astype(np.uint8) * np.uint8(255 if array.dtype == np.bool_ else 1)
    return cv2.imencode(".png", pixels)[1].tobytes()


def _read(path: Path, decode: Callable[[bytes], Pixels]) -> Pixels:
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_PHOTO_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _decode(data: bytes, extract: Callable[[Image.Image, bytes], Pixels]) -> Pixels:
    if not data:
        raise InputError("the file is empty; copy or save it again")
    if len(data) > MAX_PHOTO_BYTES:
        raise InputError(f"the file is larger than {MAX_PHOTO_BYTES // 10**6} MB; crop it or save it as PNG")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL\.")
            if data.startswith((b"II", b"MM")):  # of a TIFF whose directory is cut short, Pillow only warns
                warnings.filterwarnings("error", "Truncated File Read|Corrupt EXIF", module=r"PIL\.")
            with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
                _check_header(image, data)
                return extract(image, data)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise InputError(
            "the file is truncated, or not a PNG, JPEG, TIFF or BMP picture; save it again as one of these"
        ) from error
    except Exception as error:  # on damaged files the decoders raise errors of every kind
        raise InputError(_DAMAGED) from error


def _grey_if_colourless(pixels: Photo) -> Photo:
    if pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., at]) for at in (1, 2)):
        pixels = pixels[..., 0]
    return np.require(pixels, requirements=["C", "W"])


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PHOTO_PIXELS:
        raise InputError(_TOO_MANY_PIXELS)
    if min(width, height) < MIN_SIDE_PX:
        raise InputError(
            f"the picture is only {width} × {height} pixels; use one of at least {MIN_SIDE_PX} each way"
        )


def _check_header(image: Image.Image, data: bytes) -> None:
    _check_size(*image.size)
    # Left to find that the end is missing, libpng and libtiff would print their own complaints.
    if image.format == "PNG" and data.rfind(_PNG_END) < 0:
        raise InputError(_DAMAGED)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        tags = image.tag_v2
        starts = tags.get(TiffImagePlugin.STRIPOFFSETS) or tags[TiffImagePlugin.TILEOFFSETS]
        sizes = tags.get(TiffImagePlugin.STRIPBYTECOUNTS) or tags.get(TiffImagePlugin.TILEBYTECOUNTS, ())
        if any(start + size > len(data) for start, size in zip(starts, sizes, strict=False)):
            raise InputError(_DAMAGED)


def _upright_size(image: Image.Image, data: bytes) -> tuple[int, int]:
    # Pillow turns a TIFF's size itself. The base method spares a PNG the decoding of its pixels.
    turned = image.format != "TIFF" and Image.Image.getexif(image).get(274) in (5, 6, 7, 8)
    return (image.width, image.height) if turned else (image.height, image.width)


def _values(image: Image.Image, data: bytes) -> NDArray[Any]:
    """Upright grey or BGR, at the file's own depth."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        deep = 16 in image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, ())
    else:
        deep = image.format == "PNG" and data[_PNG_DEPTH_AT] == 16
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("L", "I", "F")) and len(image.getbands()) == 1:
        return np.asarray(image)
    if not deep:
        colour = image if image.mode == "RGB" else image.convert("RGB")
        return cv2.cvtColor(np.asarray(colour), cv2.COLOR_RGB2BGR)
    # Of 16-bit colour Pillow keeps the high byte only, which is too little of 12-bit data.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if values is None:
        raise InputError(_DAMAGED)
    return values


def _eight_bits(values: NDArray[Any]) -> Photo:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "f" or values.min() < 0 or values.max() >= 2**16:
        raise InputError("the pixels are not whole numbers of 8 or 16 bits; save the picture with such")
    values = values.astype(np.uint16)
    return (values >> (_used_bits(values) - 8)).astype(np.uint8)


def _used_bits(values: NDArray[np.uint16]) -> int:
    """Cameras put 10, 12 or 14 bits into 16-bit files, and do not say so."""
    peak = int(values.max())
    low, high = values & 255, values >> 8
    if not low.any() or np.array_equal(low, high):  # widened from 8 bits
        return 16
    bits = next(bits for bits in (8, 10, 12, 14, 16) if peak < 2**bits)
    coarse = cv2.resize(values, (MIN_SIDE_PX, MIN_SIDE_PX), interpolation=cv2.INTER_AREA)
    # Small values with no picture in them are a black frame's offset and noise.
    blank = np.ptp(coarse, axis=(0, 1)).max() < 0.04 * 2**bits and coarse.max() < 0.98 * 2**bits
    return 16 if blank else bits


def _mask_pixels(image: Image.Image, data: bytes) -> MaskPixels:
    colours, painted = _values(image, data), None
    if image.has_transparency_data:
        opacity = np.asarray(image.convert("RGBA").getchannel("A"))
        painted = opacity > opacity.max() // 2
    return MaskPixels(colours, np.asarray(image) if image.mode == "P" else None, painted)


def list_photos(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the photos in it, since the Windows shell expands no wildcards."""
    photos = []
    for path in paths:
        inside = sorted(p for p in path.glob("[!.]*") if p.suffix.lower() in PHOTO_SUFFIXES)
        photos += inside or [path]
    return list(dict.fromkeys(photos))
