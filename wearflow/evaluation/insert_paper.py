"""The insert paper's own experiment. Its random splits part an insert's edges, so its scores flatter.

It uses the given masks, and stratified splits with a quarter held out. Two classes are the most worn against
the rest: the paper describes that mapping, but its class counts do not fit it. The ranking drops, in turn,
the ShapeFeat value whose loss leaves the highest two-class AUC.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.recordings.photo import Mask
from wearflow.vision.classify import WearClassifier, classifier
from wearflow.vision.classify.appearance import appearance
from wearflow.vision.classify.classes import Rated
from wearflow.vision.interface import Labels, Matrix
from wearflow.vision.model import DEFAULT_METHOD, edge_examples, has_classes
from wearflow.vision.papers.inserts.classifier import PaperClassifier, fit
from wearflow.vision.papers.inserts.descriptors import METHODS, READS, Descriptors, describe, stack
from wearflow.vision.papers.inserts.regions import part_regions
from wearflow.vision.papers.inserts.scaling import to_unit, value_range
from wearflow.vision.papers.inserts.shapes import SHAPE_FEATURES
from wearflow.vision.papers.inserts.svm import intersection, pairwise_machines
from wearflow.vision.papers.inserts.transduction import VOTERS, CoTransduction

SPLITS = 20
MAJORITY = "majority class"
_TEST_SHARE = 0.25
_FEWEST_REGIONS = 4
"""Of a class, for a quarter of them to be tested."""
_MORE_VOTERS = (7, 9, 11)
_RANKING_COST = 10.0


@dataclass(frozen=True)
class PaperScore:
    subset: str
    """complete (along the cutting edge), incomplete (across it) or all."""
    regions: int
    classes: tuple[str, ...]
    method: str
    accuracy: float
    """The mean over the splits."""
    deviation: float


@dataclass(frozen=True)
class PaperScores:
    scores: tuple[PaperScore, ...]
    classes: tuple[str, ...]
    """From the least to the most worn. Two classes are the last against the rest."""
    ranking: tuple[str, ...]
    """ShapeFeat's values, the most telling first."""
    splits: int = SPLITS


_Regions = Rated[Descriptors]
"""Beside the paper's descriptors, the default's measures stand under its name."""


