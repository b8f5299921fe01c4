import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wearflow.errors import InputError
from wearflow.recordings.photo import (
    MAX_PHOTO_BYTES,
    decode_photo,
    encode_png,
    photo_from_array,
    read_photo,
    upright_size,
)

COLOUR = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (64, 48))
GREY = COLOUR[..., 1].copy()
MASK = GREY > 150


def by_opencv(array, suffix=".png"):
    return cv2.imencode(suffix, array)[1].tobytes()


def by_pillow(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def with_palette(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    return image


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


FILES = {
    **{suffix: by_opencv(COLOUR, suffix) for suffix in (".png", ".jpg", ".tif", ".bmp")},
    **{f"16{suffix}": by_opencv(COLOUR * np.uint16(257), suffix) for suffix in (".png", ".tif")},
    "raw tiff": by_pillow(COLOUR, "TIFF"),
}


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp"])
def test_lossless_forms_give_one_photo(suffix):
    opaque = np.full_like(GREY, 255)
    for stored, photo in [
        (GREY, GREY),
        (np.dstack([GREY] * 3), GREY),
        (COLOUR, COLOUR),
        (np.dstack([COLOUR, opaque]), COLOUR),
    ]:
        np.testing.assert_array_equal(decode_photo(by_opencv(stored, suffix)), photo, strict=True)


def test_palette_grey_with_alpha_and_big_endian():
    for data in [
        by_pillow(with_palette(255 - GREY, np.repeat(np.arange(255, -1, -1), 3).tolist())),
        by_pillow(np.dstack([GREY, GREY[::-1]])),
        by_pillow((GREY * np.uint16(16)).astype(">u2"), "TIFF"),
        encode_png(GREY),
    ]:
        np.testing.assert_array_equal(decode_photo(data), GREY, strict=True)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("photo", [GREY, COLOUR])
def test_any_depth_in_a_16_bit_file(photo, bits, suffix):
    for deep in (photo.astype(np.uint16) << (bits - 8), np.rint(photo * ((2**bits - 1) / 255))):
        np.testing.assert_array_equal(decode_photo(by_opencv(deep.astype(np.uint16), suffix)), photo)


@pytest.mark.parametrize(("offset", "noise"), [(0, 3), (100, 20), (800, 40), (0, 250), (2000, 300)])
def test_a_black_16_bit_frame_stays_black(offset, noise):
    frame = np.random.default_rng(0).normal(offset, noise, (240, 320)).clip(0).astype(np.uint16)
    assert decode_photo(by_opencv(frame)).max() < 16


def test_a_white_12_bit_frame_stays_white():
    assert decode_photo(by_opencv(np.full((32, 32), 4095, np.uint16))).min() == 255


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(tmp_path, kind, orientation, turns):
    exif = Image.Exif()
    exif[274] = orientation
    (path := tmp_path / "photo").write_bytes(
        by_pillow(np.rot90(GREY, turns), kind, exif=exif, quality=100)
        if kind == "JPEG"
        else by_pillow(np.rot90(GREY, turns), kind, exif=exif)
    )
    np.testing.assert_allclose(read_photo(path), GREY, atol=3 if kind == "JPEG" else 0)
    assert upright_size(path) == GREY.shape


def test_exif_rotation_of_16_bit_colour():
    exif = Image.Exif()
    exif[274] = 6
    data = by_opencv(np.rot90(COLOUR) * np.uint16(16))
    data = data[:33] + png_chunk(b"eXIf", exif.tobytes()[6:]) + data[33:]
    np.testing.assert_array_equal(decode_photo(data), COLOUR)


@pytest.mark.parametrize("form", FILES)
def test_truncated_files_are_refused_quietly(form, capfd):
    data = FILES[form]
    for length in [0, 5, *range(30, len(data) - 30, len(data) // 25), *range(len(data) - 30, len(data))]:
        try:
            photo = decode_photo(data[:length])
        except InputError as error:
            assert "truncated" in str(error) or "empty" in str(error)
        else:  # only what follows the pixels was lost
            np.testing.assert_array_equal(photo, decode_photo(data))
    assert capfd.readouterr().err == ""


@given(st.sampled_from(list(FILES)), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_damage_gives_a_photo_or_an_input_error(form, at, junk):
    data = FILES[form]
    try:
        photo = decode_photo(data[:at] + junk + data[at + len(junk) :])
    except InputError:
        return
    assert photo.dtype == np.uint8 and photo.shape[2:] in [(), (3,)]


@pytest.mark.parametrize("side", [8200, 10_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side, recwarn):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    with pytest.raises(InputError, match="more than 64 megapixels"):
        decode_photo(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b""))
    assert not recwarn


def test_refusals_name_the_file(tmp_path):
    (tmp_path / "tiny.png").write_bytes(encode_png(GREY[:15]))
    (tmp_path / "text.png").write_text("not a picture")
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(MAX_PHOTO_BYTES + 1)
    for name, cause in {"tiny": "64 × 15", "text": "not a PNG", "huge": "100 MB", "gone": "No such"}.items():
        with pytest.raises(InputError, match=f"{name}.png: .*{cause}"):
            read_photo(tmp_path / f"{name}.png")


def test_an_array_is_taken_as_grey_or_rgb():
    rgb = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    for array in (
        rgb,
        rgb / 255,
        rgb.astype(np.uint16) * 257,
        np.dstack([rgb, rgb[..., 0]]),
        rgb.astype(int),
    ):
        np.testing.assert_array_equal(photo_from_array(array), rgb[..., ::-1], strict=True)
    np.testing.assert_array_equal(photo_from_array(rgb[..., [0, 0, 0]]), rgb[..., 0], strict=True)
    for bad in (rgb[0, 0], rgb[..., :2], rgb > 9, rgb * 1.0, rgb * np.nan, rgb[:9], rgb.astype(str)):
        with pytest.raises(InputError):
            photo_from_array(bad)
