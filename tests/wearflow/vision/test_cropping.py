import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.simulator.photos import render_insert_edge, render_microtool, render_whole_insert
from wearflow.datasets.images import open_image_dataset
from wearflow.recordings.photo import grey
from wearflow.vision.photos.cropping import split_edges

SIDE_PX = 300


def drawn_insert(corner_deg, angle_deg, ground, hole):
    """A rhombus in colour and off centre, with its corners."""
    first, second = (SIDE_PX / 2 * np.exp(1j * np.radians(angle_deg + turn)) for turn in (0, corner_deg))
    corners = np.array([first + second, first - second, -first - second, second - first]) + (350 + 310j)
    corners = np.column_stack([corners.real, corners.imag])
    photo = np.full((640, 720, 3), ground, np.uint8)
    cv2.fillPoly(photo, [(corners * 16).round().astype(np.int32)], (90, 110, 120), shift=4)
    if hole is not None:
        cv2.circle(photo, (350, 310), 50, (hole,) * 3, cv2.FILLED)
    return cv2.add(photo, np.random.default_rng(0).integers(0, 9, photo.shape, np.uint8)), corners


@pytest.mark.parametrize("angle_deg", [0, 17, 45, 100, 211])
def test_a_rendered_insert_gives_its_four_edges(angle_deg):
    render = render_whole_insert([100, 200, 300, 0], seed=angle_deg, angle_deg=angle_deg)
    views = split_edges(render.photo)
    crops = [view.crop(render.mask) for view in views]
    areas = np.array([crop.sum() for crop in crops])
    assert np.roll(areas, -areas.argmin()).argsort().tolist() == [0, 1, 2, 3]
    assert areas.min() == 0 and areas.sum() == pytest.approx(render.mask.sum(), rel=0.05)
    for view, crop in zip(views, crops, strict=True):
        assert crop.shape == view.photo.shape[:2] and not crop[: len(crop) * 2 // 3].any()
        assert not crop.any() or grey(view.photo)[crop].mean() > 1.3 * np.median(grey(view.photo))
    back = np.any([view.restore(crop) for view, crop in zip(views, crops, strict=True)], axis=0)
    assert (back & render.mask).sum() > 0.9 * (back | render.mask).sum()


@settings(max_examples=24)
@given(
    st.sampled_from([55, 80, 90]),
    st.integers(0, 359),
    st.sampled_from([(0, 0), (30, 30), (240, 240), (20, 170)]),
)
def test_each_edge_lies_level_at_the_bottom(corner_deg, angle_deg, ground_and_hole):
    photo, corners = drawn_insert(corner_deg, angle_deg, *ground_and_hole)
    views, middles = split_edges(photo), (corners + np.roll(corners, 1, axis=0)) / 2
    found = []
    for view in views:
        body = np.abs(grey(view.photo).astype(int) - 115) < 25
        bottoms = len(body) - 1 - body[::-1].argmax(axis=0)
        along = np.flatnonzero(body[bottoms[len(bottoms) // 2] - 1])
        assert np.ptp(along) == pytest.approx(SIDE_PX, abs=7)
        assert np.ptp(bottoms[along[10:-10]]) <= 2
        middle = view.to_photo(np.array([[along.mean(), bottoms[len(bottoms) // 2]]]))
        distances = np.linalg.norm(middles - middle, axis=1)
        assert distances.min() < 4
        found.append(distances.argmin())
        centre = np.zeros(photo.shape[:2], np.uint8)
        disc = view.crop(cv2.circle(centre, (350, 310), 60, 1, cv2.FILLED) > 0)
        assert not (body & disc).any()
    assert sorted(found) == [0, 1, 2, 3]


def test_other_photos_stay_as_they_are():
    for photo in [
        render_insert_edge(200, 0).photo,
        render_microtool(20, 0).photo,
        drawn_insert(90, 10, 0, None)[0],
        drawn_insert(90, 10, 0, 0)[0][:400],
        np.zeros((16, 3000), np.uint8),
        np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8),
    ]:
        (view,) = split_edges(photo)
        mask = grey(photo) > 100
        assert view.photo is photo and view.restore(view.crop(mask)) is mask
        assert view.to_photo(np.array([[3, 4]])).tolist() == [[3, 4]]


def test_no_real_photo_is_taken_for_a_whole_insert(real_data):
    for name, step in {"leon_insert_edges": 1, "kit_endmill_side": 6, "tooth_corners": 4}.items():
        examples = open_image_dataset(real_data / "images" / name)[::step]
        assert {len(split_edges(example.photo())) for example in examples} == {1}
