import cv2
import numpy as np
import pytest

from connectors.simulator.photos import render_insert_edge, render_microtool
from wearflow.datasets.example import Example
from wearflow.datasets.images import open_image_dataset
from wearflow.recordings.photo import grey
from wearflow.storage.codec import Format
from wearflow.vision.photos.quality import BLACK, BLOWN_OUT, BLURRED, NO_TOOL, PhotoCheck

pytestmark = pytest.mark.long


def rendered(render):
    return Example("photo.png", "tool", lambda: render.photo, lambda: render.mask)


def as_photo(values):
    return np.clip(values, 0, 255).astype(np.uint8)


@pytest.fixture(
    scope="module", params=["insert", "microtool", "leon_insert_edges", "kit_endmill_side", "tooth_corners"]
)
def rig(request):
    """A check fitted on ten photos, and good photos that it has not seen."""
    if render := {"insert": render_insert_edge, "microtool": render_microtool}.get(request.param):
        step_um = 20 if request.param == "insert" else 3
        training = [rendered(render(step_um * (3 + seed), seed)) for seed in range(10)]
        return PhotoCheck.fit(training), [render(0, 10).photo, render(5 * step_um, 11).photo]
    examples = open_image_dataset(request.getfixturevalue("real_data") / "images" / request.param)
    return PhotoCheck.fit(examples[:10]), [
        example.photo() for example in examples[-1 : 20 : -len(examples) // 4]
    ]


def test_good_photos_pass(rig):
    check, photos = rig
    for photo in photos:
        resized = [cv2.resize(photo, None, fx=f, fy=f, interpolation=cv2.INTER_AREA) for f in (0.5, 1.3)]
        lit = [cv2.convertScaleAbs(photo, alpha=gain) for gain in (0.75, 1.25)]
        assert [check.problem(same) for same in (photo, grey(photo), *resized, *lit)] == [None] * 6


def test_bad_frames_are_named(rig):
    check, photos = rig
    photo = grey(photos[-1])
    photo = cv2.resize(
        photo, None, fx=(f := min(640 / photo.shape[1], 1)), fy=f, interpolation=cv2.INTER_AREA
    )
    height, width = photo.shape
    noise = np.random.default_rng(0).normal(size=photo.shape)
    defocused = cv2.GaussianBlur(photo, (0, 0), width / 80)
    background = as_photo(90 + 2 * noise)
    for frame in (background, barred := defocused.copy()):
        cv2.putText(frame, "0.5 mm", (width // 20, height - 12), 0, width / 1500, 255)
    frames = {
        "black": (np.zeros_like(photo), [BLACK]),
        "black with noise": (as_photo(5 + 4 * noise), [BLACK]),
        "white": (np.full_like(photo, 255), [BLOWN_OUT]),
        "overexposed": (as_photo(photo * 6.0), [BLOWN_OUT]),
        "defocused": (defocused, [BLURRED]),
        "defocused with noise": (as_photo(defocused + 3 * noise), [BLURRED]),
        "defocused with a scale bar": (barred, [BLURRED]),
        "moved sideways": (cv2.blur(photo, (width // 18, 1)), [BLURRED]),
        "moved upwards": (cv2.blur(photo, (1, width // 18)), [BLURRED]),
        "grey": (np.full_like(photo, 128), [NO_TOOL]),
        "gradient": (as_photo(np.linspace(0, 240, width) + noise), [NO_TOOL]),
        "noise": (as_photo(128 + 50 * noise), [NO_TOOL]),
        "background with a scale bar": (background, [NO_TOOL, BLURRED]),
    }
    found = {name: check.problem(frame) for name, (frame, _) in frames.items()}
    assert {name: problem for name, problem in found.items() if problem not in frames[name][1]} == {}


def test_it_survives_storage(rig):
    stored_as = Format("image_model", PhotoCheck)
    assert stored_as.decode(stored_as.encode(rig[0])) == rig[0]


@pytest.mark.parametrize("shape", [(16, 16), (16, 4000), (4000, 16, 3)])
def test_odd_shapes(rig, shape):
    assert rig[0].problem(np.zeros(shape, np.uint8)) == BLACK


def test_a_light_background_may_blow_out():
    def dark_on_light(seed):
        render = render_insert_edge(150, seed)
        photo = np.where(grey(render.photo) < 25, np.uint8(215), grey(render.photo))
        return Example("photo.png", "tool", lambda: photo, lambda: render.mask)

    check, photo = PhotoCheck.fit([dark_on_light(seed) for seed in range(10)]), dark_on_light(10).photo()
    assert [check.problem(as_photo(photo * gain)) for gain in (0.75, 1.25, 6.0)] == [None, None, BLOWN_OUT]


def test_one_black_training_photo_switches_nothing_off():
    renders = [render_insert_edge(150, seed) for seed in range(11)]
    black = Example("black.png", "tool", lambda: 0 * renders[0].photo, lambda: renders[0].mask)
    check = PhotoCheck.fit([black, *map(rendered, renders[:10])])
    assert check.problem(renders[10].photo) is None
    assert check.problem(cv2.GaussianBlur(renders[10].photo, (0, 0), 5)) == BLURRED
