from math import factorial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from tests.wearflow.vision.classify.drawn import edge
from wearflow.vision.classify.appearance import appearance
from wearflow.vision.papers.inserts import contours, shapes
from wearflow.vision.papers.inserts.descriptors import READS, describe, length
from wearflow.vision.papers.inserts.regions import part_regions

NAMES = sorted({name for names in READS.values() for name in names})


def wedge(scale=1):
    mask = np.zeros((100 * scale, 200 * scale), np.uint8)
    cv2.fillPoly(mask, [np.array([(20, 70), (170, 70), (60, 30), (30, 45)]) * scale], 1)
    return mask > 0


def box(height, width):
    return np.pad(np.ones((height, width), bool), 5)


def test_shapefeat_of_a_rectangle_with_a_hole():
    mask = box(11, 41)
    mask[10, 25] = False  # the very centre, so the second moments' sums are those of the whole box
    minor, major = (4 * np.sqrt((side**2 - 1) / 12 * 451 / 450) for side in (11, 41))
    eccentricity, diameter = np.sqrt(1 - (minor / major) ** 2), np.sqrt(4 * 450 / np.pi)
    expected = [451, eccentricity, 100, diameter, 450 / 451, 451, minor, major, minor / major, 450 / 451]
    assert shapes.shapefeat(mask) == pytest.approx(expected)


def test_zernike_magnitudes_follow_the_factorial_formula():
    image = np.random.default_rng(0).random((15, 21))
    y, x = np.indices(image.shape).astype(float)
    y, x = y - np.average(y, weights=image), x - np.average(x, weights=image)
    radius = np.hypot(x, y).max() + 0.5
    rho, expected = np.hypot(x, y) / radius, []
    for n, m in contours.ZERNIKE_ORDERS:
        radial = sum(
            (-1) ** s
            * factorial(n - s)
            * rho ** (n - 2 * s)
            / (factorial(s) * factorial((n + m) // 2 - s) * factorial((n - m) // 2 - s))
            for s in range((n - m) // 2 + 1)
        )
        moment = np.sum(image * radial * np.exp(-1j * m * np.arctan2(y, x)))
        expected.append(abs(moment) * (n + 1) / np.pi / radius**2)
    assert len(expected) == 36
    assert contours.zernike_magnitudes(image) == pytest.approx(expected, abs=1e-9)


def test_gradient_pairs_count_a_rectangles_sides():
    counts = contours.gradient_pairs(box(10, 40)) * 96
    assert np.diag(counts) == pytest.approx([7, 0, 37, 0, 7, 0, 37, 0])


def test_the_chain_turns_evenly_and_clockwise_round_a_disc():
    disc = cv2.circle(np.zeros((420, 420), np.uint8), (210, 210), 200, 1, -1) > 0
    assert np.diff(contours.orientation_chain(disc)) % 1 == pytest.approx(1 / 36, abs=0.008)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_only_zmeg_of_the_contour_descriptors_changes_when_turned(turns):
    turned = np.rot90(wedge(), turns)
    assert contours.azibo(turned) == pytest.approx(contours.azibo(wedge()), abs=0.02)
    assert contours.orientation_chain(turned) == pytest.approx(contours.orientation_chain(wedge()), abs=0.01)
    assert np.abs(contours.zmeg(turned) - contours.zmeg(wedge())).max() > 0.1


@pytest.mark.parametrize(
    ("descriptor", "slack"),
    [(contours.azibo, 0.05), (contours.orientation_chain, 0.05), (shapes.shape_context, 0.01)],
)
def test_scale_does_not_matter(descriptor, slack):
    assert descriptor(wedge(4)) == pytest.approx(descriptor(wedge(2)), abs=slack)


def test_the_baselines_see_a_bands_direction():
    band = box(4, 200)
    assert shapes.shape_context(band).reshape(5, 12)[:, [0, 6]].sum() > 0.9
    assert shapes.oriented_gradients(band).reshape(-1, 9).sum(axis=0).argmax() == 4  # 80 to 100 degrees


@pytest.mark.parametrize("name", ["shapefeat", "hog", "shape-context", "borchiz of the region"])
def test_place_does_not_matter(name):
    moved = np.pad(wedge(), ((31, 0), (7, 50)))
    assert describe([name], moved)[name] == pytest.approx(describe([name], wedge())[name])


def test_the_contour_descriptors_keep_the_regions_share_of_the_crop():
    disc_share = 2 / np.pi  # the square's area over that of the disc around it
    for mask in (wedge(), wedge(3), np.pad(wedge(), 50)):
        assert contours.borchiz(mask)[0] == pytest.approx(disc_share * mask.mean(), rel=1e-3)


@pytest.mark.parametrize("gain", [0.75, 1.25])
def test_appearance_ignores_light_colour_size_and_direction(gain):
    photo, mask = edge(10, 0)
    grow = lambda image: np.rot90(np.kron(image, np.ones((3, 3), image.dtype)))  # noqa: E731
    other = np.dstack([grow((photo * gain).round().astype(np.uint8))] * 3)
    assert appearance(other, grow(mask)) == pytest.approx(appearance(photo, mask), rel=0.04)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)).filter(np.any))
def test_any_mask_has_finite_descriptors_of_one_length(mask):
    assert np.isfinite(appearance(mask * np.uint8(255), mask)).all()
    for name, values in describe(NAMES, mask).items():
        assert values.shape == (length(name),)
        assert np.isfinite(values).all()


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_regions_are_parted_along_and_across_the_edge(turn):
    along, across = np.zeros((2, 60, 200), bool)
    along[50:55, 30:150] = along[45:55, 170:179] = across[5:45, 3:8] = True
    complete, incomplete = part_regions(turn(along | across))
    assert np.array_equal(complete, turn(along))
    assert np.array_equal(incomplete, turn(across))
