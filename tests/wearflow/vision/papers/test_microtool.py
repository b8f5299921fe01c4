from contextlib import suppress
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.filters import threshold_multiotsu
from sklearn.cluster import KMeans

from connectors.simulator.photos import render_microtool
from tests.wearflow.vision.microtool_reference import reference_segment
from wearflow.datasets.example import Example
from wearflow.datasets.images import open_image_dataset
from wearflow.errors import InputError
from wearflow.storage.codec import Format
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.papers.microtool import METHODS, RigSegmenter, train
from wearflow.vision.papers.microtool.gaps import close_gaps
from wearflow.vision.papers.microtool.levels import kmeans_classes, otsu_classes

pytestmark = pytest.mark.long

FORMAT = Format("image_model", RigSegmenter)
render = cache(render_microtool)


def example(photo, mask):
    return Example("photo.png", "tool", lambda: photo, lambda: mask)


def examples(move=np.asarray, shade=np.asarray):
    renders = [render(vb_um, seed) for seed, vb_um in enumerate((80, 160, 240))]
    return [example(shade(move(one.photo)), move(one.mask)) for one in renders]


@cache
def trained(method):
    return train(examples(), method)


def f_score(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def turned(pixels):
    matrix = cv2.getRotationMatrix2D((400, 280), 64, 1)  # the edge comes to lie upside down and level
    moved = cv2.warpAffine(pixels.astype(np.uint8), matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE)
    return moved.astype(pixels.dtype)[::-1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("vb_um", [70, 180, 330])
def test_finds_the_wear_of_another_tool(method, vb_um):
    tool = render(vb_um, 20)
    assert f_score(trained(method).segment(tool.photo), tool.mask) > 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", [30, 31, 32])
def test_a_new_tool_gives_an_empty_mask(method, seed):
    mask = trained(method).segment(render(0, seed).photo)
    assert mask.shape == (480, 640) and mask.dtype == bool and not mask.any()


@pytest.mark.parametrize(
    ("move", "shade"),
    [(np.fliplr, np.asarray), (np.rot90, np.asarray), (turned, np.asarray), (np.asarray, np.invert)],
    ids=["mirrored", "quarter turn", "odd turn", "dark wear"],
)
def test_calibrates_to_another_rig(move, shade):
    tool, segmenter = render(180, 20), train(examples(move, shade), "otsu")
    assert f_score(segmenter.segment(shade(move(tool.photo))), move(tool.mask)) > 0.9
    assert not segmenter.segment(shade(move(render(0, 30).photo))).any()


@pytest.mark.parametrize("gain", [0.75, 1.25])
def test_another_light_colour_and_size(gain):
    tool = render(180, 20, (720, 960))
    photo = cv2.cvtColor(cv2.convertScaleAbs(tool.photo, alpha=gain), cv2.COLOR_GRAY2BGR)
    assert f_score(trained("otsu").segment(photo), tool.mask) > 0.9


@pytest.mark.parametrize(
    "photo",
    [
        np.zeros((480, 640), np.uint8),
        np.full((480, 640), 255, np.uint8),
        np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8),
        np.fliplr(render(180, 20).photo),
    ],
    ids=["black", "white", "noise", "another rig"],
)
def test_a_photo_without_the_edge_is_unusable(photo):
    with pytest.raises(UnusablePhoto, match="no main line"):
        trained("otsu").segment(photo)


def test_a_reflection_that_the_fixed_camera_always_sees_is_not_wear(monkeypatch):
    rows, columns = np.ogrid[:480, :640]

    def glaring(vb_um, seed):
        tool = render(vb_um, 20)
        glare = 1 + 2.5 * np.exp(-(((rows - 300) / 45) ** 2) - ((columns - 385) / 45) ** 2)
        noise = np.random.default_rng(seed).normal(0, 2, glare.shape)
        return example((tool.photo * glare + noise).clip(0, 255).astype(np.uint8), tool.mask)

    marked, new = [glaring(vb_um, vb_um) for vb_um in (0, 130, 190, 250)], glaring(160, 1)
    segmenter = FORMAT.decode(FORMAT.encode(train(marked, "otsu")))
    monkeypatch.setattr("wearflow.vision.papers.microtool.calibration.GOOD_F", 0)
    ours, plain = (
        f_score(one.segment(new.photo()), new.mask()) for one in (segmenter, train(marked, "otsu"))
    )
    assert ours > max(0.85, plain)
    assert not segmenter.segment(glaring(0, 2).photo()).any()


def test_an_edge_without_a_secondary_line_is_unusable():
    outline = ndimage.binary_fill_holes(render(0, 30).photo > 30)
    with pytest.raises(UnusablePhoto, match="no secondary line"):
        trained("otsu").segment(np.where(outline, 100, 17).astype(np.uint8))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [np.s_[:130], np.s_[330:]], ids=["far from the tip", "at the tip"])
def test_wear_in_another_place_is_never_zero_wear(method, rows):
    photo = render(0, 30).photo.copy()
    tool = ndimage.binary_fill_holes(photo > 30)
    rim = tool & ~np.roll(tool, -20, axis=1)
    photo[rows][rim[rows]] = 210
    with suppress(UnusablePhoto):
        assert trained(method).segment(photo).any()