def paper_setting(
    examples: Sequence[Example],
    kind: str,
    methods: Sequence[str],
    say: Callable[[str], object],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> PaperScores | None:
    """Part of a whole evaluation of inserts that have classes. `say` is told if these do not allow it."""
    if kind != "insert" or methods or not has_classes(examples):
        return None
    try:
        return paper_protocol(edge_examples(examples, kind), progress)
    except InputError as error:
        say(f"The paper's setting is left out: {error}")
        return None


def paper_protocol(
    examples: Sequence[Example], progress: Callable[[int, int], None] | None = None
) -> PaperScores:
    subsets = _subsets(examples)
    scores = []
    for done, (subset, regions) in enumerate(subsets.items()):
        accuracies = defaultdict(list)
        splitter = StratifiedShuffleSplit(SPLITS, test_size=_TEST_SHARE, random_state=0)
        for split, (known, unseen) in enumerate(splitter.split(regions.labels, regions.labels), 1):
            for classes, method, accuracy in _score_split(regions, known, unseen):
                accuracies[classes, method].append(accuracy)
            if progress:
                progress(done * SPLITS + split, len(subsets) * SPLITS)
        scores += [
            PaperScore(
                subset, len(regions.labels), classes, method, float(np.mean(runs)), float(np.std(runs))
            )
            for (classes, method), runs in accuracies.items()
        ]
    widest = max(subsets.values(), key=lambda regions: len(regions.labels))
    ranking = rank_features(stack(widest.described, ["shapefeat"]), _two_classes(widest.labels))
    return PaperScores(tuple(scores), widest.classes, tuple(SHAPE_FEATURES[column] for column in ranking))


def rank_features(rows: Matrix, labels: Labels) -> list[int]:
    """Columns, the best first: the one whose loss leaves the highest two-class AUC is dropped, in turn."""
    unit = to_unit(rows, *value_range(rows))
    folds = list(StratifiedKFold(_FEWEST_REGIONS, shuffle=True, random_state=0).split(unit, labels))

    def auc(columns: list[int]) -> float:
        kernel = intersection(unit[:, columns], unit[:, columns])
        areas = []
        for known, unseen in folds:
            weights, _ = pairwise_machines(kernel[np.ix_(known, known)], labels[known], _RANKING_COST)
            areas.append(roc_auc_score(labels[unseen], -kernel[np.ix_(unseen, known)] @ weights[:, 0]))
        return float(np.mean(areas))

    kept, dropped = list(range(rows.shape[1])), []
    while len(kept) > 1:
        dropped.append(max(kept, key=lambda column: auc([other for other in kept if other != column])))
        kept.remove(dropped[-1])
    return kept + dropped[::-1]


def _subsets(examples: Sequence[Example]) -> dict[str, _Regions]:
    """A photo gives at most one region of each direction, and both take its class."""
    names = set(chain.from_iterable(READS.values()))

    def parts(example: Example, mask: Mask) -> list[Descriptors]:
        return [
            describe(names, part) | {DEFAULT_METHOD: appearance(example.photo(), part)} if part.any() else {}
            for part in part_regions(mask)
        ]

    rated = Rated.of(examples, parts)
    classes, labels, tools = rated.classes, rated.labels, rated.tools
    found = {
        name: [(index, both[at]) for index, both in enumerate(rated.described) if both[at]]
        for at, name in enumerate(("complete", "incomplete"))
    }

    def gather(members: list[tuple[int, Descriptors]]) -> _Regions | None:
        counts = np.bincount([labels[index] for index, _ in members], minlength=len(classes))
        common = np.flatnonzero(counts >= _FEWEST_REGIONS)
        if len(common) < 2:
            return None
        photos, described = zip(*(member for member in members if labels[member[0]] in common), strict=True)
        own = np.searchsorted(common, labels[list(photos)])
        return Rated(tuple(classes[label] for label in common), described, own, tools[list(photos)])

    subsets = {name: regions for name, members in found.items() if (regions := gather(members))}
    if len(subsets) != 1 and (pooled := gather(found["complete"] + found["incomplete"])):
        subsets["all"] = pooled
    if not subsets:
        raise InputError(
            f"the paper's setting needs two wear classes with {_FEWEST_REGIONS} or more worn regions each; "
            "mark and rate more photos"
        )
    return subsets


def _two_classes(labels: Labels) -> Labels:
    return (labels == labels.max()).astype(np.intp)


def _score_split(
    regions: _Regions, known: Labels, unseen: Labels
) -> Iterator[tuple[tuple[str, ...], str, float]]:
    training = [regions.described[index] for index in known]
    testing = [regions.described[index] for index in unseen]
    tools = regions.tools[known]
    # Neighbours depend on no label, and the first few of many are the few, so one search serves every vote.
    pair = READS["co-transduction"]
    graph = CoTransduction.fit(stack(training, pair), regions.labels[known], tools)
    neighbours = np.array([graph.neighbours(row, max(_MORE_VOTERS)) for row in stack(testing, pair)])

    merged = (" + ".join(regions.classes[:-1]), regions.classes[-1])
    for classes, labels in {merged: _two_classes(regions.labels), regions.classes: regions.labels}.items():
        answers = {MAJORITY: np.full(len(unseen), _vote(labels[known]))}
        ours = classifier.fit(Rated(classes, [one[DEFAULT_METHOD] for one in training], labels[known], tools))
        answers[DEFAULT_METHOD] = _answers(ours, [one[DEFAULT_METHOD] for one in testing])
        fitted: dict[str, PaperClassifier] = {}
        for method in METHODS:
            if method == "co-transduction":
                for k in (VOTERS, *_MORE_VOTERS):
                    name = method if k == VOTERS else f"{method}, k={k}"
                    answers[name] = np.array([_vote(voters) for voters in labels[known][neighbours[:, :k]]])
                continue
            if method == "late-fusion":
                model = PaperClassifier(classes, tuple(fitted[name].learners[0] for name in pair))
            else:
                model = fitted[method] = fit(method, Rated(classes, training, labels[known], tools))
            answers[method] = _answers(model, testing)
        for method, answer in answers.items():
            yield classes, method, float(np.mean(answer == labels[unseen]))


def _answers(model: WearClassifier | PaperClassifier, described: Sequence[Any]) -> Labels:
    return np.array([model.classes.index(model.decide(model.fuse(one))) for one in described])


def _vote(labels: Labels) -> int:
    """A tie goes to the more worn class."""
    return int(labels.max() - np.argmax(np.bincount(labels)[::-1]))
