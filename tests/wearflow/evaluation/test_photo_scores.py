import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from wearflow.evaluation.photo_scores import PhotoScore, class_result, overlap


def test_overlap_agrees_with_scikit_learn():
    found, truth = np.random.default_rng(0).random((2, 30, 40)) < [[[0.3]], [[0.5]]]
    ours = overlap(found, truth)
    expected = precision_recall_fscore_support(truth.ravel(), found.ravel(), average="binary")[:3]
    assert (ours.precision, ours.recall, ours.f) == pytest.approx(expected)
    assert ours.area_error == pytest.approx(1 - found.sum() / truth.sum())


def test_two_empty_masks_agree_and_one_does_not():
    empty, full = np.zeros((3, 3), bool), np.ones((3, 3), bool)
    assert [overlap(*pair).f for pair in ((empty, empty), (empty, full), (full, empty))] == [1, 0, 0]


def test_a_photo_with_no_answer_counts_as_wrong():
    answers = [("high", "high"), ("high", None), ("low", "low"), ("low", "high")]
    scores = [PhotoScore("f", "t", None, true, None, 0.0, wear_class=said) for true, said in answers]
    result = class_result("m", scores, ("low", "high"))
    assert (result.accuracy, result.most_worn_recall, result.confusion) == (0.5, 0.5, ((1, 1), (0, 1)))
