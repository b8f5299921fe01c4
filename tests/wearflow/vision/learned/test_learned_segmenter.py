import cv2
import numpy as np
import pytest

from wearflow.datasets.example import Example
from wearflow.datasets.images import open_image_dataset
from wearflow.errors import InputError
from wearflow.storage.codec import Format
from wearflow.vision.learned import LearnedSegmenter, train, training, unet_training

pytestmark = pytest.mark.long

FORMAT = Format("image_model", LearnedSegmenter)


def drawn(seed, worn=True, places=(80,)):
    """A slanted tool with a bright, rough patch on its edge at each place."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:90, :160]
    depth = y - 0.2 * x - random.uniform(15, 30)
    along = np.min([abs(x - place) for place in places], axis=0) / (50 / len(places) ** 1.5)
    mask = (depth > 0) & (depth < random.uniform(7, 13) * (1 - along**4)) & worn
    grey = np.where(mask, 170, np.where(depth > 0, 90, 25)) + random.normal(0, 3 + 12 * mask)
    photo = grey.clip(0, 255).astype(np.uint8)
    return Example(f"{seed}.png", f"tool_{seed}", lambda: photo, lambda: mask)


def f_score(found, true):
    return 2 * (found & true).sum() / (found.sum() + true.sum())


@pytest.fixture(scope="module", autouse=True)
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_VIEWS", (12,) * 4)
        patch.setattr(training, "_CELLS", (4000,) * 4)
        patch.setattr(training, "_TREES", (10,) * 4)
        patch.setattr(unet_training, "_STEPS", 50)
        yield


@pytest.fixture(scope="module")
def segmenter():
    return train([drawn(seed) for seed in range(6)])


@pytest.mark.parametrize("gain", [0.75, 1, 1.25])
def test_finds_wear_on_another_tool_in_other_light(segmenter, gain):
    example = drawn(20)
    assert f_score(segmenter.segment(cv2.convertScaleAbs(example.photo(), alpha=gain)), example.mask()) > 0.9


def test_a_new_tool_gets_an_empty_mask_though_none_was_trained_on(segmenter):
    assert not segmenter.segment(drawn(21, worn=False).photo()).any()


def test_a_larger_colour_photo_gives_the_same_region(segmenter):
    example = drawn(22)
    large = cv2.cvtColor(example.photo().repeat(5, 0).repeat(5, 1), cv2.COLOR_GRAY2BGR)
    assert f_score(segmenter.segment(large), example.mask().repeat(5, 0).repeat(5, 1)) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3, 3), (300, 300)])
def test_the_mask_has_the_photos_size(segmenter, shape):
    mask = segmenter.segment(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert (mask.shape, mask.dtype) == (shape[:2], np.bool_)


def test_keeps_several_regions_where_the_training_masks_do():
    segmenter = train([drawn(seed, places=(25, 135)) for seed in range(4)])
    example = drawn(23, places=(25, 135))
    assert f_score(segmenter.segment(example.photo()), example.mask()) > 0.85


def test_two_photos_train_to_the_same_model_every_time():
    examples, steps = [drawn(0), drawn(1, worn=False)], []
    first, second = train(examples, lambda *step: steps.append(step)), train(examples)
    np.testing.assert_equal(FORMAT.encode(first), FORMAT.encode(second))
    assert f_score(first.segment(examples[0].photo()), examples[0].mask()) > 0.8
    assert steps == [(done, 5) for done in range(6)]


@pytest.mark.parametrize("count", [0, 3])
def test_refuses_photos_with_no_wear_marked(count):
    with pytest.raises(InputError, match="marks any wear"):
        train([drawn(seed, worn=False) for seed in range(count)])


def test_the_stored_form_gives_the_same_mask(segmenter):
    again = FORMAT.decode(FORMAT.encode(segmenter))
    np.testing.assert_array_equal(again.segment(drawn(24).photo()), segmenter.segment(drawn(24).photo()))


@pytest.mark.parametrize(
    "damage",
    [
        lambda value: value.update(long_side_px=10**9),
        lambda value: value.update(threshold=7),
        lambda value: value.update(stages=value["stages"][1:]),
        lambda value: value["unet"].update(weights=value["unet"]["weights"][2:]),
        lambda value: value["framing"].update(angle=float("nan")),
        lambda value: value["stages"][0][0][0]["feature"].fill(500),
        lambda value: value["stages"][1][0][0].update(leaf=np.zeros((10, 5))),
        lambda value: value["stages"][2][1][1]["first"].fill(np.nan),
    ],
)
def test_a_damaged_stored_form_is_refused(segmenter, damage):
    stored = FORMAT.encode(segmenter)
    damage(stored["value"])
    with pytest.raises(ValueError, match="segmenter"):
        FORMAT.decode(stored)


def test_real_inserts_left_out_of_training(real_data):
    examples = open_image_dataset(real_data / "images" / "leon_insert_edges")
    unseen = examples[100::13]
    segmenter = train(examples[:90:9])
    assert np.mean([f_score(segmenter.segment(e.photo()), e.mask()) for e in unseen]) > 0.65