@settings(max_examples=25)
@given(
    st.integers(0, 479),
    st.integers(0, 639),
    st.integers(1, 480),
    st.integers(1, 640),
    st.sampled_from(METHODS),
)
def test_any_crop_gives_a_mask_or_a_cause(top, left, height, width, method):
    photo = render(180, 20).photo[top : top + height, left : left + width]
    with suppress(UnusablePhoto):
        assert trained(method).segment(photo).shape == photo.shape


def test_matches_the_scikit_image_reference():
    paper = {"tone": "bright", "levelled": False, "fill_to_edge": False, "classes": 4}
    segmenter = replace(trained("otsu"), tuning=trained("otsu").tuning.model_copy(update=paper))
    for seed, vb_um in enumerate((120, 200, 300), start=40):
        photo = render(vb_um, seed).photo
        assert (
            f_score(segmenter.segment(photo), reference_segment(photo, FORMAT.encode(segmenter)["value"]))
            > 0.98
        )


@pytest.mark.parametrize("method", METHODS)
def test_survives_storage(method):
    tool, again = render(180, 20), FORMAT.decode(FORMAT.encode(trained(method)))
    assert np.array_equal(again.segment(tool.photo), trained(method).segment(tool.photo))


@pytest.mark.parametrize(
    "damage",
    [
        lambda rig: rig.update(layout={}),
        lambda rig: rig.update(method="watershed"),
        lambda rig: rig["tuning"].update(classes=400),
        lambda rig: rig["tuning"].update(blur_along_px=float("nan")),
        lambda rig: rig["layout"]["secondary"].update(y_px=-5),
        lambda rig: rig["layout"]["secondary"].update(angle_deg=0),
    ],
)
def test_refuses_a_damaged_description(damage):
    stored = FORMAT.encode(trained("otsu"))
    damage(stored["value"])
    with pytest.raises(ValueError):
        FORMAT.decode(stored)


def test_refuses_what_it_cannot_calibrate_on():
    new, worn = render(0, 30), render(160, 1)
    with pytest.raises(InputError, match="edges, kmeans, otsu"):
        train(examples(), "watershed")
    for unmarked in ([], [example(new.photo, new.mask)]):
        with pytest.raises(InputError, match="no training photo with marked wear"):
            train(unmarked, "otsu")
    with pytest.raises(InputError, match="straight edge"):
        train([example(np.zeros_like(worn.photo), worn.mask)], "otsu")


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from(METHODS))
def test_any_marks_train_or_are_refused(seed, method):
    random = np.random.default_rng(seed)
    photo = render(160, 1, (120, 160)).photo
    mask = np.zeros(photo.shape, np.uint8)
    cv2.line(
        mask, random.integers(0, 160, 2).tolist(), random.integers(0, 120, 2).tolist(), 1, 1 + seed % 7 * 9
    )
    with suppress(InputError):
        assert train([example(photo, mask > 0)], method).method == method


def test_reads_few_photos_of_a_large_set():
    tool, reads = render(160, 1, (240, 320)), []
    counted = Example("photo.png", "tool", lambda: reads.append(1) or tool.photo, lambda: tool.mask)
    train([counted] * 5000, "otsu")
    assert len(reads) == 10


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(2, 4))
def test_otsu_agrees_with_scikit_image(seed, classes):
    counts = np.random.default_rng(seed).integers(1, 1000, 48).astype(float)
    levels = np.arange(48)
    expected = np.digitize(levels, threshold_multiotsu(hist=(counts, levels), classes=classes), right=True)

    def scatter(labels):
        means = np.bincount(labels, counts * levels) / np.bincount(labels, counts)
        return counts @ (levels - means[labels]) ** 2

    assert (
        0.97 * scatter(expected) <= scatter(otsu_classes(counts, classes)) <= scatter(expected) * (1 + 1e-9)
    )


def test_kmeans_agrees_with_scikit_learn():
    pixels = np.random.default_rng(0).normal([30, 90, 150, 220], 7, (500, 4)).astype(int).ravel()
    expected = KMeans(4, n_init=3, random_state=0).fit(pixels[:, None].astype(float))
    ranks = expected.cluster_centers_.ravel().argsort().argsort()
    found = kmeans_classes(np.bincount(pixels, minlength=256).astype(float), 4)
    np.testing.assert_array_equal(found[pixels], ranks[expected.labels_])


@pytest.mark.parametrize(("gap_px", "regions"), [(3, 1), (6, 2)])
def test_gaps_close_up_to_twice_their_size(gap_px, regions):
    edges = np.zeros((40, 60), bool)
    edges[20, :25] = edges[20, 35:] = True
    assert ndimage.label(~close_gaps(edges, gap_px))[1] == regions


@pytest.mark.soak
def test_on_the_real_end_mill(real_data):
    photos = open_image_dataset(real_data / "images" / "kit_endmill_side")
    segmenter = train([one for one in photos if one.order % 2 == 0], "otsu")
    scores = []
    for one in (one for one in photos if one.order % 2):
        with suppress(UnusablePhoto):
            scores.append(f_score(segmenter.segment(one.photo()), one.mask()))
    assert len(scores) >= 15 and min(scores) > 0 and np.mean(scores) > 0.68
