import cv2
import numpy as np
import pytest

from connectors.simulator.photos import render_insert_edge, render_microtool
from wearflow.datasets.example import Example
from wearflow.datasets.images import open_image_dataset
from wearflow.vision.photos.views import KnownViews


def fitted(count):
    shots = [render_microtool(60 + 30 * seed, seed) for seed in range(count)]
    return KnownViews.fit([Example("", f"T{n}", lambda s=s: s.photo, None) for n, s in enumerate(shots)])


def known(views, photo):
    return views.resemblance(np.ascontiguousarray(photo)) >= views.least_resemblance


def moved(photo, angle_deg=0, zoom=1, shift_px=0):
    matrix = cv2.getRotationMatrix2D((320, 240), angle_deg, zoom) + np.array([0, 0, shift_px])
    return cv2.warpAffine(photo, matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("vb_um", [0, 400])
def test_another_tool_of_the_setup_is_known_in_other_light_size_and_place(count, vb_um):
    views, photo = fitted(count), render_microtool(vb_um, 50).photo
    alike = [
        *(cv2.convertScaleAbs(photo, alpha=gain) for gain in (0.75, 1, 1.25)),
        cv2.cvtColor(cv2.resize(photo, None, fx=2, fy=2), cv2.COLOR_GRAY2BGR),
        moved(photo, angle_deg=4),
        moved(photo, shift_px=35),
    ]
    assert [known(views, one) for one in alike] == [True] * 6


def test_another_view_or_kind_of_tool_is_not():
    views, photo = fitted(5), render_microtool(150, 50).photo
    others = [np.fliplr(photo), np.flipud(photo), moved(photo, 30), moved(photo, zoom=2.5)]
    assert [known(views, one) for one in (*others, render_insert_edge(150, 1).photo)] == [False] * 5


def test_real_sets_turn_down_each_other_and_not_their_own(real_data):
    sets = [open_image_dataset(path, need_masks=False) for path in sorted((real_data / "images").glob("*/"))]
    unseen = [[one.photo() for one in examples[-1 : 20 : -len(examples) // 12]] for examples in sets]
    for own, examples in zip(unseen, sets, strict=True):
        views = KnownViews.fit(examples[:20:2])
        for photos in unseen:
            assert {known(views, photo) for photo in photos} == {photos is own}
