from dataclasses import replace

import numpy as np
import pytest

from wearflow.datasets.example import Example
from wearflow.vision.width_error import WidthError


def band(width_px):
    """A tool below row 20, worn so deep."""
    photo, mask = np.zeros((200, 400), np.uint8), np.zeros((200, 400), bool)
    photo[20:], mask[20 : 20 + round(width_px), 50:350] = 120, True
    return Example("", "tool", lambda: photo, lambda: mask)


def test_the_error_is_that_of_the_widths_found_and_grows_with_the_wear_and_the_resolution():
    misses = np.random.default_rng(0).normal(0, 6, 100)
    error = WidthError.fit([band(60)] * 100, [band(60 + miss) for miss in misses])
    assert error.deviation_px(60, 400) == pytest.approx(6, rel=0.2)
    assert error.deviation_px(120, 800) == pytest.approx(2 * error.deviation_px(60, 400))
    assert error.deviation_px(150, 400) > 1.5 * error.deviation_px(60, 400)


def test_perfect_regions_are_still_a_pixel_off_or_as_far_as_the_measured_widths_say():
    marked = [band(width) for width in (20, 40, 60)]
    assert WidthError.fit(marked, marked).deviation_px(40, 400) == 1
    measured = [replace(band(40), pixel_size_um=2, vb_um=2 * width) for width in (40, 56.45, 160)]
    assert WidthError.fit(measured, [band(40)] * 3).deviation_px(40, 400) == pytest.approx(10, rel=0.02)
