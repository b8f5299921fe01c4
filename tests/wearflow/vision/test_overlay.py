from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.simulator.photos import render_microtool
from wearflow.vision.measure import measure_wear
from wearflow.vision.photos.overlay import EDGE, REGION, draw_overlay

TOOL = render_microtool(200, 1)
MEASURE = measure_wear(TOOL.photo, TOOL.mask)


def band(*caption):
    return draw_overlay(TOOL.photo, TOOL.mask, None, caption)[480:]


def count(picture, colour):
    return (np.abs(picture.astype(int) - colour).max(axis=2) < 50).sum()


def test_the_region_is_tinted_the_rest_dimmed_and_the_photo_left_alone():
    photo = np.dstack([TOOL.photo] * 3)
    shown = draw_overlay(photo, TOOL.mask, MEASURE, ["VB max 200 µm"])[:480]
    assert np.array_equal(photo[..., 2], TOOL.photo)
    blue, _, red = shown[TOOL.mask].mean(axis=0)
    assert red > blue + 40
    assert 0.75 < shown[:100, :300].mean() / photo[:100, :300].mean() < 0.95
    assert count(shown, REGION) > 100
    assert count(shown, EDGE) > 100


def test_an_unusable_photo_gets_only_its_caption():
    shown = draw_overlay(TOOL.photo, TOOL.mask, None, ["Blurred"], truth=TOOL.mask)
    assert np.array_equal(shown[:480], np.dstack([TOOL.photo] * 3))
    assert shown[480:].max() > 200


def test_the_true_outline_is_drawn_where_it_lies():
    truth = np.zeros_like(TOOL.mask)
    truth[20:60, 560:620] = True
    assert draw_overlay(TOOL.photo, TOOL.mask, MEASURE, [], truth=truth)[15:65, 555:625].max() > 200
    assert draw_overlay(TOOL.photo, TOOL.mask, MEASURE, [])[15:65, 555:625].max() < 200


@pytest.mark.parametrize(
    ("text", "shown_as"), [("严重", "YanZhong"), ("\N{GREEK SMALL LETTER MU}m", "µm"), ("nặng", "nang")]
)
def test_letters_that_the_font_lacks_are_transliterated(text, shown_as):
    assert np.array_equal(band(text), band(shown_as))


@pytest.mark.parametrize(("letter", "plain"), [("µ", "u"), ("²", "2"), ("é", "e"), ("ж", "zh")])
def test_letters_that_the_font_has_are_kept(letter, plain):
    assert not np.array_equal(band(letter), band("?"))
    assert not np.array_equal(band(letter), band(plain))


@pytest.mark.parametrize("line", ["long words " * 20, "x" * 200])
def test_a_long_line_wraps_inside_the_band(line):
    assert len(band(line)) > 2 * len(band("x"))
    assert band(line)[:, -4:].max() < 60


@given(
    st.sampled_from([(1, 1), (150, 350), (900, 3), (2, 900), (800, 900)]),
    st.sampled_from([32, 200, 480]),
    st.lists(st.text(max_size=30), max_size=4),
)
def test_any_shape_and_caption_fit_the_limit(shape, max_side_px, caption):
    photo, mask = np.full(shape, 90, np.uint8), np.zeros(shape, bool)
    mask[:20, :20] = True
    shown = draw_overlay(photo, mask, measure_wear(photo, mask), caption, max_side_px, truth=mask)
    assert (shown.dtype, shown.shape[2]) == (np.uint8, 3)
    assert max(shown.shape[:2]) <= max_side_px


def test_threads_draw_the_same_pictures_as_one_alone():
    def draw(width):
        photo = np.zeros((40, width), np.uint8)
        return draw_overlay(photo, photo > 0, None, ["VB max 120 µm, mean 80 µm", "class high"] * 3).tobytes()

    widths = [400, 640, 900] * 60
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(draw, widths))
    assert len(set(together)) == 3 and together[:3] == [draw(width) for width in widths[:3]]
