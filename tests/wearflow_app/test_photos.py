import json
import shutil

import cv2
import numpy as np
import pytest

from connectors.simulator.photos import render_insert_edge, render_microtool, render_whole_insert
from tests.live import json_lines, wearflow
from wearflow.datasets.images import open_image_dataset
from wearflow.evaluation.photo_scores import overlap
from wearflow.vision.model import load
from wearflow.vision.results import inspect_photo

pytestmark = pytest.mark.long


def save(path, image):
    cv2.imwrite(str(path), image)
    return path


@pytest.mark.parametrize(
    ("kind", "render"), [("microtool", render_microtool), ("insert", render_insert_edge)]
)
def test_inspect_measures_a_rendered_tool(image_models, tmp_path, kind, render):
    worn, new = render(260, 901), render(0, 902)
    photos = save(tmp_path / "worn.jpg", worn.photo), save(tmp_path / "new.bmp", new.photo)
    options = ["--masks", tmp_path / "m", "--overlays", tmp_path / "o", "--pixel-size-um", worn.pixel_size_um]
    first, second = json_lines("inspect", *photos, "--model", image_models[kind], *options)
    assert first["vb_max_um"] == pytest.approx(worn.vb_max_um, rel=0.15)
    assert abs(first["vb_max_um"] - worn.vb_max_um) < 3 * first["vb_error_um"] < worn.vb_max_um / 2
    assert (first["wear_class"], second["wear_class"], second["area_px"]) == ("high", "low", 0)
    assert overlap(cv2.imread(str(tmp_path / "m" / "worn.png"), 0) > 0, worn.mask).f > 0.85
    assert cv2.imread(str(tmp_path / "o" / "worn.png")).shape[1] >= worn.photo.shape[1]


def test_a_bad_photo_has_no_result_and_an_unreadable_one_does_not_stop_the_batch(image_models, tmp_path):
    good = save(tmp_path / "good.png", render_microtool(150, 903).photo)
    black = save(tmp_path / "black.png", np.zeros((480, 640), np.uint8))
    (tmp_path / "half.png").write_bytes(good.read_bytes()[:9000])
    model = ["--model", image_models["microtool"], "--masks", tmp_path / "m"]
    (tmp_path / "m").mkdir()
    save(tmp_path / "m" / "black.png", np.ones((480, 640), np.uint8))  # of an earlier photo by that name
    [line] = json_lines("inspect", black, *model)
    assert line["problem"]
    assert [line[name] for name in ("wear_class", "area_px", "vb_max_px")] == [None] * 3
    result = wearflow("inspect", tmp_path / "half.png", tmp_path / "absent.png", good, *model, "--json")
    half, absent, measured = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert "half.png" in half["problem"] and "absent.png" in absent["problem"] and "half.png" in result.stderr
    assert measured["vb_max_px"] > 0 and measured["vb_max_um"] is None
    assert [path.name for path in (tmp_path / "m").iterdir()] == ["good.png"]


def test_the_library_gives_the_commands_numbers_for_a_path_or_an_array(image_models, tmp_path):
    photo = cv2.cvtColor(render_microtool(150, 903).photo, cv2.COLOR_GRAY2BGR)
    photo[..., 0] = photo[..., 0] * 0.9
    path, model = save(tmp_path / "a.png", photo), load(image_models["microtool"])
    [line] = json_lines("inspect", path, "--model", image_models["microtool"], "--pixel-size-um", 4)
    assert line["vb_max_um"] == pytest.approx(150, rel=0.15)
    for given in (path, str(path), photo[..., ::-1], photo[..., ::-1] / 255):
        assert inspect_photo(given, model, 4).numbers() | {"file": str(path)} == line


@pytest.mark.parametrize("shape", [(16, 50_000), (50_000, 16)])
def test_the_overlay_of_a_long_thin_photo_stays_small(image_models, tmp_path, shape):
    photo = save(tmp_path / "thin.png", np.zeros(shape, np.uint8))
    json_lines("inspect", photo, "--model", image_models["microtool"], "--overlays", tmp_path / "o")
    assert max(cv2.imread(str(tmp_path / "o" / "thin.png")).shape) <= 4096


