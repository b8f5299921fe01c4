import base64
import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco_mask

from wearflow.datasets.images import open_image_dataset, photo_path
from wearflow.datasets.marks.labelme import labelme_text
from wearflow.errors import InputError
from wearflow.recordings.photo import encode_png

SIZE = (40, 60)


def box(top, bottom, left, right):
    mask = np.zeros(SIZE, bool)
    mask[top:bottom, left:right] = True
    return mask


WEAR, TOOL, NOTHING = box(12, 17, 8, 38), box(12, 40, 0, 30), box(0, 0, 0, 0)
ONE, FULL = WEAR.astype(np.uint8), np.full(SIZE, 255, np.uint8)


def dataset(folder, files, photos=("images/a.png",)):
    for name, content in (dict.fromkeys(photos, np.zeros(SIZE, np.uint8)) | files).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray | Image.Image):
            (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return folder


def masks(folder, files, photos=("images/a.png",), **options):
    return [example.mask() for example in open_image_dataset(dataset(folder, files, photos), **options)]


def palette(indexes, *colours):
    image = Image.fromarray(indexes.astype(np.uint8))
    image.putpalette([part for colour in colours for part in colour])
    return image


PAINTS = {
    "1 bit": lambda one: one > 0,
    "0 and 1": lambda one: one,
    "16 bits": lambda one: one.astype(np.uint16) * 300,
    "black on white": lambda one: 255 - 255 * one,
    "two greys": lambda one: 200 - 150 * one,
    "two colours": lambda one: np.array([(10, 90, 30), (0, 0, 200)], np.uint8)[one],
    "palette": lambda one: palette(one, (68, 1, 84), (253, 231, 36)),
    "palette, wear first": lambda one: palette(1 - one, (255, 255, 255), (0, 0, 0)),
    "palette, black on white": lambda one: palette(one, (255, 255, 255), (0, 0, 0)),
    "palette, all black": lambda one: palette(one, (0, 0, 0), (0, 0, 0)),
    "opaque layer": lambda one: np.dstack([0 * one, 0 * one, one, FULL]),
    "faint layer": lambda one: np.dstack([FULL, FULL, FULL, one * 60]),
    "black on a layer": lambda one: np.dstack([0 * one, one * 255]),
}


@pytest.mark.parametrize("paint", PAINTS.values(), ids=PAINTS)
def test_a_mask_of_any_two_values_and_an_empty_one(tmp_path, paint):
    files = {"masks/a.png": paint(ONE), "masks/b.png": paint(0 * ONE), "masks/c.png": 0 * ONE}
    found = masks(tmp_path, files, [f"images/{name}.png" for name in "abc"])
    np.testing.assert_array_equal(found, [WEAR, NOTHING, NOTHING])


@pytest.mark.parametrize("invert", [0, 255])
@pytest.mark.parametrize("thickness", [1, 9])
def test_soft_borders_are_cut_halfway(tmp_path, invert, thickness):
    soft = cv2.line(0 * ONE, (8, 10), (50, 27), 255, thickness, cv2.LINE_AA)
    [found] = masks(tmp_path, {"masks/a.png": soft ^ np.uint8(invert)})
    assert found[soft > 135].all() and not found[soft < 110].any()


THREE = np.where(WEAR, 2, TOOL).astype(np.uint8)


@pytest.mark.parametrize(
    ("mask", "label"),
    [
        (THREE, "2"),
        (palette(THREE, (0, 0, 0), (0, 128, 0), (200, 0, 9)), "2"),
        (palette(THREE, (0, 0, 0), (0, 128, 0), (200, 0, 9)), "#C80009"),
        (np.array([(0, 0, 0), (0, 128, 0), (200, 0, 9)], np.uint8)[THREE], "#c80009"),
    ],
)
def test_a_mask_of_tool_and_wear_asks_which_is_wear(tmp_path, mask, label):
    with pytest.raises(InputError, match=r"a\.png: which label or value is wear.*--wear-label"):
        masks(tmp_path, {"masks/a.png": mask})
    np.testing.assert_array_equal(masks(tmp_path, {}, wear_label=label), [WEAR])
    np.testing.assert_array_equal(masks(tmp_path, {"dataset.toml": f'wear_label = "{label}"'}), [WEAR])
    with pytest.raises(InputError, match="nothing is marked as '7'; the labels are"):
        masks(tmp_path, {}, wear_label="7")


def test_it_asks_where_masks_differ_or_wear_may_fill_the_photo(tmp_path):
    with pytest.raises(InputError, match=r"'1' \(in a\.png\), '2' \(in b\.png\)"):
        masks(tmp_path / "x", {"masks/a.png": ONE, "masks/b.png": 2 * ONE}, ["images/a.png", "images/b.png"])
    wide = box(2, 38, 2, 58)
    with pytest.raises(InputError, match="which label"):
        masks(tmp_path, {"masks/a.png": wide})
    np.testing.assert_array_equal(masks(tmp_path, {"dataset.toml": "wear_label = 255"}), [wide])


def labelme(*shapes, **more):
    listed = [
        {"label": label, "shape_type": kind, "points": points} | dict(rest)
        for label, kind, points, *rest in shapes
    ]
    return {
        "version": "5.5.0",
        "shapes": listed,
        "imagePath": "..\\old.png",
        "imageHeight": 40,
        "imageWidth": 60,
    } | more


POLYGON = ("VB", "polygon", [[8, 12], [37, 12], [37, 16], [8, 16]])
PATCH = ("mask", base64.b64encode(encode_png(WEAR[10:20, 5:40])).decode())


@pytest.mark.parametrize(
    "shapes",
    [
        [POLYGON],
        [("VB", None, POLYGON[2])],
        [("VB", "rectangle", [[37, 16], [8, 12]])],
        [("VB", "mask", [[5, 10], [39, 19]], PATCH)],
        [("VB", "rectangle", [[8, 12], [20, 16]]), ("vb ", "rectangle", [[15, 12], [37, 16]])],
        [("VB", "rectangle", [[8, 12], [37, 30]]), ("_background_", "rectangle", [[0, 17], [59, 39]])],
        [POLYGON, ("scale bar", "line", [[1, 30], [50, 30]])],
    ],
)
@pytest.mark.parametrize(
    ("photo", "file"),
    [("images/a.png", "images/a.json"), ("images/a.png", "annotations/A.json"), ("a.png", "a.json")],
)
def test_labelme(tmp_path, shapes, photo, file):
    np.testing.assert_array_equal(masks(tmp_path, {file: labelme(*shapes)}, [photo]), [WEAR])


def test_a_labelme_circle_runs_from_its_centre_to_its_rim(tmp_path):
    [found] = masks(tmp_path, {"images/a.json": labelme(("VB", "circle", [[30, 20], [36, 28]]))})
    distance = np.hypot(*np.ogrid[-20:20, -30:30])
    assert found[distance <= 10].all() and not found[distance > 11].any()


def test_unmarked_photos_are_left_out_and_masks_may_stand_beside_annotations(tmp_path, monkeypatch):
    files = {"images/a.json": labelme(POLYGON), "images/b.json": labelme(), "images/c.json": {"exposure": 3}}
    photos = [f"images/{name}.png" for name in "abcd"]
    said = []
    monkeypatch.setattr("wearflow.datasets.images.say_columns", lambda _, words: said.append(words))
    read = open_image_dataset(dataset(tmp_path, files, photos))
    assert [(e.file, e.label, e.mask().sum()) for e in read] == [
        ("a.png", "VB", 150),
        ("b.png", "VB", 0),
    ]
    assert said[0].startswith("wear is 'VB'; 2 photos, 1 of them with no wear; 2 left out")
    assert [m.sum() for m in masks(tmp_path, {"masks/d.png": WEAR}, wear_label=["VB", "255"])] == [
        150,
        0,
        150,
    ]
    with pytest.raises(InputError, match=r"a\.png is marked both in .*a\.json and in .*a\.png"):
        masks(tmp_path, {"masks/a.png": WEAR})


@given(st.integers(0, 10_000))
def test_written_suggestions_read_back_as_the_region(tmp_path, seed):
    blobs = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SIZE), (0, 0), 5)
    mask = (blobs > np.quantile(blobs, 0.8)) | box(0, 1, 3, 9)
    text = labelme_text(mask, "Verschleiß", tmp_path / "images" / "a.png", tmp_path / "annotations")
    [found] = masks(tmp_path, {"annotations/a.json": text})
    assert 2 * (found & mask).sum() / (found.sum() + mask.sum()) > 0.93
    assert json.loads(text)["imagePath"] == "../images/a.png"


