import numpy as np
import pytest

from wearflow.datasets.images import open_image_dataset, photo_path
from wearflow.errors import InputError
from wearflow.recordings.photo import encode_png

PHOTO = np.arange(20 * 30).reshape(20, 30).astype(np.uint8)


@pytest.fixture
def folder(tmp_path):
    for name, pixels in {"images": PHOTO, "masks": PHOTO > 200}.items():
        (tmp_path / name).mkdir()
        for stem in ("e1", "e2", "e10"):
            (tmp_path / name / f"{stem}.png").write_bytes(encode_png(pixels))
    (tmp_path / "images" / "._e1.png").write_text("left by macOS")
    return tmp_path


def labelled(folder, text):
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    return open_image_dataset(folder)


def test_without_labels_every_photo_is_its_own_tool(folder):
    examples = open_image_dataset(folder)
    assert [(e.file, e.tool) for e in examples] == [("e1.png", "e1"), ("e2.png", "e2"), ("e10.png", "e10")]
    np.testing.assert_array_equal(examples[0].photo(), PHOTO)
    np.testing.assert_array_equal(examples[0].mask(), PHOTO > 200)


def test_labels_as_people_type_them(folder):
    examples = labelled(
        folder,
        "Wear study\nFile;Tool;Order;Wear class;Pixel size (µm);VB [mm];note\n"
        "images\\E10.PNG;007;3; high ;2,5;0,0571;x\n\n./images/e2.png;;;HIGH.;;;\ne1;007;1;high;2,5;0;\n",
    )
    assert [(e.file, e.tool, e.order, e.wear_class, e.pixel_size_um, e.vb_um) for e in examples] == [
        ("e1.png", "007", 1, "high", 2.5, 0),
        ("e2.png", "e2", None, "high", None, None),
        ("e10.png", "007", 3, "high", 2.5, 57.1),
    ]
    assert photo_path(folder, examples[2]) == folder / "images" / "e10.png"


def test_none_is_a_class_and_na_is_not(folder):
    examples = labelled(folder, "file,wear_class\ne1.png,none\ne2.png,N/A\ne1.png,none\n")
    assert [e.wear_class for e in examples] == ["none", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file\ne3.png", "line 2.*no photo 'e3.png'"),
        ("file\n../masks/e1.png", "no photo"),
        ("file\n{folder}/masks/e1.png", "no photo"),
        ("file\n", "has no photos"),
        ("file,tool\ne1.png,a\nE1.png,b", "line 3.*keep one row"),
        ("file,pixel_size_um\ne1.png,0", "line 2.*out of range"),
        ("file,vb_um\ne1.png,-4", "out of range"),
        ("file,vb\ne1.png,4", "has no unit"),
        ("file,vb_um,vb_mm\ne1.png,4,4", "keep one column"),
    ],
)
def test_bad_labels(folder, text, message):
    with pytest.raises(InputError, match=message):
        labelled(folder, text.format(folder=folder))


def test_a_missing_mask_matters_only_when_needed(folder):
    (folder / "masks" / "e2.png").unlink()
    with pytest.raises(InputError, match=r"e2\.png is missing; mark"):
        open_image_dataset(folder)
    (folder / "masks").rename(folder / "other")
    assert len(open_image_dataset(folder, need_masks=False)) == 3


def test_a_mask_of_another_size(folder):
    (folder / "masks" / "e2.png").write_bytes(encode_png(PHOTO.T > 200))
    with pytest.raises(InputError, match=r"20 × 30 pixels, but e2\.png is 30 × 20"):
        open_image_dataset(folder)


def test_two_photos_with_one_stem(folder):
    (folder / "images" / "e2.tif").write_bytes(encode_png(PHOTO))
    with pytest.raises(InputError, match=r"e2\.png and e2\.tif would share one mask"):
        open_image_dataset(folder)


def test_a_folder_that_is_no_dataset(folder):
    with pytest.raises(InputError, match="images/ is missing"):
        open_image_dataset(folder / "images")


@pytest.mark.parametrize(
    "header",
    ["file,pixel size,VB\n,µm/px,mm", "file,Pixel size (µm/pixel),VB in mm", "file,pixel_size_um,vb\n-,,mm"],
)
def test_units_in_other_places(folder, header):
    (example,) = labelled(folder, f"{header}\ne1.png,2.5,0.1\n")
    assert (example.pixel_size_um, example.vb_um) == (2.5, 100)
