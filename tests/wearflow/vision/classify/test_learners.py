from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from wearflow.evaluation.insert_paper import rank_features
from wearflow.vision.classify.folds import inner_folds
from wearflow.vision.classify.ordinal import OrdinalModel, alarm_level
from wearflow.vision.papers.inserts.svm import IntersectionSvm, intersection, pairwise_machines
from wearflow.vision.papers.inserts.transduction import CoTransduction


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_the_stored_machines_give_scikit_learns_margins(classes):
    random = np.random.default_rng(0)
    rows, labels = random.random((40, 6)), random.permutation(40) % classes
    kernel = np.minimum(rows[:, None], rows).mean(axis=2)
    assert intersection(rows, rows) == pytest.approx(kernel)
    weights, bias = pairwise_machines(kernel, labels, 10)
    reference = SVC(C=10, kernel="precomputed", decision_function_shape="ovo").fit(kernel, labels)
    margins = reference.decision_function(kernel)
    assert kernel @ weights + bias == pytest.approx(-margins[:, None] if classes == 2 else margins)


def test_one_telling_column_is_not_lost_among_a_hundred_of_noise():
    labels = np.arange(60) % 2
    rows, new = np.random.default_rng(0).random((2, 60, 101))
    rows[:, 0] = new[:, 0] = labels + rows[:, 0]
    chances = IntersectionSvm.fit(rows, labels, np.arange(60)).probabilities(new, 2)
    assert np.mean(chances.argmax(axis=1) == labels) > 0.9


def test_inner_folds_never_part_a_tool():
    labels, tools = np.arange(40) % 3, np.arange(40) // 4
    folds = list(inner_folds(labels, tools, 5))
    assert sorted(np.concatenate([check for _, check in folds])) == list(range(40))
    assert not any(set(tools[fit]) & set(tools[check]) for fit, check in folds)


def test_co_transduction_passes_neighbours_between_descriptors():
    # Row 0 is near the query in shape only, and row 1 is near row 0 in contour only.
    contour = np.r_[50.0, 50.1, 0.1, np.linspace(10, 30, 20)]
    shape = np.r_[0.1, 100.0, 50.0, np.linspace(10, 30, 20)]
    rows = np.column_stack([contour, *[shape] * 10])
    model = CoTransduction.fit(rows, np.arange(23) % 2, np.arange(23))
    model = replace(model, known=model.known / model.emphasis, emphasis=np.ones(11))
    found = model.neighbours(np.zeros(11), 4)
    assert found[:2] == [0, 2]
    assert 1 in found
    assert sorted(model.neighbours(np.zeros(11), 99)) == list(range(23))


def test_the_alarm_level_finds_most_of_a_rare_worn_class_in_new_data():
    random = np.random.default_rng(0)
    labels = np.tile([0, 1, 1, 1, 2], 200)
    rows, new = labels[:, None] * 1.5 + random.normal(size=(2, 1000, 1))
    tools = np.arange(1000) // 4
    worst = OrdinalModel.fit(rows, labels).probabilities(new)[labels == 2, 2]
    assert np.mean(worst >= alarm_level(rows, labels, tools)) == pytest.approx(0.75, abs=0.1)
    assert np.mean(worst >= 0.5) < 0.6


def test_the_telling_feature_ranks_first():
    rows, labels = np.random.default_rng(0).normal(size=(80, 4)), np.arange(80) % 2
    rows[:, 2] += 2.5 * labels
    ranking = rank_features(rows, labels)
    assert ranking[0] == 2
    assert sorted(ranking) == [0, 1, 2, 3]
