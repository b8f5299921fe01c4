from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from tests.wearflow.vision.classify.drawn import WIDTHS, edge, example, examples
from wearflow.errors import InputError
from wearflow.storage.codec import Format
from wearflow.vision import classify
from wearflow.vision.model import METHODS
from wearflow.vision.papers import inserts

FORMAT = Format("image_model", classify.WearClassifier | inserts.PaperClassifier)
every_method = pytest.mark.parametrize("method", METHODS["insert"])


def train(cases, method="default"):
    return classify.train(cases) if method == "default" else inserts.train(cases, method)


def classified(model, photo, mask):
    return model.decide(model.fuse(model.describe(photo, mask)))


@cache
def trained(method):
    return train(examples()[::-1], method)


def answers(model, cases):
    return [classified(model, case.photo(), case.mask()) for case in cases]


@every_method
def test_new_edges_get_their_class_and_classes_are_ordered_by_size(method):
    model, new = trained(method), examples((3, 3, 3), seed=1)
    assert model.classes == tuple(WIDTHS)
    assert answers(model, new) == [case.wear_class for case in new]
    assert classified(model, *edge(0, 0)) == "zz fresh"


@every_method
def test_a_stored_classifier_gives_the_same_probabilities(method):
    model = trained(method)
    loaded = FORMAT.decode(FORMAT.encode(model))
    chances = loaded.fuse(loaded.describe(*edge(11, 5)))
    assert chances == pytest.approx(model.fuse(model.describe(*edge(11, 5))))
    assert sum(chances.values()) == pytest.approx(1)


@pytest.mark.parametrize("method", ["default", "late-fusion", "co-transduction"])
@pytest.mark.parametrize(
    "spoil",
    [lambda a: a[1:], lambda a: a[None], lambda a: a * np.nan, lambda a: a.astype(str)],
)
def test_a_damaged_array_is_refused(method, spoil):
    stored = FORMAT.encode(trained(method))
    value = stored["value"]
    arrays = value["ordinal"] if method == "default" else value["learners"][0]["machine"]
    for key, array in list(arrays.items()):
        arrays[key] = spoil(array)
        with pytest.raises(ValueError, match="classifier"):
            FORMAT.decode(stored)
        arrays[key] = array


@pytest.mark.parametrize(
    ("method", "change"),
    [
        ("default", {"classes": ["a", "b"]}),
        ("default", {"classes": ["a"] * 3}),
        ("default", {"alarm": 0}),
        ("shapefeat", {"classes": ["a", "b"]}),
        ("shapefeat", {"learners": []}),
    ],
)
def test_a_damaged_description_is_refused(method, change):
    stored = FORMAT.encode(trained(method))
    stored["value"] |= change
    with pytest.raises(ValueError, match="classifier"):
        FORMAT.decode(stored)


@every_method
@pytest.mark.parametrize("counts", [(1, 0, 1), (6, 6, 1), (2, 6, 2)])
def test_a_rare_most_worn_class_is_still_called(method, counts):
    cases = examples(counts)
    model = train(cases, method)
    assert len(model.classes) == np.count_nonzero(counts)
    assert classified(model, cases[-1].photo(), cases[-1].mask()) == "a: kaputt"


@pytest.mark.parametrize("counts", [(1, 0, 1), (6, 6, 1), (2, 6, 2), (1, 8, 8), (8, 2, 8), (3, 3, 3)])
def test_the_default_learns_clear_classes_from_few_photos(counts):
    cases = examples(counts)
    assert answers(train(cases), cases) == [case.wear_class for case in cases]


@pytest.mark.parametrize("method", ["default", "late-fusion"])
def test_a_class_of_unworn_tools_and_four_classes(method):
    widths = {"new": 0, **WIDTHS}
    model, new = train(examples((6,) * 4, widths), method), examples((2,) * 4, widths, seed=1)
    assert answers(model, new) == [case.wear_class for case in new]


def test_unrated_photos_are_not_read_and_one_class_is_refused():
    unrated = replace(examples()[0], wear_class=None, photo=None, mask=None)
    assert train([unrated, *examples()]).classes == tuple(WIDTHS)
    with pytest.raises(InputError, match="two or more wear classes"):
        train([unrated, *examples((3, 0, 0))])


def test_late_fusion_is_the_mean_of_its_two_machines():
    shape, contour, fused = (
        np.array([*trained(name).fuse(trained(name).describe(*edge(11, 5))).values()])
        for name in ("shapefeat", "borchiz", "late-fusion")
    )
    assert fused == pytest.approx((shape + contour) / 2)


@pytest.mark.parametrize(("angle", "gain"), [(35, 0.75), (90, 1.25), (200, 1.0)])
def test_the_default_holds_on_large_turned_photos_in_other_light(angle, gain):
    def posed(case, angle, gain, side):
        move = cv2.getRotationMatrix2D((120, 45), angle, side / 260)
        move[:, 2] += (side / 2 - 120, side / 2 - 45)
        photo, mask = (
            cv2.warpAffine(image.astype(np.float32), move, (side, side))
            for image in (case.photo(), case.mask())
        )
        return example((photo * gain).clip(0, 255).astype(np.uint8), mask > 0.5, case.wear_class, case.tool)

    model = train([posed(case, 0, 1, 400) for case in examples()])
    new = [posed(case, angle, gain, 1000) for case in examples((2, 2, 2), seed=1)]
    assert answers(model, new) == [case.wear_class for case in new]
