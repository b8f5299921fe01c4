import numpy as np
import pytest

from tests.wearflow.vision.classify.drawn import example, examples
from wearflow.errors import InputError
from wearflow.evaluation import insert_paper as protocol
from wearflow.vision.papers.inserts import METHODS
from wearflow.vision.papers.inserts.shapes import SHAPE_FEATURES


@pytest.fixture(autouse=True)
def two_splits(monkeypatch):
    monkeypatch.setattr(protocol, "SPLITS", 2)


def test_each_method_is_scored_on_two_and_three_classes():
    steps = []
    result = protocol.paper_protocol(examples((4, 8, 4)), lambda *step: steps.append(step))
    accuracy = {(score.method, len(score.classes)): score.accuracy for score in result.scores}
    assert {(method, count) for method in METHODS for count in (2, 3)} < set(accuracy)
    assert (accuracy[protocol.MAJORITY, 2], accuracy[protocol.MAJORITY, 3]) == (0.75, 0.5)
    assert accuracy["late-fusion", 3] == 1
    assert result.scores[0].classes == ("zz fresh + Mittel", "a: kaputt")
    assert {score.subset for score in result.scores} == {"complete"}
    assert sorted(result.ranking) == sorted(SHAPE_FEATURES)
    assert steps == [(1, 2), (2, 2)]


def test_each_subset_is_scored_and_a_rare_class_is_left_out():
    cases = []
    for case in examples((4, 1, 4)):
        side = np.zeros_like(case.mask())
        side[10:70, 10 : 12 + case.mask().sum() // 200] = True
        cases.append(example(case.photo(), case.mask() | side, case.wear_class, case.tool))
    scores = protocol.paper_protocol(cases).scores
    assert {score.subset: score.regions for score in scores} == {"complete": 8, "incomplete": 8, "all": 16}
    assert {score.classes for score in scores} == {("zz fresh", "a: kaputt")}


def test_too_few_photos_are_refused():
    with pytest.raises(InputError, match="4 or more worn regions"):
        protocol.paper_protocol(examples((3, 3, 9)))