def coco(*annotations, name="a.png"):
    return {
        "images": [
            {"id": 7, "file_name": name, "height": 40, "width": 60},
            {"id": 8, "file_name": "gone.png"},
        ],
        "categories": [{"id": 0, "name": "tools"}, {"id": 1, "name": "wear"}, {"id": 2, "name": "tool"}],
        "annotations": [
            {"image_id": 7, "category_id": label, "segmentation": shape} for label, shape in annotations
        ],
    }


CORNERS = [8, 12, 38, 12, 38, 17, 8, 17]
RUNS = {"size": SIZE, "counts": [8 * 40 + 12, *[5, 35] * 29, 5, 23 + 22 * 40]}
PACKED = {"size": SIZE, "counts": coco_mask.encode(np.asfortranarray(ONE))["counts"].decode()}


@pytest.mark.parametrize("shape", [[CORNERS], [CORNERS, [1, 1, 9, 9]], RUNS, PACKED])
@pytest.mark.parametrize(
    ("photo", "file", "name"),
    [
        ("images/default/a.png", "annotations/instances_default.json", "a.png"),
        ("a.png", "_annotations.coco.json", "a.png"),
        ("images/a.png", "result.json", "C:\\marked\\images\\A.png"),
    ],
)
def test_coco(tmp_path, shape, photo, file, name):
    [example] = open_image_dataset(dataset(tmp_path, {file: coco((1, shape), name=name)}, [photo]))
    np.testing.assert_array_equal(example.mask(), WEAR)
    assert photo_path(tmp_path, example) == tmp_path / photo