def test_a_files_name_cannot_steer_the_terminal(image_models, tmp_path):
    photo = save(tmp_path / "a\x1b[2Jb.png", render_microtool(150, 903).photo)
    (tmp_path / "c\x1b]0;d.png").write_text("no picture")
    result = wearflow("inspect", photo.parent, "--model", image_models["microtool"])
    assert "c?]0;d.png" in result.stderr and "\x1b" not in result.stdout + result.stderr


def test_suggestions_for_labelme_open_as_a_dataset_and_never_replace_marks(image_models, tmp_path):
    tool = render_microtool(150, 903)
    for name, photo in {"new": tool.photo, "marked": tool.photo, "black": 0 * tool.photo}.items():
        save(tmp_path / f"{name}.png", photo)
    (tmp_path / "marked.json").write_text('{"shapes": []}')
    result = wearflow("inspect", tmp_path, "--model", image_models["microtool"], "--labelme", tmp_path)
    assert "Kept the Labelme files that 1 of the photos already had" in result.stderr
    marked, new = open_image_dataset(tmp_path)
    assert (marked.file, marked.mask().any(), new.file) == ("marked.png", False, "new.png")
    assert overlap(new.mask(), tool.mask).f > 0.85


def test_another_kind_of_tool_gets_a_problem_and_no_wear(image_models, tmp_path):
    photo = save(tmp_path / "mill.png", render_microtool(150, 903).photo)
    mirrored = save(tmp_path / "mirrored.png", render_microtool(150, 903).photo[:, ::-1])
    for path, kind in ((photo, "insert"), (mirrored, "microtool")):
        [line] = json_lines("inspect", path, "--model", image_models[kind], "--pixel-size-um", 4)
        assert "unlike the training photos" in line["problem"] and line["vb_max_um"] is None


def test_no_output_replaces_a_photo_or_another_output(image_models, tmp_path):
    photo = save(tmp_path / "a.png", render_microtool(150, 903).photo)
    before = photo.read_bytes()
    twin = shutil.copy(photo, tmp_path / "a.tif")
    for arguments in ([photo, "--masks", tmp_path], [photo, twin, "--overlays", tmp_path / "o"]):
        assert "would replace" in wearflow("inspect", *arguments, "--model", image_models["microtool"]).stderr
    assert photo.read_bytes() == before


@pytest.mark.soak
def test_a_whole_insert_is_judged_by_its_worst_edge(tmp_path):
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
    for seed in range(4):
        shot = render_whole_insert(np.roll([0, 90, 180, 270], seed), seed, angle_deg=7.0 * seed)
        save(tmp_path / "images" / f"{seed}.png", shot.photo)
        save(tmp_path / "masks" / f"{seed}.png", shot.mask.astype(np.uint8))
    json_lines("train", "insert", tmp_path, "--out", tmp_path / "model")
    shot = render_whole_insert([60, 250, 0, 120], 77, angle_deg=30.0)
    options = [
        "--model",
        tmp_path / "model",
        "--masks",
        tmp_path / "m",
        "--pixel-size-um",
        shot.pixel_size_um,
    ]
    [line] = json_lines("inspect", save(tmp_path / "new.png", shot.photo), *options)
    assert line["vb_max_um"] == pytest.approx(shot.vb_max_um, rel=0.15)
    assert overlap(cv2.imread(str(tmp_path / "m" / "new.png"), 0) > 0, shot.mask).f > 0.8


@pytest.mark.soak
def test_evaluate_sets_the_methods_beside_the_baseline(simulated, tmp_path):
    folder = shutil.copytree(simulated / "microtool", tmp_path / "set")
    rows = (folder / "labels.csv").read_text().splitlines()[:11]
    (folder / "labels.csv").write_text("\n".join(rows))
    lines = json_lines("evaluate", "microtool", folder, "--method", "otsu")
    f = {line["method"]: line["f"] for line in lines if line["kind"] == "masks"}
    assert f.keys() == {"default", "usual-region", "otsu"}
    assert min(f["default"], f["otsu"]) > f["usual-region"]
