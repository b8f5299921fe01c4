import csv
from collections import defaultdict

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from connectors.simulator.photos import render_insert_edge, render_microtool, render_whole_insert
from wearflow.errors import InputError
from wearflow.vision.measure import MAX_OUTLINE_POINTS, WearMeasure, measure_wear


def turned(pixels, angle_deg):
    padded = cv2.copyMakeBorder(pixels.astype(np.uint8), 160, 160, 80, 80, cv2.BORDER_CONSTANT, value=0)
    height, width = padded.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg, 1)
    return cv2.warpAffine(padded, matrix, (width, height))


def receded_tool(lost_px=8):
    """The edge ran between rows 199 and 200, and the land reaches 30 px from there."""
    photo, mask = np.full((300, 600), 20, np.uint8), np.zeros((300, 600), bool)
    photo[:200] = 110
    photo[200 - lost_px :, 200:400] = 20
    mask[170 : 200 - lost_px, 200:400] = True
    photo[mask] = 220
    return photo, mask


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("render", "vb_um"),
    [
        *((render_microtool, vb) for vb in (20, 80, 200, 400)),
        *((render_insert_edge, vb) for vb in (150, 900)),
    ],
)
def test_rendered_widths_are_found(render, vb_um, seed):
    tool = render(vb_um, seed)
    found = measure_wear(tool.photo, tool.mask)
    assert found.area_px == tool.mask.sum()
    assert found.vb_max_px == pytest.approx(vb_um / tool.pixel_size_um, abs=1, rel=0.02)
    assert found.vb_mean_px == pytest.approx(tool.vb_mean_um / tool.pixel_size_um, abs=1, rel=0.06)


@pytest.mark.parametrize("angle_deg", [0, 26, 71, 116, 200, 333])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_direction_of_the_edge_does_not_matter(angle_deg, mirrored):
    tool = render_microtool(240, 7)
    photo, mask = turned(tool.photo, angle_deg), turned(tool.mask * 255, angle_deg) > 127
    if mirrored:
        photo, mask = photo[:, ::-1], mask[:, ::-1]
    assert measure_wear(photo, mask).vb_max_px == pytest.approx(60, abs=1.5)


@pytest.mark.parametrize("look", [lambda p: p, lambda p: 255 - p, lambda p: np.dstack([p, p // 2, p])])
def test_lost_material_counts_on_any_background(look):
    photo, mask = receded_tool()
    found = measure_wear(look(photo), mask)
    assert (found.vb_max_px, found.vb_mean_px) == pytest.approx((30, 30), abs=0.2)
    assert [y for _, y in found.edge_line] == pytest.approx([199.5, 199.5], abs=0.2)
    assert [y for _, y in found.vb_max_line] == pytest.approx([199.5, 169.5], abs=0.2)


def test_with_no_edge_in_the_photo_the_straight_side_serves():
    mask = np.zeros((200, 400), np.uint8)
    cv2.ellipse(mask, (200, 50), (150, 30), 0, 0, 180, 1, cv2.FILLED)
    found = measure_wear(np.full(mask.shape, 90, np.uint8), mask > 0)
    assert found.vb_max_px == pytest.approx(31, abs=0.5)
    assert [y for _, y in found.edge_line] == pytest.approx([49.5, 49.5], abs=0.5)


def test_corner_wear_is_measured_from_the_sharp_edge_though_it_is_deeper_than_long():
    photo, mask = np.full((500, 500), 30, np.uint8), np.zeros((500, 500), np.uint8)
    photo[100:, :400] = 140
    photo[:130] = cv2.blur(photo, (1, 25))[:130]  # the end face is out of focus
    cv2.fillPoly(mask, [np.array([(399, 100), (399, 180), (280, 112), (280, 100)])], 1)
    assert measure_wear(photo, mask > 0).vb_max_px == pytest.approx(120, abs=1)


@pytest.mark.parametrize(
    "stray", [np.s_[20:26, 300:306], np.s_[150:156, 300:306], np.s_[120:170, 300:302], np.s_[20:60, 40:80]]
)
def test_specks_hairs_and_far_blobs_do_not_set_the_width(stray):
    photo, mask = receded_tool()
    mask[stray] = True
    found = measure_wear(photo, mask)
    assert found.vb_max_px == pytest.approx(30, abs=0.3)
    assert found.area_px == mask.sum()


def test_a_smaller_but_deeper_notch_on_the_same_edge_sets_the_width():
    photo, mask = receded_tool()
    mask[155:200, 480:495] = True
    found = measure_wear(photo, mask)
    assert found.vb_max_px == pytest.approx(45, abs=0.3)
    assert len(found.outline) == 2


@pytest.mark.parametrize("seed", range(4))
def test_the_land_of_the_next_edge_is_not_taken_for_width(seed):
    insert = render_whole_insert([1200, 700, 300, 700], seed, angle_deg=20 * seed)
    assert measure_wear(insert.photo, insert.mask).vb_max_px == pytest.approx(40, abs=1.5)


def test_a_strong_line_away_from_the_region_is_not_its_edge():
    photo, mask = receded_tool(lost_px=0)
    assert measure_wear(photo, np.roll(mask, -60, axis=0)).vb_max_px == pytest.approx(30, abs=0.3)


def test_empty_single_and_full_masks():
    photo, mask = np.zeros((40, 60), np.uint8), np.zeros((40, 60), bool)
    assert measure_wear(photo, mask) == WearMeasure(0, 0, 0, None, None, [])
    assert measure_wear(photo, ~mask).vb_max_px == pytest.approx(40)
    mask[5, 7] = True
    single = measure_wear(photo, mask)
    assert (single.area_px, single.vb_max_px, single.outline) == (1, 1, [[(7, 5)]])


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(InputError, match="height and width"):
        measure_wear(np.zeros((4, 5), np.uint8), np.zeros((5, 4), bool))


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)), st.integers(0, 99))
def test_any_mask_gives_widths_within_its_own_reach(mask, seed):
    photo = np.random.default_rng(seed).integers(0, 256, mask.shape, np.uint8)
    found = measure_wear(photo, mask)
    assert (found.vb_max_px > 0) == mask.any()
    assert found.vb_mean_px <= found.vb_max_px <= 1.5 * np.hypot(*mask.shape)


@pytest.mark.parametrize("share", [0.05, 0.45, 0.7])
def test_the_outline_of_a_ragged_mask_stays_small(share):
    mask = np.random.default_rng(0).random((300, 400)) < share
    outline = measure_wear(np.zeros(mask.shape, np.uint8), mask).outline
    assert 0 < sum(map(len, outline)) <= MAX_OUTLINE_POINTS


def test_real_corners_agree_with_their_published_widths(real_data):
    folder = real_data / "images" / "tooth_corners"
    errors_um = defaultdict(list)
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        photo = cv2.imread(str(folder / "images" / row["file"]))
        mask = cv2.imread(str((folder / "masks" / row["file"]).with_suffix(".png")), cv2.IMREAD_GRAYSCALE) > 0
        vb_um = measure_wear(photo, mask).vb_max_px * float(row["pixel_size_um"])
        errors_um[row["tool"]].append(vb_um - float(row["vb_um"]))
    assert np.median([abs(np.mean(errors)) for errors in errors_um.values()]) < 40