def test_with_more_labels_the_user_names_wear(tmp_path):
    files = {"marks.json": coco((1, [CORNERS]), (2, [[0, 12, 30, 12, 30, 40, 0, 40]]))}
    with pytest.raises(InputError, match=r"which label or value is wear\? There are 'tool' .*'wear'"):
        masks(tmp_path, files)
    np.testing.assert_array_equal(masks(tmp_path, files, wear_label="Wear"), [WEAR])
    np.testing.assert_array_equal(
        masks(tmp_path, {"dataset.toml": 'wear_label = ["wear", "tool"]'}), [WEAR | TOOL]
    )


def cvat(*shapes):
    images = (
        f'<image id="{n}" name="T{n}/a.png" width="60" height="40">{one}</image>'
        for n, one in enumerate(shapes)
    )
    return f'<?xml version="1.0" encoding="utf-8"?><annotations><meta/>{"".join(images)}</annotations>'


CVAT_SHAPES = [
    '<polygon label="wear" points="8.00,12.00;38.00,12.00;38.00,17.00;8.00,17.00" z_order="0"></polygon>',
    '<box label="wear" xtl="8" ytl="12" xbr="38" ybr="17"/><tag label="worn"/>',
    '<box label="wear" xtl="20.5" ytl="-0.5" xbr="25.5" ybr="29.5" rotation="90.00"/>',
    f'<mask label="wear" rle="32, {"30, 1, " * 4}30" left="7" top="11" width="31" height="6"/>',
]


def test_cvat(tmp_path):
    ellipse = '<ellipse label="wear" cx="30" cy="20" rx="15" ry="3" rotation="45"/>'
    photos = [f"images/T{n}/a.png" for n in range(6)]
    *found, turned, empty = masks(tmp_path, {"annotations.xml": cvat(*CVAT_SHAPES, ellipse, "")}, photos)
    np.testing.assert_array_equal([*found, empty], [WEAR] * 4 + [NOTHING])
    assert turned[29, 39] and not turned[11, 39]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", labelme(POLYGON, imageWidth=120), "120 × 40 pixels, but a.png is 60 × 40"),
        ("a.json", labelme(("VB", "linestrip", POLYGON[2])), "outlines no region"),
        ("a.json", labelme(("VB", "polygon", [[1, 1], [1e30, 2], [3, 3]])), "shapes.0.points.1.0"),
        ("a.json", labelme(("VB", "mask", [[1, 1], [2, 2]], ("mask", "AAAA"))), "no PNG"),
        ("a.json", labelme(("VB", "cuboid", POLYGON[2])), "no 'cuboid'"),
        ("b.json", labelme(POLYGON), "no photo of the dataset is marked"),
        ("a.json", '{"shapes": [', "cannot be read"),
        ("c.json", coco((1, [])), "bare box"),
        ("c.json", coco((1, RUNS | {"counts": [5, 5]})), "do not fill"),
        ("c.json", coco((1, PACKED | {"size": [60, 40]})), "not its photo's"),
        ("c.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("c.xml", cvat('<polygon label="wear" points="1,2;3"/>'), "without its y"),
        ("c.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', "cannot be read"),
    ],
)
def test_marks_that_cannot_be_right_are_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        masks(tmp_path, {name: content})


@given(
    st.sampled_from([json.dumps(labelme(POLYGON)), json.dumps(coco((1, RUNS))), *map(cvat, CVAT_SHAPES)]),
    st.data(),
)
def test_a_mistyped_file_gives_a_mask_or_a_message(tmp_path_factory, text, data):
    at = data.draw(st.integers(0, len(text) - 1))
    text = text[:at] + data.draw(st.sampled_from(["", "-", "9999", "e9", '"', "null", ","])) + text[at + 1 :]
    with suppress(InputError):
        [found] = masks(tmp_path_factory.mktemp("marks"), {"a.xml" if "<" in text else "a.json": text})
        assert found.shape == SIZE
